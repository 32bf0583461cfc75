//! The thread that notices a stall. It makes no MPI calls, and talks through the run directory.
//!
//! While its rank waits, it publishes a snapshot and then heartbeats. Rank 0's watcher also gives
//! everyone's to the [`Judge`], and publishes the verdict.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::mailbox::Mailbox;
use super::{snapshot, state};
use crate::policy::Policy;
use crate::policy::judge::{Heartbeat, Judge, Verdict};
use crate::session::Session;
use crate::sys::process::{SignalGuard, say};

/// Stalls come in bursts, so a watcher ticks fast after a release and then ever more slowly.
const FASTEST_TICK: Duration = Duration::from_micros(500);
const SLOWEST_TICK: Duration = Duration::from_millis(100);
/// How stale the counts in the rank's summary may be if the rank is killed.
const SAVE_EVERY: Duration = Duration::from_secs(1);

pub fn start(session: &'static Session, size: u32) {
    let watcher = Watcher {
        mailbox: Mailbox::new(session),
        beats: Vec::new(),
        busy: None,
        judge: (session.rank() == 0).then(|| Judge::new(Instant::now())),
        size,
        heartbeat: Heartbeat::default(),
        spins: 0,
        verdict: None,
    };
    // The thread inherits the mask, and so takes none of the program's signals.
    let _signals = SignalGuard::block_all();
    if let Err(error) = std::thread::Builder::new().spawn(|| watcher.run()) {
        say(format_args!(
            "cannot start a thread ({error}), so a stalled replay will hang"
        ));
    }
}

struct Watcher {
    mailbox: Mailbox,
    judge: Option<Judge>,
    size: u32,
    /// Every rank's heartbeat at the last look, and a rank that was not waiting then.
    beats: Vec<Option<Heartbeat>>,
    busy: Option<u32>,
    heartbeat: Heartbeat,
    spins: u64,
    verdict: Option<Verdict>,
}

impl Watcher {
    fn run(mut self) {
        let session = self.mailbox.session;
        let mut released: Option<Instant> = None;
        let mut saved = (Instant::now(), 0);
        loop {
            let tick = released.map_or(SLOWEST_TICK, |at| at.elapsed() / 32);
            std::thread::sleep(tick.clamp(FASTEST_TICK, SLOWEST_TICK));
            let Some(waits) = self.observe() else { return };
            if waits && self.fetch_verdict() {
                released = Some(Instant::now());
            }
            let all = &session.decisions;
            let counts = [&all.forced, &all.free, &all.payloads_matched];
            let total = counts.iter().map(|count| count.load(Relaxed)).sum();
            if saved.0.elapsed() > SAVE_EVERY && saved.1 != total {
                saved = (Instant::now(), total);
                session.update(|_| {});
            }
        }
    }

    /// Publishes a heartbeat if the rank has waited since the last look. `None` once the replay is over.
    fn observe(&mut self) -> Option<bool> {
        let mut state = state::lock_first().filter(|state| state.control.steers)?;
        let (epoch, spins) = (state.control.epoch, state.control.spins);
        let spun = std::mem::replace(&mut self.spins, spins) != spins;
        if epoch != self.heartbeat.epoch {
            self.heartbeat = Heartbeat { epoch, count: 0 };
            return Some(false);
        }
        if !(spun || state.control.is_in_mpi()) {
            return Some(self.heartbeat.count > 0);
        }
        state.control.settle_all = true;
        if self.heartbeat.count == 0 {
            let post = |snapshot| self.mailbox.post_snapshot(epoch, &snapshot);
            if snapshot::take(&state).and_then(post).is_none() {
                return Some(false);
            }
        }
        self.heartbeat.count += 1;
        self.mailbox.post_heartbeat(self.heartbeat);
        Some(true)
    }

    /// Passes on a verdict for this rank. Says whether there is a new one for any rank.
    fn fetch_verdict(&mut self) -> bool {
        if let Some(verdict) = self.judge() {
            self.mailbox.post_verdict(verdict);
        }
        let new = self.mailbox.verdict();
        let Some(verdict) = new.filter(|new| self.verdict.replace(*new) != Some(*new)) else {
            return false;
        };
        if verdict.rank == self.mailbox.session.rank()
            && let Some(mut state) = state::lock_first()
            && state.control.epoch == verdict.epoch
        {
            state.control.verdict = Some(verdict.release);
        }
        true
    }

    fn judge(&mut self) -> Option<Verdict> {
        let (judge, mailbox) = (self.judge.as_mut()?, &self.mailbox);
        // There is no stall while one rank works, so the others' files can stay shut.
        let is_busy = |rank: u32| mailbox.heartbeat(rank) == self.beats[rank as usize];
        if self.busy.is_some_and(is_busy) {
            return None;
        }
        let beats = Vec::from_iter((0..self.size).map(|rank| mailbox.heartbeat(rank)));
        let mut pairs = (0..).zip(beats.iter().zip(&self.beats));
        self.busy = pairs.find_map(|(rank, (new, old))| (new == old).then_some(rank));
        self.beats = beats;
        let beats = self.beats.iter().copied().collect::<Option<_>>()?;
        judge.decide(beats, Instant::now(), |beats| {
            let read = |(rank, beat): (u32, &Heartbeat)| mailbox.snapshot(rank, beat.epoch);
            let snapshots: Vec<_> = (0..).zip(beats).map(read).collect::<Option<_>>()?;
            Some(state::lock_first()?.policy.rule(&snapshots))
        })
    }
}

//! The thread that notices a stall. It makes no MPI calls, and talks through the run directory.
//!
//! While its rank waits, it publishes a snapshot and then heartbeats. Rank 0's watcher also gives
//! everyone's to the [`Judge`], and publishes the verdict.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use provscope_trace::format::layout;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use super::{snapshot, state};
use crate::policy::Policy;
use crate::policy::judge::{Heartbeat, Judge, Verdict};
use crate::session::Session;
use crate::sys::process::{SignalGuard, say};

const HEARTBEAT: &str = "heartbeat";
const SNAPSHOT: &str = "snapshot";
const VERDICT: &str = "verdict";

/// Stalls come in bursts, so a watcher ticks fast after a release and then ever more slowly.
const FASTEST_TICK: Duration = Duration::from_micros(500);
const SLOWEST_TICK: Duration = Duration::from_millis(100);
/// How stale the counts in the rank's summary may be if the rank is killed.
const SAVE_EVERY: Duration = Duration::from_secs(1);

pub fn start(session: &'static Session, size: u32) {
    let watcher = Watcher {
        mailbox: Mailbox { session },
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

/// Removes what the watcher wrote, once no rank can stall any more.
pub fn clean_up(session: &'static Session) {
    for name in [HEARTBEAT, SNAPSHOT, VERDICT] {
        let _ = fs::remove_file(Mailbox { session }.path(session.rank(), name));
    }
}

/// Small files that are overwritten in place, which other hosts see sooner than a rename. A
/// checksum tells a torn read, which like any failure only puts the verdict off.
#[derive(Clone, Copy)]
struct Mailbox {
    session: &'static Session,
}

impl Mailbox {
    fn path(self, rank: u32, name: &str) -> PathBuf {
        layout::rank(self.session.run(), rank).with_extension(name)
    }

    fn post(self, name: &str, value: &impl Serialize) -> Option<()> {
        let body = postcard::to_stdvec(value).ok()?;
        let framed = postcard::to_stdvec(&(xxh3_64(&body), body)).ok()?;
        let path = self.path(self.session.rank(), name);
        let mut options = File::options();
        let file = options.write(true).create(true).truncate(false).open(path);
        file.ok()?.write_all(&framed).ok()
    }

    fn read<T: DeserializeOwned>(self, rank: u32, name: &str) -> Option<T> {
        let framed = fs::read(self.path(rank, name)).ok()?;
        let (checksum, body): (u64, &[u8]) = postcard::from_bytes(&framed).ok()?;
        (xxh3_64(body) == checksum).then(|| postcard::from_bytes(body).ok())?
    }
}

struct Watcher {
    mailbox: Mailbox,
    judge: Option<Judge>,
    size: u32,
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
        // The lock is still held, so that nothing is written after the clean-up.
        let post = |snapshot| self.mailbox.post(SNAPSHOT, &(epoch, snapshot));
        if self.heartbeat.count == 0 && snapshot::take(&state).and_then(post).is_none() {
            return Some(false);
        }
        self.heartbeat.count += 1;
        self.mailbox.post(HEARTBEAT, &self.heartbeat);
        Some(true)
    }

    /// Passes on a verdict for this rank. Says whether there is a new one for any rank.
    fn fetch_verdict(&mut self) -> bool {
        if let Some(verdict) = self.judge() {
            self.mailbox.post(VERDICT, &verdict);
        }
        let new = self.mailbox.read::<Verdict>(0, VERDICT);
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
        let (judge, mailbox) = (self.judge.as_mut()?, self.mailbox);
        let beats = (0..self.size).map(|rank| mailbox.read(rank, HEARTBEAT));
        judge.decide(beats.collect::<Option<_>>()?, Instant::now(), |beats| {
            let read = |(rank, beat): (u32, &Heartbeat)| {
                let (epoch, snapshot): (u64, _) = mailbox.read(rank, SNAPSHOT)?;
                (epoch == beat.epoch).then_some(snapshot)
            };
            let snapshots: Vec<_> = (0..).zip(beats).map(read).collect::<Option<_>>()?;
            Some(state::lock_first()?.policy.rule(&snapshots))
        })
    }
}

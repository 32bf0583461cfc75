//! The thread that notices a stall. It makes no MPI calls, and talks through the run directory.
//!
//! While its rank waits, it publishes a snapshot and then a *pulse*: the epoch, and a count that
//! rises each time the rank is seen still waiting. Rank 0's watcher is also the judge. Once every
//! count has risen by two since it read them all, with no new epoch, all ranks were in those
//! states at one instant. A rank that computes or sleeps has no pulse, so it is never given up on.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use provscope_trace::layout;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::snapshot::{Release, Snapshot};
use super::state;
use crate::policy::stall::{self, Certainty, Ruling};
use crate::session::{Session, say};

const PULSE: &str = ".pulse";
const SNAPSHOT: &str = ".snapshot";
const VERDICT: &str = ".verdict";

/// Stalls come in bursts, so a watcher ticks fast after a release and then ever more slowly.
const FASTEST_TICK: Duration = Duration::from_micros(500);
const SLOWEST_TICK: Duration = Duration::from_millis(100);
/// How long a doubtful stall must last. It shrinks within a burst.
const PATIENCE: Duration = Duration::from_secs(1);
const PATIENCE_IF_UNLIKELY: Duration = Duration::from_secs(3);
const BURST_GAP: Duration = Duration::from_secs(5);
/// How stale the counts in `rank.json` may be if the rank is killed.
const SAVE_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Pulse {
    epoch: u64,
    count: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Verdict {
    rank: u32,
    epoch: u64,
    release: Release,
}

pub fn start(session: &'static Session, size: u32) {
    let watcher = Watcher {
        board: Board { session },
        judge: (session.rank() == 0).then(|| Judge::new(size)),
        pulse: Pulse { epoch: 0, count: 0 },
        spins: 0,
        verdict: None,
    };
    // SAFETY: the sets are plain data. The thread inherits the mask, and so takes no signals.
    let spawned = unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let spawned = std::thread::Builder::new().spawn(|| watcher.run());
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        spawned
    };
    if let Err(error) = spawned {
        say(format_args!(
            "cannot start a thread ({error}), so a stalled replay will hang"
        ));
    }
}

/// Removes what the watcher wrote, once no rank can stall any more.
pub fn clean_up(session: &Session) {
    for name in [PULSE, SNAPSHOT, VERDICT] {
        let _ = fs::remove_file(session.directory().join(name));
    }
}

/// Small files that are overwritten in place, which other hosts see sooner than a rename. A
/// checksum tells a torn read, which like any failure only puts the verdict off.
#[derive(Clone, Copy)]
struct Board {
    session: &'static Session,
}

impl Board {
    fn path(self, rank: u32, name: &str) -> PathBuf {
        layout::rank(self.session.run(), rank).join(name)
    }

    fn post(self, name: &str, value: &impl Serialize) -> Option<()> {
        let body = postcard::to_stdvec(value).ok()?;
        let framed = postcard::to_stdvec(&(xxh3_64(&body), body)).ok()?;
        let path = self.path(self.session.rank(), name);
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path);
        file.ok()?.write_all(&framed).ok()
    }

    fn read<T: DeserializeOwned>(self, rank: u32, name: &str) -> Option<T> {
        let framed = fs::read(self.path(rank, name)).ok()?;
        let (checksum, body): (u64, &[u8]) = postcard::from_bytes(&framed).ok()?;
        postcard::from_bytes(body)
            .ok()
            .filter(|_| xxh3_64(body) == checksum)
    }
}

struct Watcher {
    board: Board,
    judge: Option<Judge>,
    pulse: Pulse,
    spins: u64,
    verdict: Option<Verdict>,
}

impl Watcher {
    fn run(mut self) {
        let session = self.board.session;
        let mut released: Option<Instant> = None;
        let mut saved = (Instant::now(), 0);
        loop {
            let tick = released.map_or(SLOWEST_TICK, |at| at.elapsed() / 32);
            std::thread::sleep(tick.clamp(FASTEST_TICK, SLOWEST_TICK));
            let Some(waits) = self.observe() else { return };
            if waits && self.confer() {
                released = Some(Instant::now());
            }
            let decisions = &session.decisions;
            let counts = [
                &decisions.forced,
                &decisions.free,
                &decisions.payloads_matched,
            ];
            let total = counts.iter().map(|count| count.load(Relaxed)).sum();
            if saved.0.elapsed() > SAVE_EVERY && saved.1 != total {
                saved = (Instant::now(), total);
                session.update(|_| {});
            }
        }
    }

    /// Publishes a pulse if the rank has waited since the last look. `None` once the replay is over.
    fn observe(&mut self) -> Option<bool> {
        let mut state = state::lock_first().filter(|state| state.is_steered())?;
        let (epoch, spins) = (state.control.epoch, state.control.spins);
        let spun = std::mem::replace(&mut self.spins, spins) != spins;
        if epoch != self.pulse.epoch {
            self.pulse = Pulse { epoch, count: 0 };
            return Some(false);
        }
        if !(spun || state.is_blind()) {
            return Some(self.pulse.count > 0);
        }
        state.control.settle_all = true;
        // The lock is kept, so that nothing is written after the clean-up.
        if self.pulse.count == 0
            && state
                .snapshot()
                .and_then(|snapshot| self.board.post(SNAPSHOT, &(epoch, snapshot)))
                .is_none()
        {
            return Some(false);
        }
        self.pulse.count += 1;
        self.board.post(PULSE, &self.pulse);
        Some(true)
    }

    /// Passes on a verdict for this rank. Says whether there is a new one for any rank.
    fn confer(&mut self) -> bool {
        if let Some(verdict) = self
            .judge
            .as_mut()
            .and_then(|judge| judge.deliberate(self.board))
        {
            self.board.post(VERDICT, &verdict);
        }
        let new = self.board.read::<Verdict>(0, VERDICT);
        let Some(verdict) = new.filter(|new| self.verdict.replace(*new) != Some(*new)) else {
            return false;
        };
        if verdict.rank == self.board.session.rank()
            && let Some(mut state) = state::lock_first()
            && state.control.epoch == verdict.epoch
        {
            state.control.verdict = Some(verdict.release);
        }
        true
    }
}

struct Judge {
    size: u32,
    /// The pulses when the ranks were first seen in their present epochs, and when that was.
    baseline: Vec<Pulse>,
    since: Instant,
    /// For those epochs, once the snapshots were read.
    ruling: Option<Option<Ruling>>,
    patience: Duration,
    last_verdict: Instant,
}

impl Judge {
    fn new(size: u32) -> Self {
        Self {
            size,
            baseline: Vec::new(),
            since: Instant::now(),
            ruling: None,
            patience: PATIENCE,
            last_verdict: Instant::now(),
        }
    }

    fn deliberate(&mut self, board: Board) -> Option<Verdict> {
        let pulses = (0..self.size).map(|rank| board.read(rank, PULSE));
        let pulses: Vec<Pulse> = pulses.collect::<Option<_>>()?;
        let epoch = |pulse: &Pulse| pulse.epoch;
        if !pulses.iter().map(epoch).eq(self.baseline.iter().map(epoch)) {
            (self.baseline, self.since, self.ruling) = (pulses, Instant::now(), None);
            return None;
        }
        if (pulses.iter().zip(&self.baseline)).any(|(now, then)| now.count < then.count + 2) {
            return None;
        }
        if self.ruling.is_none() {
            self.ruling = Some(stall::rule(&self.snapshots(board)?));
        }
        let Ruling {
            rank,
            release,
            certainty,
        } = self.ruling??;
        if self.last_verdict.elapsed() > BURST_GAP {
            self.patience = PATIENCE;
        }
        let patience = match certainty {
            Certainty::Certain => Duration::ZERO,
            Certainty::Doubtful => self.patience,
            Certainty::Unlikely => PATIENCE_IF_UNLIKELY,
        };
        if self.since.elapsed() < patience {
            // Pulses must go on, for a rank that stops polling may be about to send.
            self.baseline = pulses;
            return None;
        }
        (self.ruling, self.last_verdict) = (Some(None), Instant::now());
        self.patience /= 4;
        let epoch = pulses[rank as usize].epoch;
        Some(Verdict {
            rank,
            epoch,
            release,
        })
    }

    fn snapshots(&self, board: Board) -> Option<Vec<Snapshot>> {
        let read = |(rank, pulse): (u32, &Pulse)| {
            let (epoch, snapshot): (u64, _) = board.read(rank, SNAPSHOT)?;
            (epoch == pulse.epoch).then_some(snapshot)
        };
        (0..).zip(&self.baseline).map(read).collect()
    }
}

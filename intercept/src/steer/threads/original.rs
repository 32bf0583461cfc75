//! The schedule of the run that is replayed, by name.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use provscope_trace::layout;
use provscope_trace::schedule::{self, Chunk, Event};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::record::name::Name;
use crate::session::{self, KeptErrno, Session};

#[derive(Default)]
pub struct Original {
    /// Root numbers, by the offset of their `SPAWN` token.
    pub spawns: FxHashMap<u64, u64>,
    pub roots: u64,
    /// The roots in which one thread may have to wait for another.
    pub ordered_roots: FxHashSet<u64>,
    pub team_sizes: FxHashMap<u64, u32>,
    /// Each member's are in the order in which it took them.
    pub chunks: FxHashMap<u64, Vec<Chunk>>,
    pub turns: FxHashMap<u64, Turn>,
    /// The tasks that began at each scheduling point, in order.
    pub scripts: FxHashMap<u64, Vec<u64>>,
    pub tasks: FxHashSet<u64>,
    pub calls: FxHashMap<u64, u64>,
    pub slowest: Duration,
    pub unsteerable: bool,
}

#[derive(Clone, Copy)]
pub enum Turn {
    After(Option<u64>),
    Missed,
}

/// Empty unless this is a replay.
pub fn get() -> &'static Original {
    static ORIGINAL: OnceLock<Original> = OnceLock::new();
    ORIGINAL.get_or_init(|| session::get().map(Original::load).unwrap_or_default())
}

/// What became of this turn in the original.
pub fn turn(name: Name) -> Option<Turn> {
    (name.original).and_then(|name| get().turns.get(&name).copied())
}

impl Original {
    fn load(session: &Session) -> Self {
        let _errno = KeptErrno::now();
        let mut original = Self::default();
        let Some(run) = session.original() else {
            return original;
        };
        let mut within = 0;
        let rank = layout::rank(run, session.rank());
        if let Err(error) = schedule::read(&rank, |event| original.add(event, &mut within)) {
            refuse(format_args!(
                "cannot read the schedule of {}: {error}; record the run again",
                rank.display()
            ));
        }
        original
    }

    fn add(&mut self, event: Event, within: &mut u64) {
        if let Event::Turn { after: Some(_), .. } | Event::Ran { .. } = event {
            self.ordered_roots.insert(*within);
        }
        match event {
            Event::Root { number, spawn, .. } => {
                self.roots = self.roots.max(number.saturating_add(1));
                self.spawns.extend(spawn.map(|offset| (offset, number)));
            }
            Event::Within(root) => *within = root,
            Event::Team { name, size } => _ = self.team_sizes.insert(name, size),
            Event::Chunk { construct, chunk } => {
                self.chunks.entry(construct).or_default().push(chunk)
            }
            Event::Turn { name, after } => _ = self.turns.insert(name, Turn::After(after)),
            Event::Missed { name } => _ = self.turns.insert(name, Turn::Missed),
            Event::Ran { task, point } => {
                self.tasks.insert(task);
                self.scripts.entry(point).or_default().push(task);
            }
            Event::Call { name, index } => _ = self.calls.insert(name, index),
            Event::Slow { milliseconds } => {
                self.slowest = self.slowest.max(Duration::from_millis(milliseconds));
            }
            Event::Unsteerable => self.unsteerable = true,
        }
    }
}

/// Ends a replay that cannot be what was asked for.
#[cold]
pub fn refuse(reason: std::fmt::Arguments) -> ! {
    let rank = session::get().map_or(0, Session::rank);
    session::say(format_args!("rank {rank}: {reason}"));
    // SAFETY: exit handlers must not run while other threads are in the user's code.
    unsafe { libc::_exit(2) }
}

#[derive(Clone, Copy)]
pub enum Decision {
    Forced,
    Free,
    Released,
}

impl Decision {
    pub fn forced_if(forced: bool) -> Self {
        if forced { Self::Forced } else { Self::Free }
    }

    /// Adds it to the summary, if this is a replay.
    pub fn count(self) {
        if let Some(session) = session::get().filter(|session| session.original().is_some()) {
            let tally = match self {
                Self::Forced => &session.decisions.forced,
                Self::Free => &session.decisions.free,
                Self::Released => &session.decisions.released,
            };
            tally.fetch_add(1, Relaxed);
        }
    }
}

//! The order in which threads enter critical sections, locks and reductions.
//!
//! Each entry is a *turn*, logged with the name of the turn before it at the same lock. So a lock
//! needs no name of its own, which its address could not give it.

use std::ffi::c_int;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use provscope_trace::schedule::Event;

use super::monitor::{Monitor, State};
use super::original::{self, Decision};
use super::region::before_barrier;
use super::strand::{self, Strand, Team};
use crate::blocks::strands;
use crate::policy::schedule::Turn;
use crate::record::name::{Kind, Name};
use crate::sys::openmp::{self, Pointer};
use crate::sys::process::{SavedErrno, lock};

/// libomp reduces in a tree for larger teams, which is a barrier and has one order.
const LARGEST_TEAM_WITHOUT_TREE: u32 = 4;

struct Entry<'a> {
    strand: &'a Strand,
    team: &'a Team,
    address: usize,
    name: Name,
    recorded: Option<Turn>,
}

impl Entry<'_> {
    /// `None` outside parallel regions.
    fn at(lock: Pointer) -> Option<Self> {
        let strand = strand::current()?;
        let name = strand.next(Kind::Turn);
        Some(Self {
            strand,
            team: strand.team.as_ref()?,
            address: lock as usize,
            name,
            recorded: original::turn(name),
        })
    }

    /// Marks the lock as taken in the monitor, so that the real one will not block.
    fn claim(&self, state: &mut State) -> Option<()> {
        // To libomp, a nested lock belongs to a thread and not to a task.
        // SAFETY: the call cannot fail.
        let own = unsafe { libc::pthread_self() } as usize;
        let (holder, depth) = state.locks.entry(self.address).or_insert((own, 0));
        (*holder == own).then(|| *depth += 1)
    }

    /// Claims the lock at the recorded turn. False if there is none, or it was given up.
    fn claim_in_turn(&self, monitor: &Monitor) -> bool {
        let Some(Turn::After(previous)) = self.recorded else {
            Decision::Free.count();
            return false;
        };
        let is_due = |state: &State| previous.is_none_or(|turn| state.entered.contains(&turn));
        let claimed = monitor.force(|state| is_due(state).then(|| self.claim(state))?);
        claimed.is_some()
    }

    /// To be called with the real lock held.
    fn note_entered(&self) {
        let _errno = SavedErrno::now();
        let name = self.name.own;
        let after = lock(&self.team.region.latest_turns).insert(self.address, name);
        self.strand.log(Event::Turn { name, after });
        match self.team.monitor() {
            Some(monitor) => monitor.change(|state| state.entered.extend(self.name.original)),
            None => Decision::forced_if(self.recorded.is_some()).count(),
        }
    }
}

pub fn take_turn<T>(lock: Pointer, acquire: impl FnOnce() -> T) -> T {
    let Some(entry) = Entry::at(lock) else {
        return acquire();
    };
    if let Some(monitor) = entry.team.monitor()
        && !entry.claim_in_turn(monitor)
    {
        monitor.wait(|state| entry.claim(state));
    }
    let result = acquire();
    entry.note_entered();
    result
}

/// `attempt` gives 0 if the lock is taken.
pub fn try_turn(lock: Pointer, attempt: impl FnOnce() -> c_int) -> c_int {
    let Some(entry) = Entry::at(lock) else {
        return attempt();
    };
    let may_try = match (entry.recorded, entry.team.monitor()) {
        (Some(Turn::Missed), _) => {
            Decision::Forced.count();
            false
        }
        (_, Some(monitor)) => {
            entry.claim_in_turn(monitor) || monitor.change(|state| entry.claim(state)).is_some()
        }
        (_, None) => true,
    };
    let result = if may_try { attempt() } else { 0 };
    if result != 0 {
        entry.note_entered();
        return result;
    }
    if may_try {
        end_turn(lock);
    }
    let name = entry.name.own;
    entry.strand.log(Event::Missed { name });
    0
}

/// To be called once the real lock is free.
pub fn end_turn(lock: Pointer) {
    let team = strand::current().and_then(|strand| strand.team.as_ref());
    if let Some(monitor) = team.and_then(|team| team.monitor()) {
        monitor.change(|state| match state.locks.get_mut(&(lock as usize)) {
            Some((_, depth @ 2..)) => *depth -= 1,
            _ => _ = state.locks.remove(&(lock as usize)),
        });
    }
}

/// GCC reduces with atomics, which this lock puts in an order that can be recorded.
static REDUCING: AtomicBool = AtomicBool::new(false);

pub fn begin_reduction() {
    if strand::current().is_some() {
        take_turn(REDUCING.as_ptr().cast(), || {
            while REDUCING.swap(true, Ordering::Acquire) {
                std::thread::yield_now();
            }
        });
    }
}

pub fn end_reduction() {
    if strand::current().is_some() {
        REDUCING.store(false, Ordering::Release);
        end_turn(REDUCING.as_ptr().cast());
    }
}

pub fn reduces_in_turns() -> bool {
    /// The user may have told libomp to use its tree for every team.
    static ALWAYS_TREE: LazyLock<bool> = LazyLock::new(|| {
        let setting = |name| {
            std::env::var(name)
                .unwrap_or_default()
                .trim()
                .to_lowercase()
        };
        let is_on = |text: String| {
            text.starts_with(['t', 'y', '1'])
                || ["on", ".true.", ".t.", "enabled"].contains(&&*text)
        };
        is_on(setting("KMP_DETERMINISTIC_REDUCTION")) || setting("KMP_FORCE_REDUCTION") == "tree"
    });
    strand::in_team().is_some() && openmp::team_size() <= LARGEST_TEAM_WITHOUT_TREE && !*ALWAYS_TREE
}

/// Reduces in libomp's tree. The program's combiner is not recorded, because libomp decides which
/// thread calls it, and how often.
pub fn in_tree(thread: c_int, reduce: impl FnOnce() -> c_int) -> c_int {
    before_barrier(thread);
    strands::suspended(reduce)
}

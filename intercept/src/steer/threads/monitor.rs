//! Every wait that a replay adds to a parallel region, under one lock.
//!
//! A changed run may never do what a thread is made to wait for. Barriers, locks and task waits
//! come through here too, so it is known exactly when all of a region's threads are asleep with
//! nothing to wake them. One constraint is then released, at once. A thread that is merely slow is
//! awake, and is waited for.
//!
//! A thread can also wait where it is not seen: in MPI, or spinning on a flag. That looks like
//! slowness, so it ends only after a long timeout, and then the rest of the region runs free.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::original::{self, Decision};
use super::scheduler::Waiting;
use crate::sys::process::{SavedErrno, lock};

const LEAST_PATIENCE: Duration = Duration::from_secs(30);
/// The timeout also grows by this many times the original's slowest region.
const PATIENCE_FACTOR: u32 = 10;

#[derive(Default)]
pub struct Monitor {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
pub struct State {
    /// The turns that were taken, by their names in the original.
    pub entered: FxHashSet<u64>,
    /// The holder and depth of each lock, by address.
    pub locks: FxHashMap<usize, (usize, u32)>,
    /// The iteration whose `ordered` block is next, by loop.
    pub ordered: FxHashMap<u64, u64>,
    pub tasks: Waiting,
    /// How many threads there are beside the one that began the region.
    pub workers: u32,
    /// Rises with each change. The two counts below are of threads that have seen the latest one.
    version: u64,
    asleep: u32,
    constrained: u32,
    one_may_go: bool,
    /// Set by the timeout: the rest of the region runs free.
    pub all_may_go: bool,
}

impl Monitor {
    /// For threads whose other waits are not seen, so that only the timeout releases them.
    pub fn for_unseen_threads() -> Self {
        let monitor = Self::default();
        monitor.change(|state| state.workers = u32::MAX);
        monitor
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let _errno = SavedErrno::now();
        let mut state = lock(&self.state);
        let result = change(&mut state);
        self.wake(&mut state);
        result
    }

    /// Waits for something that the program itself needs. A failed attempt must change nothing,
    /// and a successful one nothing that another thread waits for.
    pub fn wait<T>(&self, mut attempt: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            if let Some(result) = self.sleep_until(false, &mut attempt) {
                return result;
            }
        }
    }

    /// Waits for something only because the original did it so. `None` if that was given up.
    pub fn force<T>(&self, attempt: impl FnMut(&mut State) -> Option<T>) -> Option<T> {
        let result = self.sleep_until(true, attempt);
        match result {
            Some(_) => Decision::Forced.count(),
            None => Decision::Released.count(),
        }
        result
    }

    fn sleep_until<T>(
        &self,
        constrained: bool,
        mut attempt: impl FnMut(&mut State) -> Option<T>,
    ) -> Option<T> {
        let _errno = SavedErrno::now();
        let mut state = lock(&self.state);
        loop {
            let result = attempt(&mut state);
            if result.is_some()
                || constrained && (state.all_may_go || std::mem::take(&mut state.one_may_go))
            {
                return result;
            }
            state.asleep += 1;
            state.constrained += u32::from(constrained);
            if state.asleep > state.workers && state.release_one() {
                self.wake(&mut state);
                continue;
            }
            let seen = state.version;
            let slept =
                (self.changed).wait_timeout_while(state, patience(), |now| now.version == seen);
            let timeout;
            (state, timeout) = slept.unwrap_or_else(PoisonError::into_inner);
            if timeout.timed_out() {
                state.all_may_go |= state.tasks.release() | (state.constrained > 0);
                self.wake(&mut state);
            }
        }
    }

    fn wake(&self, state: &mut State) {
        state.version += 1;
        state.constrained = 0;
        if std::mem::take(&mut state.asleep) > 0 {
            self.changed.notify_all();
        }
    }
}

impl State {
    /// False if nothing can be released, so that the deadlock is the program's own.
    fn release_one(&mut self) -> bool {
        self.one_may_go = self.constrained > 0;
        self.one_may_go || self.tasks.release()
    }
}

fn patience() -> Duration {
    LEAST_PATIENCE.saturating_add(original::get().slowest.saturating_mul(PATIENCE_FACTOR))
}

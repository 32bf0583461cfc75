//! A clock that gives the recorded times, runs on from them, and never goes back.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::scope::Scope;
use crate::policy::Policy;

static STEERED: AtomicBool = AtomicBool::new(false);
/// The bits of the step from the real time to the time that the program sees.
static OFFSET: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// Threads read the clock in another order in each run, so each has its own latest time.
    static LAST: Cell<f64> = const { Cell::new(f64::NEG_INFINITY) };
}

/// Starts at the original's `first` time, so that a free reading is not far above all forced ones.
pub fn start(first: f64, now: f64) {
    OFFSET.store((first - now).to_bits(), Relaxed);
    STEERED.store(true, Relaxed);
}

/// A recorded `MPI_Wtime`, if the real time is `now`.
#[inline]
pub fn wtime(scope: &mut Scope, now: f64) -> f64 {
    let recorded = scope.state.policy.clock(&scope.step);
    if recorded.is_some() {
        scope.count_forced();
    }
    *scope.call.clock.insert(read(now, recorded))
}

/// The time that the program sees, if the real time is `now`.
#[inline]
pub fn read(now: f64, recorded: Option<f64>) -> f64 {
    if !STEERED.load(Relaxed) {
        return now;
    }
    let free = now + f64::from_bits(OFFSET.load(Relaxed));
    // Holding the clock until the record catches up would give the program intervals of zero.
    let recorded = recorded.filter(|recorded| *recorded >= LAST.get());
    let time = recorded.unwrap_or(free).max(LAST.get());
    OFFSET.store((time - now).to_bits(), Relaxed);
    LAST.set(time);
    time
}

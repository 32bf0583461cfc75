//! The loop in which a steered rank waits. Constraints are released only there and in free polls,
//! because the watcher thread makes no MPI calls.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::control::Waiting;
use super::receives::{self, Request, is_ready};
use super::scope::Scope;
use super::state::{Locked, State};
use crate::policy::Policy;
use crate::policy::snapshot::{OpenCollective, Release};
use crate::record::requests::Key;
use crate::sys::handles::*;
use crate::sys::real;

/// Attempts before a wait is worth announcing. They outlast a small message's round trip.
pub const QUICK_SPINS: u32 = 256;
/// After this long a wait sleeps between attempts, to leave the core to a rank that works.
const EAGER: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(20);
/// One forced empty poll in this many lets MPI make progress, as the real one would have.
const PROGRESS_EVERY: u64 = 16;

/// Tries `over` until it holds. False if the wait was released instead.
#[inline]
pub fn spin(
    scope: &mut Scope,
    waiting: impl FnOnce() -> Waiting,
    mut over: impl FnMut(&mut State) -> bool,
) -> bool {
    (0..QUICK_SPINS).any(|_| over(&mut scope.state)) || spin_long(scope, waiting(), &mut over)
}

fn spin_long(
    scope: &mut Scope,
    waiting: Waiting,
    over: &mut dyn FnMut(&mut State) -> bool,
) -> bool {
    scope.announce();
    let (id, began) = (scope.state.control.begin_wait(waiting), Instant::now());
    while !over(&mut scope.state) {
        scope.state.control.spins += 1;
        obey_watcher(scope);
        if !scope.state.control.waits.iter().any(|wait| wait.0 == id) {
            return false;
        }
        match began.elapsed() < EAGER {
            true => scope.state.unlocked(std::thread::yield_now),
            false => scope.state.unlocked(|| std::thread::sleep(NAP)),
        }
    }
    scope.state.control.end_wait(id);
    true
}

/// Waits until all of `keys` are ready. False if the wait was released instead.
pub fn await_each(scope: &mut Scope, mut keys: &[Key], waiting: impl FnOnce() -> Waiting) -> bool {
    spin(scope, waiting, |state| {
        let ready = keys.iter().take_while(|key| is_ready(state, **key)).count();
        keys = &keys[ready..];
        keys.is_empty()
    })
}

/// Makes a blocking call in which nothing can be released, and lets the watcher know.
#[inline]
pub fn block_in_mpi(
    state: &mut Locked,
    collective: Option<OpenCollective>,
    real: impl FnOnce() -> c_int,
) -> c_int {
    let id = state.control.begin_wait(Waiting::InMpi(collective));
    let code = state.unlocked(real);
    state.control.end_wait(id);
    code
}

/// Counts a poll that is answered as empty without asking MPI.
pub fn force_empty_poll(scope: &mut Scope) {
    scope.count_forced();
    if scope.state.calls.is_multiple_of(PROGRESS_EVERY) {
        let private = scope.state.control.private;
        // SAFETY: a probe on a communicator of ours.
        unsafe { real::iprobe(ANY_SOURCE, ANY_TAG, private, &mut 0, status_ignore()) };
    }
}

#[inline]
pub fn obey_watcher(scope: &mut Scope) {
    let state = &mut *scope.state;
    if std::mem::take(&mut state.control.settle_all) {
        for key in state.requests.keys_where(Request::is_open) {
            if is_ready(state, key) && state.requests[key].steering.abandoned {
                state.requests.free(key);
            }
        }
    }
    if let Some(verdict) = state.control.verdict {
        release(scope, verdict);
    }
}

#[cold]
fn release(scope: &mut Scope, release: Release) {
    let state = &mut *scope.state;
    state.control.note_activity();
    match release {
        Release::Barrier(id) => return state.control.end_wait(id),
        Release::Wait(id) => state.control.end_wait(id),
        Release::Receive(key) => receives::post_as_given(state, key),
        Release::Cancel(key) => {
            let request = &mut state.requests[key];
            request.steering.cancel_ignored = false;
            // SAFETY: nothing has happened since the snapshot, so the request is active.
            unsafe { real::cancel(&mut request.real) };
        }
    }
    let decisions = &state.session.decisions;
    decisions.released.fetch_add(1, Relaxed);
    let _ = (decisions.forced).fetch_update(Relaxed, Relaxed, |forced| forced.checked_sub(1));
    scope.call.released = true;
    if let Some(how) = state.policy.note_release() {
        state.note_departure(scope.call.function, &how);
    }
}

/// Makes a call that may wait for any rank, and that has no form which could be polled. That rank
/// may be stuck in a send which a narrowed receive refuses, so none stays narrowed.
pub fn block_unsteered(state: &mut Locked, real: impl FnOnce() -> c_int) -> c_int {
    if !state.control.steers {
        return state.unlocked(real);
    }
    receives::post_all_as_given(state);
    block_in_mpi(state, None, real)
}

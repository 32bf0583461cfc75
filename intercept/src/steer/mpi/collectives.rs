//! Makes collectives.
//!
//! A rank in a blocking collective can release nothing, yet another member may be stuck in a send
//! that this rank's narrowed receive refuses. The non-blocking collective is no way out, as it may
//! sum in another order. So all members of a steered job post a barrier first, and one that has
//! open requests waits for that barrier in our own loop.
//!
//! The unsafe functions here ask that their arguments are what the standard demands of the user.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use provscope_trace::calls::{Flow, Function, Operation, Operator};

use super::control::Waiting;
use super::receives::{self, Request};
use super::scope::Scope;
use super::waiting::{block_in_mpi, block_unsteered, spin};
use crate::policy::snapshot::OpenCollective;
use crate::record::contributions::Share;
use crate::record::requests::{Identity, Work, handle_of, key_of};
use crate::sys::handles::*;
use crate::sys::real;

static POSTED_OWN_OPERATOR: AtomicBool = AtomicBool::new(false);

/// Whether the program has started a non-blocking reduction with an operator of its own.
pub fn operators_run_anywhere() -> bool {
    POSTED_OWN_OPERATOR.load(Relaxed)
}

pub fn describe(share: &Share, function: Function) -> OpenCollective {
    OpenCollective {
        comm: share.comm.id(),
        sequence: share.sequence,
        size: share.comm.size(),
        needs_all: matches!(function.flow(), Some(Flow::All | Flow::None)),
    }
}

pub(super) unsafe fn start(scope: &mut Scope, share: &mut Share) -> Identity {
    // SAFETY: the user's own data.
    let collective = unsafe { share.begin() };
    let control = &mut scope.state.control;
    if control.steers {
        (control.traffic.collectives).enter(collective.comm, collective.sequence);
    }
    scope.start(Operation::Collective(collective))
}

/// Makes a blocking collective.
pub unsafe fn run(scope: &mut Scope, share: &mut Share, real: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: the user's own data.
    let identity = unsafe { start(scope, share) };
    scope.announce();
    let code = if !scope.state.control.steers || share.comm.size() == 0 {
        scope.state.unlocked(real)
    } else if share.comm.has_outsiders {
        // The processes of another job would not post the barrier.
        block_unsteered(&mut scope.state, real)
    } else {
        let collective = describe(share, scope.call.function);
        let may_hold_up =
            |request: &Request| request.is_open() && !matches!(request.work, Work::Send(_));
        let waits = scope.state.requests.iter().any(|(_, it)| may_hold_up(it));
        barrier(scope, share.comm.handle, collective, waits);
        block_in_mpi(&mut scope.state, Some(collective), real)
    };
    if scope.unless_failed(identity, code).is_ok() {
        // SAFETY: the collective has just succeeded.
        scope.complete(identity, unsafe { share.outcome(share.comm.handle) });
    }
    code
}

/// Starts a non-blocking collective.
pub unsafe fn post(
    scope: &mut Scope,
    mut share: Share,
    request: *mut MPI_Request,
    real: impl FnOnce() -> c_int,
) -> c_int {
    POSTED_OWN_OPERATOR.fetch_or(share.operator == Some(Operator::Custom), Relaxed);
    // SAFETY: the user's own data; MPI writes the request if it succeeds.
    unsafe {
        let (identity, code) = (start(scope, &mut share), real());
        if scope.unless_failed(identity, code).is_ok() {
            let work = Work::Collective(share, scope.call.function);
            if work.needs_real_handle() && scope.state.requests.get(key_of(*request)).is_none() {
                scope.add_foreign(*request, work, identity);
            } else {
                *request = handle_of(scope.add_request(Request::new(*request, work, identity)));
            }
        }
        code
    }
}

/// Makes a persistent collective, which is itself a collective that moves no data.
#[cfg(any(mpi4, mpix_collectives))]
pub unsafe fn persist(
    scope: &mut Scope,
    mut share: Share,
    request: *mut MPI_Request,
    real: impl FnOnce() -> c_int,
) -> c_int {
    POSTED_OWN_OPERATOR.fetch_or(share.operator == Some(Operator::Custom), Relaxed);
    let (function, session) = (scope.call.function, scope.state.session);
    // SAFETY: the user's own arguments.
    unsafe {
        let code = run(scope, &mut Share::new(share.comm.clone()), real);
        share.comm = scope.state.communicators.context(&share.comm, session);
        share.made_by = Some(function);
        super::transfers::persist(scope, Work::Collective(share, function), code, request)
    }
}

/// Posts the barrier before a collective, and if `waits`, waits until it completes or is released.
pub fn barrier(scope: &mut Scope, comm: MPI_Comm, collective: OpenCollective, waits: bool) {
    // SAFETY: every member posts this barrier at the same point, and the request is ours.
    unsafe {
        let mut request = output(|request| real::ibarrier(comm, request));
        let is_over =
            |_: &mut _| output(|over| real::test(&mut request, over, status_ignore())) != 0;
        if !(waits && spin(scope, || Waiting::Barrier(collective), is_over)) {
            scope.state.control.barriers.add(request, collective.comm);
        }
    }
}

/// Finishes our own use of a communicator that is about to be freed.
pub unsafe fn before_free(scope: &mut Scope, handle: MPI_Comm) {
    if !scope.state.control.steers {
        return;
    }
    // SAFETY: the user's own communicator.
    let id = unsafe { scope.comm(handle) }.id();
    let is_on_it = |request: &Request| request.open_receive().is_some_and(|it| it.comm.id() == id);
    let keys = scope.state.requests.keys_where(is_on_it);
    receives::post_withheld(&mut scope.state, &keys);
    for key in keys {
        receives::make_reserve(&mut scope.state.requests[key]);
    }
    let waiting = || Waiting::Requests(Vec::new());
    spin(scope, waiting, |state| {
        state.control.barriers.remaining().all(|other| *other != id)
    });
}

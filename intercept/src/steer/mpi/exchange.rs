//! Blocking sends and receives, alone or as a pair.
//!
//! The unsafe functions here ask that their arguments are what the standard demands of the user.

use std::ffi::c_int;

use provscope_trace::calls::{Function, Outcome};
use smallvec::SmallVec;

use super::control::Waiting;
use super::scope::Scope;
use super::transfers::{post_receive, post_send, send_copy};
use super::waiting::{await_each, block_in_mpi, block_unsteered};
use crate::record::requests::{Identity, Key};
use crate::record::transfer::Transfer;
use crate::sys::handles::*;
use crate::sys::{errors, real};

/// The send and the receive of one call.
#[derive(Clone, Copy)]
pub struct Exchange<'a> {
    pub send: Option<&'a Transfer>,
    pub receive: Option<&'a Transfer>,
}

/// `real` makes the call, with a status.
#[inline]
pub unsafe fn run(
    scope: &mut Scope,
    exchange: Exchange,
    status: *mut MPI_Status,
    real: impl FnOnce(*mut MPI_Status) -> c_int,
) -> c_int {
    let mut spare = blank();
    let status = status_or(status, &mut spare);
    // SAFETY: the user's own arguments, and a status that is not ignored.
    unsafe {
        if needs_parts(scope, exchange) {
            return run_in_parts(scope, exchange, None, status).unwrap_or_else(|code| code);
        }
        let identities = start(scope, exchange);
        scope.announce();
        let state = &mut scope.state;
        let Some(send) = exchange.send.filter(|_| state.control.steers) else {
            let code = state.unlocked(|| real(status));
            return complete(scope, exchange, identities, status, code);
        };
        state.control.count_send(send);
        let code = match state.requests.is_empty() {
            true => block_in_mpi(state, None, || real(status)),
            false => block_unsteered(state, || real(status)),
        };
        if code != SUCCESS {
            state.control.traffic.cancel_send(send.envelope());
        }
        complete(scope, exchange, identities, status, code)
    }
}

#[inline]
pub unsafe fn start(scope: &mut Scope, exchange: Exchange) -> [Option<Identity>; 2] {
    // SAFETY: the data of a send is readable.
    let sending = (exchange.send).map(|send| scope.start(unsafe { send.sent() }));
    [sending, exchange.receive.map(|it| scope.start_receive(it))]
}

/// Records the outcomes, and passes `code` on.
#[inline]
pub unsafe fn complete(
    scope: &mut Scope,
    exchange: Exchange,
    [sending, receiving]: [Option<Identity>; 2],
    status: *mut MPI_Status,
    code: c_int,
) -> c_int {
    if let Some(identity) = sending {
        let sent = matches!(error_class(code), SUCCESS | ERR_TRUNCATE);
        scope.complete(identity, if sent { Outcome::Done } else { Outcome::Failed });
    }
    if let (Some(identity), Some(receive)) = (receiving, exchange.receive) {
        // SAFETY: the receive has just completed, with this status.
        let outcome = unsafe { receive.received(&status.read_unaligned(), code) };
        if let Outcome::Received(matched, _) = outcome {
            scope.state.control.count_receipt(matched);
        }
        scope.complete(identity, outcome);
    }
    code
}

/// Whether it must be made of non-blocking calls, so that a receive can be released meanwhile.
#[inline]
fn needs_parts(scope: &Scope, exchange: Exchange) -> bool {
    // Packing, and sending without large counts, both end at 2 GiB.
    let too_large_to_copy = |send: &Transfer| {
        scope.call.function == Function::SendrecvReplace && send.data.bytes() > c_int::MAX as u64
    };
    scope.state.control.steers
        && (exchange.receive.is_some() || !scope.state.requests.is_empty())
        && !exchange.send.is_some_and(too_large_to_copy)
}

/// Posts the send and the receive, and waits for them. `posted` is the real request of a lone one
/// that the fast path has already posted. Gives the error code, as an error if posting failed.
pub unsafe fn run_in_parts(
    scope: &mut Scope,
    Exchange { send, receive }: Exchange,
    posted: Option<MPI_Request>,
    status: *mut MPI_Status,
) -> Result<c_int, c_int> {
    let comm = send.or(receive).map_or(world(), |part| part.comm.handle);
    let mode = receive.map_or(scope.call.function, |_| Function::Send);
    let mut keys = SmallVec::<[Key; 2]>::new();
    // SAFETY: the user's own arguments, and a status that is not ignored.
    unsafe {
        match send.cloned() {
            None => {}
            Some(send) if scope.call.function == Function::SendrecvReplace => {
                send_copy(scope, send)?
            }
            Some(send) => keys.push(post_send(scope, send, |send, real| {
                *real = posted.unwrap_or(*real);
                posted.map_or_else(|| send.post(mode, send.peer, real), |_| SUCCESS)
            })?),
        }
        if let Some(receive) = receive {
            keys.push(post_receive(scope, receive.clone(), posted)?);
        }
        scope.announce();
        if scope.state.control.steers {
            await_each(scope, &keys, || Waiting::Requests(keys.to_vec()));
        }
        let (mut copy, mut failure) = (status.read_unaligned(), SUCCESS);
        for key in keys {
            let mut real = scope.state.requests[key].real;
            let mut wait = || errors::reported_on(comm, || real::wait(&mut real, &mut copy));
            let code = match scope.state.control.steers {
                true => wait(),
                false => scope.state.unlocked(wait),
            };
            scope.report(key, &copy, code);
            scope.state.requests.retire(key, real);
            failure = failure.max(code);
        }
        if receive.is_some_and(|from| from.peer == PROC_NULL) {
            // MPICH's Irecv does not report this as its Recv does.
            (copy.MPI_SOURCE, copy.MPI_TAG) = (PROC_NULL, ANY_TAG);
        }
        status.write_unaligned(copy);
        Ok(failure)
    }
}

//! Posts sends and receives, whichever function they come from.
//!
//! The unsafe functions here ask that their arguments are what the standard demands of the user.

use std::ffi::c_int;

use provscope_trace::calls::{Function, Operation, Outcome};
use provscope_trace::notes::Handle;

use super::collectives;
use super::receives::{self, Posting, Request, Steering};
use super::scope::Scope;
use crate::record::requests::{Identity, Key, Work, key_of};
use crate::record::transfer::Transfer;
use crate::sys::handles::*;
use crate::sys::{errors, real};

/// Starts a send by calling `post`, which gives the real request.
#[inline]
pub unsafe fn post_send(
    scope: &mut Scope,
    send: Transfer,
    post: impl FnOnce(&Transfer, &mut MPI_Request) -> c_int,
) -> Result<Key, c_int> {
    // SAFETY: the data of a send is readable.
    let identity = scope.start(unsafe { send.sent() });
    let mut real = request_null();
    scope.unless_failed(identity, post(&send, &mut real))?;
    scope.state.control.count_send(&send);
    let mut request = Request::new(real, Work::Send(send), identity);
    request.sent = scope.latest_hash();
    Ok(scope.add_request(request))
}

/// Starts a receive from the source that the policy gives. `posted` is its real request, if the
/// fast path has already posted it so.
#[inline]
pub unsafe fn post_receive(
    scope: &mut Scope,
    receive: Transfer,
    posted: Option<MPI_Request>,
) -> Result<Key, c_int> {
    let steering = receives::steer(scope, &receive);
    let identity = scope.start_receive(&receive);
    let mut real = posted.unwrap_or(request_null());
    if let (None, Some(source)) = (posted, steering.source(&receive)) {
        // SAFETY: the user's own arguments, with a source that they allow.
        let code = unsafe { receive.post(Function::Recv, source, &mut real) };
        scope.unless_failed(identity, code)?;
    }
    let mut request = Request::new(real, Work::Receive(receive), identity);
    request.steering = steering;
    Ok(scope.add_request(request))
}

/// Sends a copy of the data, as a standard send may, so that the send is over at once.
pub unsafe fn send_copy(scope: &mut Scope, send: Transfer) -> Result<(), c_int> {
    let (mut real, comm) = (request_null(), send.comm.handle);
    // SAFETY: the data of a send is readable, and the copy lives as long as its request.
    unsafe {
        let identity = scope.start(send.sent());
        let packed = send.data.copy(send.capacity(), comm);
        let (is_packed, mut copy) = (packed.is_some(), packed.unwrap_or_default());
        let data = (copy.as_mut_ptr().cast(), copy.len() as i64, byte());
        let code = match is_packed {
            true => real::post(Function::Send, data, (send.peer, send.tag, comm), &mut real),
            false => errors::reported_on(comm, || mpi_sys::MPI_ERR_TYPE as c_int),
        };
        scope.unless_failed(identity, code)?;
        scope.state.control.count_send(&send);
        scope.state.copies.add(real, copy);
        scope.complete(identity, Outcome::Done);
    }
    Ok(())
}

/// Keeps the persistent request that MPI has just made, unless it failed.
pub unsafe fn persist(scope: &mut Scope, work: Work, code: c_int, user: *mut MPI_Request) -> c_int {
    if code != SUCCESS {
        return code;
    }
    // SAFETY: MPI has just written there.
    let (requests, user) = (&mut scope.state.requests, unsafe { &mut *user });
    let real = *user;
    match work.needs_real_handle() {
        true => requests.add_foreign(real, work, Identity::default()),
        false => *user = requests.add(Request::new(real, work, Identity::default())),
    }
    let request = &mut requests[key_of(*user)];
    (request.real, request.persistent, request.active) = (request_null(), Some(real), false);
    scope.count_handle(Handle::Request, key_of(*user));
    code
}

/// Starts a persistent request.
pub unsafe fn restart(scope: &mut Scope, handle: *mut MPI_Request) -> c_int {
    // SAFETY: the user's own request, whose data is as valid as when it was made.
    unsafe {
        let key = key_of(*handle);
        let inactive = scope.state.requests.get(key).filter(|found| !found.active);
        let Some((mut persistent, mut work)) =
            inactive.and_then(|found| Some((found.persistent?, found.work.clone())))
        else {
            return real::start(handle);
        };
        let mut steering = Steering::default();
        let identity = match &mut work {
            Work::Send(send) => scope.start(send.sent()),
            Work::Receive(receive) => {
                steering = receives::steer(scope, receive);
                scope.start_receive(receive)
            }
            Work::Collective(share, _) => {
                let mut begun = share.clone();
                let identity = collectives::start(scope, &mut begun);
                share.sequence = begun.sequence;
                identity
            }
            _ => scope.start(Operation::Foreign),
        };
        let mut real = request_null();
        let code = match (&work, steering.posting) {
            (_, Posting::Withheld) => SUCCESS,
            (Work::Receive(receive), Posting::Narrowed(from)) => {
                receive.post(Function::Recv, from, &mut real)
            }
            _ => {
                let code = real::start(&mut persistent);
                real = persistent;
                code
            }
        };
        if scope.unless_failed(identity, code).is_ok() {
            if let Work::Send(send) = &work {
                scope.state.control.count_send(send);
            }
            let sent = scope.latest_hash();
            let request = &mut scope.state.requests[key];
            request.restart(real, work, identity);
            request.sent = sent;
            (request.persistent, request.steering) = (Some(persistent), steering);
            scope.started_requests.push(key);
        }
        code
    }
}

/// `MPI_Request_free`, which `real` makes as it was given.
pub unsafe fn free(
    scope: &mut Scope,
    user: *mut MPI_Request,
    real: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the user's own argument.
    let handle = unsafe { user.as_ref() }.map_or(request_null(), |handle| *handle);
    let key = key_of(handle);
    if scope.state.requests.get(key).is_some() {
        scope.given(handle);
    }
    scope.state.leaks.freed(Handle::Request, key);
    if !scope.state.requests.is_stand_in(handle) {
        scope.state.requests.remove(key);
        return scope.state.unlocked(real);
    }
    // SAFETY: a stand-in was just read from there.
    unsafe { *user = request_null() };
    let request = &scope.state.requests[key];
    if matches!(&request.work, Work::Receive(from) if from.peer == ANY_SOURCE)
        && request.active
        && !(request.cancelling || request.reported)
    {
        (scope.state.session).uncontrolled("MPI_Request_free of a wildcard receive");
    }
    match receives::abandon(&mut scope.state, key) {
        true => SUCCESS,
        false => scope.state.requests.free(key),
    }
}

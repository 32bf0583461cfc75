//! Narrows a wildcard receive, withholds a receive or ignores its cancel, and undoes each.
//!
//! Only a wildcard's source is forced. MPI's ordering then gives the recorded tag, whereas forcing
//! the tag would let messages overtake.

use std::ffi::c_int;

use provscope_trace::calls::{Envelope, Function, Peer};
use provscope_trace::matching::overlap;

use super::scope::Scope;
use super::state::State;
use crate::policy::{Answer, Policy};
use crate::record::requests::{self, Key, Work};
use crate::record::transfer::Transfer;
use crate::sys::handles::*;
use crate::sys::{errors, job, real};

pub type Request = requests::Request<Steering>;

/// How a receive was handed to MPI.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Posting {
    #[default]
    AsGiven,
    /// With this source in place of the wildcard.
    Narrowed(c_int),
    /// Not at all, because it is to take no message.
    Withheld,
}

#[derive(Default)]
pub struct Steering {
    pub posting: Posting,
    /// The receive is to take a message, so the program's cancel was not passed on.
    pub cancel_ignored: bool,
    /// The program has freed the request, but it may still take a message.
    pub abandoned: bool,
    /// Its place among the rank's receives, in the program's order.
    pub order: u64,
    /// The sources of later receives that came before it in MPI's queue.
    overtakers: Vec<Peer>,
}

impl Steering {
    /// The source to post `receive` with, if it is to be posted.
    #[inline]
    pub fn source(&self, receive: &Transfer) -> Option<c_int> {
        match self.posting {
            Posting::AsGiven => Some(receive.peer),
            Posting::Narrowed(source) => Some(source),
            Posting::Withheld => None,
        }
    }
}

/// Asks the policy how to post the receive that this call starts next.
#[inline]
pub fn steer(scope: &mut Scope, receive: &Transfer) -> Steering {
    let mut steering = Steering::default();
    if !scope.state.control.steers {
        return steering;
    }
    let (step, slot) = (&scope.step, scope.call.started.len() as u32);
    steering.order = scope.state.control.next_order();
    steering.posting = match scope.state.policy.receive(step, slot, receive.envelope()) {
        _ if receive.comm.freed.get() => Posting::AsGiven,
        Answer::Free => Posting::AsGiven,
        Answer::Empty => Posting::Withheld,
        Answer::Force(peer) => {
            (receive.comm.rank_of(peer)).map_or(Posting::AsGiven, Posting::Narrowed)
        }
    };
    if receive.peer == ANY_SOURCE && steering.posting != Posting::AsGiven {
        scope.count_forced();
    }
    steering
}

/// `MPI_Cancel` of an active request, which `real` makes as it was given.
pub fn cancel(scope: &mut Scope, key: Key, real: impl FnOnce() -> c_int) -> c_int {
    let request = &mut scope.state.requests[key];
    request.cancelling = true;
    if request.is_foreign() {
        // A generalised request's callbacks may use stand-ins.
        return scope.state.unlocked(real);
    }
    let origin = request.identity.origin;
    let answer = origin.map_or(Answer::Free, |op| {
        scope.state.policy.cancel(&scope.step, op)
    });
    if answer != Answer::Free {
        scope.count_forced();
    }
    let private = scope.state.control.private;
    let request = &mut scope.state.requests[key];
    if let Answer::Force(_) = answer {
        request.steering.cancel_ignored = true;
        return SUCCESS;
    }
    // SAFETY: the communicator is ours, and the request is active.
    unsafe {
        if request.steering.posting == Posting::Withheld {
            // MPI must have something to cancel, so it gets a receive that nothing can match.
            request.steering.posting = Posting::Narrowed(PROC_NULL);
            request.real = real::post_empty(Function::Recv, (0, 0, private));
        }
        real::cancel(&mut request.real)
    }
}

/// What MPI would match an open receive with now.
pub fn posted(request: &Request) -> Option<Envelope> {
    let receive = request.open_receive()?;
    Some((receive.comm).envelope(request.steering.source(receive)?, receive.tag))
}

/// Keeps a steered receive, as the program gave it, in an inactive persistent request. Unlike a
/// new receive, that can still be started once its communicator is freed.
pub fn make_reserve(request: &mut Request) {
    if let Some(receive) = request.open_receive()
        && request.steering.posting != Posting::AsGiven
        && request.persistent.or(request.reserve).is_none()
        && let Ok(count) = c_int::try_from(receive.data.count)
    {
        let (buffer, datatype) = (receive.data.buffer, receive.data.datatype.handle);
        let (source, tag, comm) = (receive.peer, receive.tag, receive.comm.handle);
        // SAFETY: the user's own arguments, which MPI has accepted before.
        let make = |new: &mut _| unsafe {
            real::recv_init(buffer, count, datatype, source, tag, comm, new)
        };
        request.reserve = Some(output(make));
    }
}

/// The status of a request that MPI has completed or failed. The request stays active.
#[inline]
unsafe fn status_if_over(real: MPI_Request) -> Option<MPI_Status> {
    let (mut over, mut status) = (0, blank());
    // SAFETY: the caller's request is active.
    let look = || unsafe { real::get_status(real, &mut over, &mut status) };
    (errors::withheld(job::for_request_errors(), look) != SUCCESS || over != 0).then_some(status)
}

/// Whether MPI has completed a request. A foreign one counts as ready, since only a real test or
/// wait may be able to complete it.
#[inline]
pub fn is_ready(state: &mut State, key: Key) -> bool {
    let request = &state.requests[key];
    if request.settled || request.real == request_null() {
        return request.settled;
    }
    if matches!(request.work, Work::Foreign) {
        return true;
    }
    // SAFETY: the request is active.
    let status = unsafe { status_if_over(request.real) };
    status.map(|status| settle(state, key, &status)).is_some()
}

/// Counts a request that MPI has completed with `status`, once.
#[inline]
pub fn settle(state: &mut State, key: Key, status: &MPI_Status) {
    if !state.control.steers {
        return;
    }
    let request = &mut state.requests[key];
    if std::mem::replace(&mut request.settled, true) {
        return;
    }
    let cancelled = request.cancelling && was_cancelled(status);
    match &request.work {
        Work::Send(send) if cancelled => state.control.traffic.cancel_send(send.envelope()),
        Work::Receive(receive) if !cancelled => {
            let (matched, steering) = (receive.matched(status), &request.steering);
            state.control.traffic.receive(matched, steering.order);
            if (steering.overtakers.iter()).any(|peer| [matched.peer, Peer::Any].contains(peer)) {
                state.update_tally(|tally| tally.faithful = false);
            }
        }
        _ => {}
    }
    state.control.note_activity();
}

/// Posts a narrowed or withheld receive as the program gave it, unless it has matched meanwhile.
pub fn post_as_given(state: &mut State, key: Key) {
    let request = &mut state.requests[key];
    let Some(receive) = request.open_receive().cloned() else {
        return;
    };
    let (mut real, order) = (request.real, request.steering.order);
    let reserve = request.persistent.or(request.reserve);
    // SAFETY: the request is active, and is posted again with the user's own arguments.
    unsafe {
        if real != request_null() {
            real::cancel(&mut real);
            let mut status = loop {
                if let Some(status) = status_if_over(real) {
                    break status;
                }
            };
            if !was_cancelled(&status) {
                return settle(state, key, &status);
            }
            real::wait(&mut real, &mut status);
        }
        if let Some(reserve) = reserve.filter(|_| receive.comm.freed.get()) {
            (real, request.reserve) = (reserve, None);
            real::start(&mut real);
        } else {
            receive.post(Function::Recv, receive.peer, &mut real);
        }
    }
    let overtakers = overtakers(state, receive.envelope(), order);
    let request = &mut state.requests[key];
    (request.real, request.steering.posting) = (real, Posting::AsGiven);
    request.steering.overtakers = overtakers;
    state.control.note_activity();
}

/// The sources from which a receive later than `order` took, or may take, what `wanted` matches.
fn overtakers(state: &State, wanted: Envelope, order: u64) -> Vec<Peer> {
    let later = (state.requests.iter()).filter(|(_, other)| other.steering.order > order);
    let pending = later.filter_map(|(_, other)| posted(other));
    let all = pending.chain(state.control.traffic.received_after(order));
    let rivals = all.filter(|other| overlap(wanted, *other));
    rivals.map(|other| other.peer).collect()
}

/// Posts every narrowed or withheld receive as the program gave it.
pub fn post_all_as_given(state: &mut State) {
    let is_steered = |request: &Request| {
        request.is_open() && request.steering.posting != Posting::AsGiven && can_repost(request)
    };
    let mut keys = state.requests.keys_where(is_steered);
    keys.sort_unstable_by_key(|key| state.requests[*key].steering.order);
    (keys.into_iter()).for_each(|key| post_as_given(state, key));
}

/// Whether [`post_as_given`] can still undo the steering of a receive.
pub fn can_repost(request: &Request) -> bool {
    let has_comm = |receive: &Transfer| !receive.comm.freed.get();
    let has_reserve = request.persistent.or(request.reserve).is_some();
    !request.cancelling && (has_reserve || request.open_receive().is_some_and(has_comm))
}

/// Posts those of `keys` that are withheld, since the program needs them after all.
#[inline]
pub fn post_withheld(state: &mut State, keys: &[Key]) {
    let is_withheld = |key: &Key| state.requests[*key].steering.posting == Posting::Withheld;
    let mut withheld: Vec<_> = keys.iter().copied().filter(is_withheld).collect();
    withheld.sort_unstable_by_key(|key| state.requests[*key].steering.order);
    (withheld.into_iter()).for_each(|key| post_as_given(state, key));
}

/// Keeps a receive that the program frees, if it may yet take a message. Says whether it did.
pub fn abandon(state: &mut State, key: Key) -> bool {
    if !state.control.steers || state.requests[key].open_receive().is_none() {
        return false;
    }
    post_withheld(state, &[key]);
    state.requests[key].steering.abandoned = true;
    !is_ready(state, key)
}

//! The bonds that a replay puts on receives.
//!
//! Only a wildcard's source is forced. MPI's ordering then gives the recorded tag, whereas forcing
//! the tag would let messages overtake.

use std::ffi::c_int;

use provscope_trace::calls::{Envelope, Function, Peer};

use super::scope::Scope;
use super::snapshot::matches;
use super::state::State;
use crate::policy::original::Fate;
use crate::policy::replay::update_tally;
use crate::record::requests::{Key, Request, Work};
use crate::record::transfer::Transfer;
use crate::sys::errors;
use crate::sys::handles::*;
use crate::sys::real;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Bond {
    #[default]
    Free,
    /// Posted with this source in place of the wildcard.
    Narrowed(c_int),
    /// Not posted, because the original's took no message.
    Held,
}

/// What a replay knows about a request.
#[derive(Default)]
pub struct Steering {
    pub bond: Bond,
    /// The original's cancel came too late, so this one was not passed on.
    pub cancel_ignored: bool,
    /// MPI has completed it, though the program may not know yet.
    pub settled: bool,
    /// The program has freed it.
    pub abandoned: bool,
    /// Its place among the rank's receives, in the program's order.
    pub order: u64,
    /// The sources of later receives that came before it in MPI's queue.
    overtakers: Vec<Peer>,
    /// See [`Request::reserve`].
    pub reserve: Option<MPI_Request>,
}

impl Steering {
    /// The source to post `receive` with, if it is to be posted.
    #[inline]
    pub fn source(&self, receive: &Transfer) -> Option<c_int> {
        match self.bond {
            Bond::Free => Some(receive.peer),
            Bond::Narrowed(source) => Some(source),
            Bond::Held => None,
        }
    }
}

impl Request {
    /// If this is a receive that has not completed.
    pub fn open_receive(&self) -> Option<&Transfer> {
        match &self.work {
            Work::Receive(receive) if self.active && !self.steering.settled => Some(receive),
            _ => None,
        }
    }

    /// The receive as the program gave it, as an inactive persistent request. Unlike a new
    /// receive, that can be started after its communicator was freed.
    pub fn reserve(&self) -> Option<MPI_Request> {
        self.persistent.or(self.steering.reserve)
    }

    /// To be called while the communicator still lives.
    pub fn make_reserve(&mut self) {
        if let Some(Transfer {
            data,
            peer,
            tag,
            comm,
        }) = self.open_receive()
            && self.steering.bond != Bond::Free
            && self.reserve().is_none()
            && let Ok(count) = c_int::try_from(data.count)
        {
            let (buffer, datatype) = (data.buffer, data.datatype.handle);
            // SAFETY: the user's own arguments, which MPI has accepted before.
            self.steering.reserve = Some(output(|new| unsafe {
                real::recv_init(buffer, count, datatype, *peer, *tag, comm.handle, new)
            }));
        }
    }

    /// What MPI would match it with now.
    pub fn posted(&self) -> Option<Envelope> {
        let receive = self.open_receive()?;
        Some((receive.comm).envelope(self.steering.source(receive)?, receive.tag))
    }
}

impl Scope {
    /// For the receive that this call starts next.
    #[inline]
    pub fn steer_receive(&mut self, receive: &Transfer) -> Steering {
        if !self.state.is_steered() {
            return Steering::default();
        }
        let origin = self.next_identity().origin;
        let fate = origin.and_then(|origin| self.state.replayer.as_mut()?.original.fate(origin));
        let wildcard = receive.peer == ANY_SOURCE;
        let bond = match fate.filter(|_| !receive.comm.freed.get()) {
            Some(Fate::Unmatched) if receive.peer != PROC_NULL => Bond::Held,
            Some(Fate::Matched(peer)) if wildcard => receive
                .comm
                .rank_of(peer)
                .map_or(Bond::Free, Bond::Narrowed),
            _ => Bond::Free,
        };
        if wildcard && bond != Bond::Free {
            self.count_forced();
        }
        Steering {
            bond,
            order: self.state.control.next_order(),
            ..Steering::default()
        }
    }

    pub fn cancel(&mut self, key: Key) -> c_int {
        let origin = self.state.requests[key].identity.origin;
        let recorded =
            origin.filter(|op| self.original().is_some_and(|call| call.given.contains(op)));
        let fate = recorded.and_then(|op| self.state.replayer.as_mut()?.original.fate(op));
        if fate.is_some() {
            self.count_forced();
        }
        let state = &mut *self.state;
        let request = &mut state.requests[key];
        request.cancelling = true;
        if let Some(Fate::Matched(_)) = fate {
            request.steering.cancel_ignored = true;
            return SUCCESS;
        }
        if request.steering.bond == Bond::Held {
            request.steering.bond = Bond::Narrowed(PROC_NULL);
            request.real = state.control.endless_receive();
        }
        // SAFETY: the request is active.
        unsafe { real::cancel(&mut request.real) }
    }
}

impl State {
    /// Whether MPI has completed a request. It stays active. A foreign one counts as ready, since
    /// only a real test or wait may be able to complete it.
    #[inline]
    pub fn is_ready(&mut self, key: Key) -> bool {
        let Request {
            real, ref steering, ..
        } = self.requests[key];
        if steering.settled || real == request_null() {
            return steering.settled;
        }
        if self.requests[key].is_foreign() {
            return true;
        }
        let (mut ready, mut status) = (0, blank());
        // SAFETY: the request is active.
        let look = || unsafe { real::get_status(real, &mut ready, &mut status) };
        let failed = errors::withheld(world(), look) != SUCCESS;
        if ready != 0 || failed {
            self.settle(key, &status);
        }
        ready != 0 || failed
    }

    /// Accounts for a request that MPI has completed with `status`.
    #[inline]
    pub fn settle(&mut self, key: Key, status: &MPI_Status) {
        if !self.is_steered() {
            return;
        }
        let request = &mut self.requests[key];
        if std::mem::replace(&mut request.steering.settled, true) {
            return;
        }
        let cancelled = request.cancelling && was_cancelled(status);
        match &request.work {
            Work::Send(send) if cancelled => self.control.ledger.take_back(send.envelope()),
            Work::Receive(receive) if !cancelled => {
                let (matched, steering) = (receive.matched(status), &request.steering);
                self.control.ledger.receive(matched, steering.order);
                if (steering.overtakers.iter()).any(|peer| [matched.peer, Peer::Any].contains(peer))
                {
                    update_tally(self.session, |tally| tally.faithful = false);
                }
            }
            _ => {}
        }
        self.note_activity();
    }

    /// Posts a bound receive as the program gave it, unless it has matched meanwhile.
    pub fn unbind(&mut self, key: Key) {
        let request = &self.requests[key];
        let Some(receive) = request.open_receive().cloned() else {
            return;
        };
        let (mut real, order) = (request.real, request.steering.order);
        let reserve = request.reserve().filter(|_| receive.comm.freed.get());
        // SAFETY: the request is active, and is posted again with the user's own arguments.
        unsafe {
            if real != request_null() {
                let mut status = blank();
                real::cancel(&mut real);
                let mut over = 0;
                while over == 0
                    && errors::withheld(world(), || real::get_status(real, &mut over, &mut status))
                        == SUCCESS
                {}
                if !was_cancelled(&status) {
                    return self.settle(key, &status);
                }
                real::wait(&mut real, &mut status);
            }
            if let Some(reserve) = reserve {
                real = reserve;
                real::start(&mut real);
                self.requests[key].steering.reserve = None;
            } else {
                receive.post(Function::Recv, receive.peer, &mut real);
            }
        }
        let overtakers = self.overtakers(receive.envelope(), order);
        let request = &mut self.requests[key];
        (request.real, request.steering.bond) = (real, Bond::Free);
        request.steering.overtakers = overtakers;
        self.note_activity();
    }

    /// The sources from which a receive later than `order` took, or may take, what `posted` matches.
    fn overtakers(&self, posted: Envelope, order: u64) -> Vec<Peer> {
        let later = self
            .requests
            .iter()
            .filter(|(_, other)| other.steering.order > order);
        let pending = later.filter_map(|(_, other)| other.posted());
        let all = pending.chain(self.control.ledger.received_after(order));
        let rivals = all.filter(|other| matches(posted, *other));
        rivals.map(|other| other.peer).collect()
    }

    /// Posts those of `keys` that are held back, since the program needs them after all.
    #[inline]
    pub fn post_held(&mut self, keys: impl Iterator<Item = Key>) {
        let mut held: Vec<_> = keys
            .filter(|key| self.requests[*key].steering.bond == Bond::Held)
            .collect();
        held.sort_unstable_by_key(|key| self.requests[*key].steering.order);
        held.into_iter().for_each(|key| self.unbind(key));
    }

    /// Whether a request that the program frees must stay, since it may yet take a message.
    pub fn keeps_watching(&mut self, key: Key) -> bool {
        if !self.is_steered() || self.requests[key].open_receive().is_none() {
            return false;
        }
        self.post_held([key].into_iter());
        self.requests[key].steering.abandoned = true;
        !self.is_ready(key)
    }
}

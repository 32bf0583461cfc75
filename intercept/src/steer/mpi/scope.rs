//! One MPI call, from its entry to its return.

use std::ffi::c_int;
use std::rc::Rc;

use provscope_trace::calls::{Call, Completion, Function, OpId, Operation, Outcome, SiteId, Span};
use smallvec::SmallVec;

use super::arrival::Arrival;
use super::replay::Standing;
use super::state::Locked;
use crate::record::communicators::Comm;
use crate::record::data::Data;
use crate::record::requests::Key;
use crate::sys::handles::*;

/// An operation, and the original's that stands at the same position.
#[derive(Clone, Copy, Default)]
pub struct Identity {
    /// `None` if it was started by a call that is not recorded.
    pub op: Option<OpId>,
    pub origin: Option<OpId>,
}

pub struct Scope {
    pub state: Locked,
    pub call: Call,
    pub standing: Standing,
    /// The requests whose operations this call started, and which still need its index.
    adopted: SmallVec<[Key; 2]>,
}

impl Scope {
    #[inline(always)]
    pub fn new(state: Locked, function: Function) -> Self {
        Self {
            state,
            call: Call::new(function),
            standing: Standing::default(),
            adopted: SmallVec::new(),
        }
    }

    /// False if the caller is MPI itself. This is apart from `new` so that a scope is never moved.
    pub fn enter(&mut self, caller: usize) -> bool {
        let session = self.state.session;
        let site = self.state.sites.find(caller, session);
        site.map(|site| self.enter_at(site)).is_some()
    }

    /// MPI has no stand-ins, so a call with one that seems to be MPI's is a callback's tail call.
    ///
    /// # Safety
    /// `handles` is null or points to `len` requests.
    pub unsafe fn enter_tail_call(&mut self, (len, handles): (c_int, *const MPI_Request)) -> bool {
        // SAFETY: by the contract.
        let is_ours = |at| self.state.requests.is_stand_in(unsafe { *handles.add(at) });
        let ours = !handles.is_null() && (0..len.max(0) as usize).any(is_ours);
        if ours {
            self.enter_at(None);
        }
        ours
    }

    #[inline]
    fn enter_at(&mut self, site: Option<SiteId>) {
        let Self { state, call, .. } = self;
        if let Some(arrival) = state.arrive(call.function, site, Some(&mut call.counters)) {
            let start = state.meter.clock.now();
            self.note_arrival(arrival, start);
        }
    }

    #[inline]
    pub fn note_arrival(&mut self, arrival: Arrival, start: u64) {
        (self.call.site, self.call.thread) = (arrival.site, arrival.thread);
        self.call.time = Some(Span { start, end: start });
        self.standing.original = arrival.original;
    }

    /// # Safety
    /// `handle` is null or a communicator.
    #[inline]
    pub unsafe fn comm(&mut self, handle: MPI_Comm) -> Rc<Comm> {
        let session = self.state.session;
        // SAFETY: by the contract.
        unsafe { self.state.communicators.get(handle, session) }
    }

    /// # Safety
    /// `datatype` is null or a datatype.
    #[inline]
    pub unsafe fn data(
        &mut self,
        buffer: Buffer,
        count: impl Integer,
        datatype: MPI_Datatype,
    ) -> Data {
        Data {
            buffer,
            count: count.wide(),
            // SAFETY: by the contract.
            datatype: unsafe { self.state.datatypes.get(datatype) },
        }
    }

    /// The identity that the next started operation gets.
    #[inline]
    pub fn next_identity(&self) -> Identity {
        let slot = self.call.started.len() as u32;
        Identity {
            op: self.state.recorded.then_some(OpId::own(slot)),
            origin: self.standing.original.map(|call| OpId { call, slot }),
        }
    }

    #[inline]
    pub fn start(&mut self, operation: Operation) -> Identity {
        let identity = self.next_identity();
        self.call.started.push(operation);
        identity
    }

    /// Notes that the request `key` stands for an operation that this call started.
    #[inline]
    pub fn adopt(&mut self, key: Key) {
        self.adopted.push(key);
    }

    #[inline]
    pub fn complete(&mut self, identity: Identity, outcome: Outcome) {
        if let Some(op) = identity.op {
            self.call.completed.push(Completion { op, outcome });
            if self.state.replayer.is_some() {
                self.standing.completed.push(identity.origin);
            }
        }
    }

    /// Puts the call in the log as unfinished, in case it never returns.
    #[inline]
    pub fn announce(&mut self) {
        if self.state.recorded {
            self.state.session.log(|log| log.announce(&self.call));
            self.check_start();
        }
    }

    /// Makes a call that may block, and in which a replay has nothing to release.
    #[inline]
    pub fn block(&mut self, real: impl FnOnce() -> c_int) -> c_int {
        self.announce();
        self.state.unlocked(real)
    }

    /// Completes the record, and passes `code` on.
    #[inline]
    pub fn leave(&mut self, code: c_int) -> c_int {
        if !self.state.recorded {
            return code;
        }
        self.call.error = error_class(code);
        if let Some(time) = &mut self.call.time {
            time.end = self.state.meter.clock.now();
        }
        self.check_end();
        let state = &mut *self.state;
        let kept = state.session.log(|log| log.push(&self.call)) == Some(true);
        for key in &self.adopted {
            state.requests.set_call(*key, state.calls);
        }
        (state.meter).leave(if kept { &[] } else { &self.call.counters });
        self.state.count_call();
        code
    }
}

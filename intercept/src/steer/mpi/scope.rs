//! One MPI call, from its entry to its return: it holds the rank's lock and builds the record.

use std::ffi::c_int;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use provscope_trace::calls::{
    Call, Class, Completion, Function, OpId, Operation, Outcome, SiteId, Span,
};
use provscope_trace::notes::{Argument, Handle};
use smallvec::SmallVec;

use super::arrival::{self, Arrival};
use super::receives::{self, Request};
use super::state::Locked;
use crate::policy::{Policy, Step};
use crate::record::accesses::Awaits;
use crate::record::communicators::Comm;
use crate::record::datatypes::digest_of;
use crate::record::endings::errors;
use crate::record::requests::{Identity, Key, Work, key_of};
use crate::record::suspects;
use crate::record::transfer::Transfer;
use crate::sys::handles::*;
use crate::sys::python;

pub struct Scope {
    pub state: Locked,
    pub call: Call,
    pub step: Step,
    start_checked: bool,
    /// The requests whose operations this call started, and which still need its index.
    pub started_requests: SmallVec<[Key; 2]>,
    /// Of a collective call on a file or a window.
    pub members: Option<Rc<Comm>>,
}

impl Scope {
    #[inline(always)]
    pub fn new(state: Locked, function: Function) -> Self {
        Self {
            state,
            call: Call::new(function),
            step: Step::default(),
            start_checked: false,
            started_requests: SmallVec::new(),
            members: None,
        }
    }

    /// False if the caller is MPI itself. This is separate from `new` so that a scope is never moved.
    pub fn enter(&mut self, caller: usize) -> bool {
        let session = self.state.session;
        let Some(source) = self.state.sites.find(caller, session) else {
            return false;
        };
        self.call.stack = match source.site {
            Some(site) if source.is_python && !self.state.is_nested() => {
                let callers = self.state.unlocked(python::frames);
                self.state.sites.called_by(site, callers, session)
            }
            _ => source.stack,
        };
        self.enter_at(source.site);
        true
    }

    /// A callback's tail call seems to come from MPI. It shows by its stand-in, as MPI has none.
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
        if let Some(arrival) = arrival::arrive(state, call.function, site, Some(&mut call.counters))
        {
            let start = state.meter.clock.now();
            self.note_arrival(arrival, start);
        }
    }

    #[inline]
    pub fn note_arrival(&mut self, arrival: Arrival, start: u64) {
        (self.call.site, self.call.thread) = (arrival.site, arrival.thread);
        self.call.time = Some(Span { start, end: start });
        self.step.original = arrival.original;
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
    /// The handles are null or valid.
    #[inline]
    pub unsafe fn transfer(
        &mut self,
        (buffer, count, datatype): (Buffer, i64, MPI_Datatype),
        (peer, tag, comm): (c_int, c_int, MPI_Comm),
    ) -> Transfer {
        let transfer = Transfer {
            // SAFETY: by the contract.
            data: unsafe { self.state.datatypes.data(buffer, count, datatype) },
            peer,
            tag,
            // SAFETY: by the contract.
            comm: unsafe { self.comm(comm) },
        };
        transfer.comm.check_rank(peer);
        if tag < 0 && tag != ANY_TAG {
            suspects::argument(Argument::Tag, tag.into());
        }
        transfer
    }

    #[inline]
    pub fn start_receive(&mut self, receive: &Transfer) -> Identity {
        let (call, slot) = (self.state.calls, self.call.started.len() as u32);
        errors::note_receive(OpId { call, slot }, receive.capacity());
        self.start(Operation::Receive(receive.envelope()))
    }

    /// For a handle that this call has made.
    pub fn count_handle(&mut self, kind: Handle, handle: usize) {
        self.state.leaks.made(kind, handle, self.call.stack);
    }

    #[inline]
    pub fn start(&mut self, operation: Operation) -> Identity {
        let slot = self.call.started.len() as u32;
        self.call.started.push(operation);
        Identity {
            op: self.state.recorded.then_some(OpId::own(slot)),
            origin: self.step.origin(slot),
        }
    }

    #[inline]
    pub fn complete(&mut self, identity: Identity, outcome: Outcome) {
        if let Some(op) = identity.op {
            self.call.completed.push(Completion { op, outcome });
            if self.step.original.is_some() {
                self.step.completed.push(identity.origin);
            }
        }
    }

    /// Completes the operation as failed, unless `code` is a success.
    #[inline]
    pub fn unless_failed(&mut self, identity: Identity, code: c_int) -> Result<(), c_int> {
        if code != SUCCESS {
            self.complete(identity, Outcome::Failed);
            return Err(code);
        }
        Ok(())
    }

    /// The hash of the data of the operation that this call started last.
    #[inline]
    pub fn latest_hash(&self) -> Option<u64> {
        self.call.started.last()?.payload()?.hash
    }

    /// Adds a request for an operation that this call started.
    #[inline]
    pub fn add_request(&mut self, request: Request) -> Key {
        let key = key_of(self.state.requests.add(request));
        self.started_requests.push(key);
        key
    }

    /// The same, but the user keeps the real handle.
    pub fn add_foreign(&mut self, handle: MPI_Request, work: Work, identity: Identity) {
        self.state.requests.add_foreign(handle, work, identity);
        self.started_requests.push(key_of(handle));
    }

    /// Notes a request that the call was given. `None` if it is null or inactive.
    #[inline]
    pub fn given(&mut self, handle: MPI_Request) -> Option<Key> {
        let key = key_of(handle);
        if handle == request_null() {
            return None;
        }
        if self.state.requests.get(key).is_none() {
            let identity = self.start(Operation::Foreign);
            self.add_foreign(handle, Work::Foreign, identity);
        }
        let request = Some(&self.state.requests[key]).filter(|request| request.active)?;
        self.call.given.extend(request.identity.op);
        Some(key)
    }

    /// Records the outcome of a request.
    ///
    /// # Safety
    /// The request has just completed, with this status and error code.
    #[inline]
    pub unsafe fn report(&mut self, key: Key, status: &MPI_Status, code: c_int) {
        let request = &mut self.state.requests[key];
        // SAFETY: by the contract.
        let (identity, outcome) = (request.identity, unsafe { request.outcome(status, code) });
        // A blocking send that is made of parts had no time to change.
        if outcome == Outcome::Done
            && self.call.function.class() != Class::Transfer
            && let (Work::Send(send), Some(hash), Some(op)) = (&request.work, request.sent.take(), identity.op)
            // SAFETY: it reads only what is still there.
            && unsafe { send.data.has_changed(hash, send.capacity(), send.comm.for_errors()) }
        {
            suspects::changed_send(op);
        }
        request.reported = true;
        if request.is_foreign() {
            // SAFETY: by the contract.
            let arrived = unsafe {
                match &request.work {
                    Work::Partitioned(it) => it.received(),
                    _ => (self.state.pending).arrived(Awaits::Request(key), Some(status)),
                }
            };
            self.call.result = arrived
                .map(|it| digest_of((self.call.result, it)))
                .or(self.call.result);
        }
        self.complete(identity, outcome);
        receives::settle(&mut self.state, key, status);
    }

    #[inline]
    pub fn count_forced(&mut self) {
        self.step.forced += 1;
        self.state.session.decisions.forced.fetch_add(1, Relaxed);
    }

    /// Puts the call in the log as unfinished, in case it never returns.
    #[inline]
    pub fn announce(&mut self) {
        self.take_arguments();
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
        self.take_arguments();
        if !self.state.recorded {
            return code;
        }
        self.call.error = error_class(code);
        if let Some(time) = &mut self.call.time {
            time.end = self.state.meter.clock.now();
        }
        self.check_start();
        self.check_end();
        let state = &mut *self.state;
        let stored = state.session.log(|log| log.push(&self.call)) == Some(true);
        for key in &self.started_requests {
            state.requests.set_call(*key, state.calls);
        }
        (state.meter).leave(if stored { &[] } else { &self.call.counters });
        arrival::count_call(&mut self.state);
        code
    }

    /// The digest belongs to the rank, so it is taken before the lock is given up.
    #[inline]
    fn take_arguments(&mut self) {
        let noted = self.state.datatypes.take_arguments();
        self.call.arguments = self.call.arguments.or(noted);
    }

    #[inline]
    fn check_start(&mut self) {
        let state = &mut *self.state;
        if !self.start_checked
            && let Some(report) = state.policy.check_start(&self.step, &self.call)
        {
            self.start_checked = true;
            state.tally(&report, self.call.function);
        }
    }

    #[inline]
    fn check_end(&mut self) {
        let (state, call) = (&mut *self.state, &self.call);
        if let Some(report) = state.policy.check_end(&self.step, call) {
            state.tally(&report, call.function);
            // A loop of free polls and clock readings counts as waiting.
            match self.step.forced > 0 || report.as_recorded {
                false if call.is_empty_poll() => state.control.spins += 1,
                false if call.function.is_clock() => {}
                _ => state.control.note_activity(),
            }
        }
    }
}

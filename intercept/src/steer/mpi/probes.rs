//! Makes probes, and keeps the messages that a matching probe has claimed.
//!
//! The unsafe functions here ask that their arguments are what the standard demands of the user.

use std::ffi::c_int;
use std::rc::Rc;

use provscope_trace::calls::{Operation, Outcome, Payload};

use super::control::Waiting;
use super::receives::Request;
use super::scope::Scope;
use super::waiting::{force_empty_poll, obey_watcher, spin};
use crate::policy::{Answer, Policy};
use crate::record::communicators::Comm;
use crate::record::data::Data;
use crate::record::requests::{Key, Work, handle_of};
use crate::record::transfer::Transfer;
use crate::sys::handles::*;
use crate::sys::real;

/// The request for a claimed message, which now learns where its data goes.
pub unsafe fn take_claim(scope: &mut Scope, message: *mut MPI_Message, data: Data) -> Option<Key> {
    // SAFETY: the user's own argument.
    let message = unsafe { message.as_ref() }?;
    let key = scope.state.requests.claimed.remove(&(message.0 as usize))?;
    if let Work::Claimed(transfer) = &mut scope.state.requests[key].work {
        transfer.data = data;
    }
    scope.given(handle_of(key))
}

pub struct Probe {
    pub source: c_int,
    pub tag: c_int,
    pub comm: Rc<Comm>,
    /// `None` if it blocks.
    pub flag: Option<*mut c_int>,
    /// `None` unless it claims the message.
    pub message: Option<*mut MPI_Message>,
}

impl Probe {
    /// `real` makes the call, with a status.
    #[inline]
    pub unsafe fn run(
        &self,
        scope: &mut Scope,
        status: *mut MPI_Status,
        real: impl FnOnce(*mut MPI_Status) -> c_int,
    ) -> c_int {
        if self.flag.is_some_and(|flag| flag.is_null()) {
            return real(status);
        }
        let mut spare = blank();
        let status = status_or(status, &mut spare);
        let posted = self.comm.envelope(self.source, self.tag);
        let claims = self.message.is_some() && self.source != PROC_NULL;
        let identity = scope.start(match claims && self.flag.is_none() {
            true => Operation::Receive(posted),
            false => Operation::Probe(posted),
        });
        // SAFETY: the user's own arguments, and a status that is not ignored.
        unsafe {
            let result = match self.flag {
                _ if scope.state.control.steers => self.steer(scope, status),
                None => Some(scope.block(|| real(status))),
                Some(flag) => Some(real(status)).filter(|code| *code != SUCCESS || *flag != 0),
            };
            if let Some(flag) = self.flag {
                *flag = c_int::from(result == Some(SUCCESS));
            }
            let Some(code) = result else { return SUCCESS };
            if scope.unless_failed(identity, code).is_err() {
                return code;
            }
            let status = &status.read_unaligned();
            let (source, tag, bytes) = (status.MPI_SOURCE, status.MPI_TAG, Some(bytes_in(status)));
            let matched = self.comm.envelope(source, tag);
            let size = Payload { bytes, hash: None };
            scope.complete(identity, Outcome::Found(matched, size));
            if let Some(message) = self.message.filter(|_| claims) {
                scope.call.started[0] = Operation::Receive(posted);
                // A replay may have announced it as a probe.
                scope.announce();
                scope.state.control.count_receipt(matched);
                let data = (scope.state.datatypes).data(std::ptr::null_mut(), 0, byte());
                let work = Work::Claimed(Transfer {
                    data,
                    peer: source,
                    tag,
                    comm: self.comm.clone(),
                });
                let key = scope.add_request(Request::new(request_null(), work, identity));
                (scope.state.requests.claimed).insert((*message).0 as usize, key);
            }
            SUCCESS
        }
    }

    /// Probes as the policy answers. `None` if it finds nothing, else the error code.
    unsafe fn steer(&self, scope: &mut Scope, status: *mut MPI_Status) -> Option<c_int> {
        let posted = self.comm.envelope(self.source, self.tag);
        let is_poll = self.flag.is_some();
        let forced_source = match scope.state.policy.probe(&scope.step, posted) {
            Answer::Empty => {
                force_empty_poll(scope);
                return None;
            }
            Answer::Force(peer) => self.comm.rank_of(peer),
            Answer::Free => None,
        };
        scope.announce();
        // SAFETY: the user's own arguments, and a source that they allow.
        let attempt = |source| unsafe { self.attempt(source, status) };
        let wait = |scope: &mut Scope, source, forced| {
            let (effective, mut result) = (self.comm.envelope(source, self.tag), None);
            let waiting = || Waiting::Probe {
                posted,
                effective,
                forced,
                is_poll,
            };
            spin(scope, waiting, |_| {
                result = attempt(source);
                result.is_some()
            });
            result
        };
        if let Some(source) = forced_source {
            scope.count_forced();
            if let Some(code) = wait(scope, source, true) {
                return Some(code);
            }
        }
        if !is_poll {
            return wait(scope, self.source, false);
        }
        if !scope.state.control.polled.contains(&posted) {
            scope.state.control.polled.push(posted);
        }
        obey_watcher(scope);
        attempt(self.source)
    }

    /// Looks once for a message from `source`. `None` if there is none, else the error code.
    unsafe fn attempt(&self, source: c_int, status: *mut MPI_Status) -> Option<c_int> {
        let (tag, comm, mut found) = (self.tag, self.comm.handle, 0);
        // SAFETY: the user's own arguments.
        let code = unsafe {
            match self.message {
                Some(message) => real::improbe(source, tag, comm, &mut found, message, status),
                None => real::iprobe(source, tag, comm, &mut found, status),
            }
        };
        (found != 0 || code != SUCCESS).then_some(code)
    }
}

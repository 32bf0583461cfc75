//! Sends and receives, whichever function they come from.
//!
//! The unsafe functions here ask that their arguments are what the standard demands of the user.

use std::ffi::c_int;
use std::rc::Rc;

use provscope_trace::calls::{Envelope, Function, Operation, Outcome, Payload};

use super::communicators::Comm;
use super::data::Data;
use crate::sys::handles::*;
use crate::sys::real;

/// A send or a receive, as the user gave it.
#[derive(Clone)]
pub struct Transfer {
    pub data: Data,
    pub peer: c_int,
    pub tag: c_int,
    pub comm: Rc<Comm>,
}

impl Transfer {
    #[inline]
    pub fn envelope(&self) -> Envelope {
        self.comm.envelope(self.peer, self.tag)
    }

    /// The most bytes that it moves. With `MPI_PROC_NULL` the buffer must not be touched.
    #[inline]
    pub fn capacity(&self) -> u64 {
        match self.peer {
            PROC_NULL => 0,
            _ => self.data.bytes(),
        }
    }

    #[inline]
    pub unsafe fn sent(&self) -> Operation {
        // SAFETY: the data of a send is readable.
        let payload = unsafe {
            self.data
                .payload_with_values(self.capacity(), self.comm.for_errors())
        };
        Operation::Send(self.envelope(), payload)
    }

    /// The outcome of a receive that has just completed.
    #[inline]
    pub unsafe fn received(&self, status: &MPI_Status, code: c_int) -> Outcome {
        let matched = self.matched(status);
        match error_class(code) {
            // SAFETY: MPI has just written the status and these bytes.
            SUCCESS => unsafe {
                let bytes = bytes_in(status).min(self.capacity());
                Outcome::Received(matched, self.data.payload(bytes, self.comm.for_errors()))
            },
            ERR_TRUNCATE => Outcome::Received(matched, Payload::default()),
            _ => Outcome::Failed,
        }
    }

    #[inline]
    pub fn matched(&self, status: &MPI_Status) -> Envelope {
        match self.peer {
            PROC_NULL => self.comm.envelope(PROC_NULL, ANY_TAG),
            _ => self.comm.envelope(status.MPI_SOURCE, status.MPI_TAG),
        }
    }

    /// Posts the non-blocking form of `function`, with `peer` in place of the user's.
    pub unsafe fn post(&self, function: Function, peer: c_int, request: &mut MPI_Request) -> c_int {
        let data = (self.data.buffer, self.data.count, self.data.datatype.handle);
        // SAFETY: the user's own arguments.
        unsafe { real::post(function, data, (peer, self.tag, self.comm.handle), request) }
    }
}

//! Sends and receives, whichever function they come from.
//!
//! The unsafe functions here ask that their arguments are what the standard demands of the user.

use std::ffi::c_int;
use std::rc::Rc;

use provscope_trace::calls::{Envelope, Function, Operation, Outcome, Payload};

use super::communicators::Comm;
use super::data::Data;
use super::requests::{Key, Request, Work, handle_of};
use crate::steer::mpi::scope::{Identity, Scope};
use crate::sys::errors;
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

    /// The most that it moves. MPI does not touch the data of a transfer with nobody, nor must we.
    #[inline]
    fn capacity(&self) -> u64 {
        match self.peer {
            PROC_NULL => 0,
            _ => self.data.bytes(),
        }
    }

    #[inline]
    pub unsafe fn sent(&self) -> Operation {
        // SAFETY: the data of a send is readable.
        let payload = unsafe { self.data.payload(self.capacity(), self.comm.for_errors()) };
        Operation::Send(self.envelope(), payload)
    }

    /// The outcome of a receive that has just completed.
    #[inline]
    pub unsafe fn received(&self, status: &MPI_Status, code: c_int) -> Outcome {
        let matched = self.matched(status);
        match error_class(code) {
            SUCCESS => {
                let bytes = bytes_in(status).min(self.capacity());
                // SAFETY: MPI has just written these bytes.
                Outcome::Received(matched, unsafe {
                    self.data.payload(bytes, self.comm.for_errors())
                })
            }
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

    /// Posts the non-blocking form of `function`, with `peer` for the user's.
    pub unsafe fn post(&self, function: Function, peer: c_int, request: &mut MPI_Request) -> c_int {
        let data = (self.data.buffer, self.data.count, self.data.datatype.handle);
        // SAFETY: the user's own arguments.
        unsafe { real::post(function, data, (peer, self.tag, self.comm.handle), request) }
    }
}

impl Scope {
    #[inline]
    pub unsafe fn transfer(
        &mut self,
        (buffer, count, datatype): (Buffer, impl Integer, MPI_Datatype),
        (peer, tag, comm): (c_int, c_int, MPI_Comm),
    ) -> Transfer {
        // SAFETY: the user's own handles.
        let (data, comm) = unsafe { (self.data(buffer, count, datatype), self.comm(comm)) };
        Transfer {
            data,
            peer,
            tag,
            comm,
        }
    }

    /// Starts a send by calling `post`, which gives the real request.
    #[inline]
    pub unsafe fn post_send(
        &mut self,
        send: Transfer,
        post: impl FnOnce(&Transfer, &mut MPI_Request) -> c_int,
    ) -> Result<Key, c_int> {
        // SAFETY: the data of a send is readable.
        let identity = self.start(unsafe { send.sent() });
        let mut real = request_null();
        let code = post(&send, &mut real);
        self.unless_failed(identity, code)?;
        self.state.count_send(&send);
        Ok(self.add_request(Request::new(real, Work::Send(send), identity)))
    }

    /// Starts a receive, from the source that a replay forces.
    #[inline]
    pub unsafe fn post_receive(&mut self, receive: Transfer) -> Result<Key, c_int> {
        // SAFETY: the user's own arguments, with a source that they allow.
        self.post_receive_by(receive, |receive, source, real| unsafe {
            receive.post(Function::Recv, source, real)
        })
    }

    /// The same by calling `post` with that source, which gives the real request.
    #[inline]
    pub fn post_receive_by(
        &mut self,
        receive: Transfer,
        post: impl FnOnce(&Transfer, c_int, &mut MPI_Request) -> c_int,
    ) -> Result<Key, c_int> {
        let steering = self.steer_receive(&receive);
        let identity = self.start(Operation::Receive(receive.envelope()));
        let mut real = request_null();
        if let Some(source) = steering.source(&receive) {
            self.unless_failed(identity, post(&receive, source, &mut real))?;
        }
        let request = Request::new(real, Work::Receive(receive), identity);
        Ok(self.add_request(Request {
            steering,
            ..request
        }))
    }

    #[inline]
    pub fn unless_failed(&mut self, identity: Identity, code: c_int) -> Result<(), c_int> {
        if code != SUCCESS {
            self.complete(identity, Outcome::Failed);
            return Err(code);
        }
        Ok(())
    }

    /// Sends a copy of the data, as a standard send may, so that the send is over at once.
    pub unsafe fn send_copy(&mut self, send: Transfer) -> Result<(), c_int> {
        let (mut copy, mut real) = (Vec::<u8>::new(), request_null());
        // SAFETY: the data of a send is readable, and the copy lives as long as its request.
        unsafe {
            let identity = self.start(send.sent());
            let comm = send.comm.handle;
            let packed = send
                .data
                .read(send.capacity(), comm, &mut |piece| copy.extend(piece));
            let data = (copy.as_mut_ptr().cast(), copy.len() as i64, byte());
            let code = match packed {
                Some(()) => {
                    real::post(Function::Send, data, (send.peer, send.tag, comm), &mut real)
                }
                None => errors::reported_on(comm, || mpi_sys::MPI_ERR_TYPE as c_int),
            };
            self.unless_failed(identity, code)?;
            self.state.count_send(&send);
            self.state.copies.add(real, copy);
            self.complete(identity, Outcome::Done);
        }
        Ok(())
    }

    /// Starts a persistent request.
    pub unsafe fn restart(&mut self, handle: *mut MPI_Request) -> c_int {
        // SAFETY: the user's own request, whose data is as valid as when it was made.
        unsafe {
            let key = super::requests::key_of(*handle);
            let inactive = self.state.requests.get(key).filter(|found| !found.active);
            let (mut persistent, transfer, sends) = match inactive.map(|r| (r.persistent, &r.work))
            {
                Some((Some(real), Work::Send(transfer))) => (real, transfer.clone(), true),
                Some((Some(real), Work::Receive(transfer))) => (real, transfer.clone(), false),
                _ => return real::start(handle),
            };
            let (steering, operation) = match sends {
                true => (Default::default(), transfer.sent()),
                false => (
                    self.steer_receive(&transfer),
                    Operation::Receive(transfer.envelope()),
                ),
            };
            let identity = self.start(operation);
            let mut real = request_null();
            let code = match steering.source(&transfer) {
                None => SUCCESS,
                Some(source) if source != transfer.peer => {
                    transfer.post(Function::Recv, source, &mut real)
                }
                Some(_) => {
                    let code = real::start(&mut persistent);
                    real = persistent;
                    code
                }
            };
            if self.unless_failed(identity, code).is_ok() {
                if sends {
                    self.state.count_send(&transfer);
                }
                let work = if sends {
                    Work::Send(transfer)
                } else {
                    Work::Receive(transfer)
                };
                let (persistent, fresh) = (Some(persistent), Request::new(real, work, identity));
                self.state.requests[key] = Request {
                    persistent,
                    steering,
                    ..fresh
                };
                self.adopt(key);
            }
            code
        }
    }
}

/// Gives the user the stand-in for a request that was posted, and gives the error code.
#[inline]
pub unsafe fn hand_out(posted: Result<Key, c_int>, request: *mut MPI_Request) -> c_int {
    // SAFETY: the user's own output argument.
    let handed = posted.map(|key| unsafe { *request = handle_of(key) });
    handed.err().unwrap_or(SUCCESS)
}

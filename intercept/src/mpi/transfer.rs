//! Sends and receives, whichever function they come from.
//!
//! The unsafe functions here ask that their arguments are what the standard demands of the user.

use std::ffi::c_int;
use std::rc::Rc;

use provscope_trace::calls::{Envelope, Function, Operation, Outcome, Payload};

use super::communicators::Comm;
use super::data::Data;
use super::errors;
use super::handles::*;
use super::real;
use super::requests::{Key, Request, Work, handle_of};
use super::scope::{Identity, Scope};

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

    /// Whether the data is valid is MPI's to say, so a send to nobody is not read.
    #[inline]
    pub unsafe fn sent(&self) -> Operation {
        let bytes = if self.peer == PROC_NULL {
            0
        } else {
            self.data.bytes()
        };
        // SAFETY: the data of a send is readable.
        let payload = unsafe { self.data.payload(bytes, self.comm.for_errors()) };
        Operation::Send(self.envelope(), payload)
    }

    /// The outcome of a receive that has just completed.
    #[inline]
    pub unsafe fn received(&self, status: &MPI_Status, code: c_int) -> Outcome {
        let matched = self.matched(status);
        match error_class(code) {
            SUCCESS => {
                let bytes = if self.peer == PROC_NULL {
                    0
                } else {
                    bytes_in(status)
                };
                let bytes = bytes.min(self.data.bytes());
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
        let steering = self.steer_receive(&receive);
        let identity = self.start(Operation::Receive(receive.envelope()));
        let mut real = request_null();
        if let Some(source) = steering.source(&receive) {
            // SAFETY: the user's own arguments, with a source that they allow.
            self.unless_failed(identity, unsafe {
                receive.post(Function::Recv, source, &mut real)
            })?;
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

    /// A blocking send, receive, or both. `real` makes the call, with a status.
    #[inline]
    pub unsafe fn exchange(
        &mut self,
        send: Option<Transfer>,
        receive: Option<Transfer>,
        status: *mut MPI_Status,
        real: impl FnOnce(*mut MPI_Status) -> c_int,
    ) -> c_int {
        let mut spare = blank();
        let status = status_or(status, &mut spare);
        // SAFETY: the user's own arguments, and a status that is not ignored.
        unsafe {
            if self.state.is_steered()
                && (receive.is_some() || !self.state.requests.is_empty())
                && !send
                    .as_ref()
                    .is_some_and(|send| self.is_too_large_to_copy(send))
            {
                let mut copy = status.read_unaligned();
                let result = self.exchange_in_parts(send, receive, &mut copy);
                status.write_unaligned(copy);
                return result.unwrap_or_else(|code| code);
            }
            let sending = send.as_ref().map(|send| self.start(send.sent()));
            let posted = |receive: &Transfer| self.start(Operation::Receive(receive.envelope()));
            let receiving = receive.as_ref().map(posted);
            let code = match send.as_ref().filter(|_| self.state.is_steered()) {
                Some(send) => self.block_in_send(send, || real(status)),
                None => self.block(|| real(status)),
            };
            if let Some(identity) = sending {
                let sent = matches!(error_class(code), SUCCESS | ERR_TRUNCATE);
                self.complete(identity, if sent { Outcome::Done } else { Outcome::Failed });
            }
            if let (Some(identity), Some(receive)) = (receiving, &receive) {
                let outcome = receive.received(&status.read_unaligned(), code);
                if let Outcome::Received(matched, _) = outcome {
                    self.state.count_receipt(matched);
                }
                self.complete(identity, outcome);
            }
            code
        }
    }

    /// Packing, and sending without large counts, both end at 2 GiB.
    fn is_too_large_to_copy(&self, send: &Transfer) -> bool {
        self.call.function == Function::SendrecvReplace && send.data.bytes() > c_int::MAX as u64
    }

    /// The same from non-blocking calls, so that a replay can release a receive meanwhile.
    unsafe fn exchange_in_parts(
        &mut self,
        send: Option<Transfer>,
        receive: Option<Transfer>,
        status: &mut MPI_Status,
    ) -> Result<c_int, c_int> {
        let mut keys = smallvec::SmallVec::<[Key; 2]>::new();
        let comm = send
            .as_ref()
            .or(receive.as_ref())
            .map_or(world(), |part| part.comm.handle);
        // SAFETY: the user's own arguments, and requests that were posted here.
        unsafe {
            match (send, self.call.function) {
                (None, _) => {}
                (Some(send), Function::SendrecvReplace) => self.send_copy(send)?,
                (Some(send), function) => {
                    let mode = if receive.is_some() {
                        Function::Send
                    } else {
                        function
                    };
                    keys.push(self.post_send(send, |send, real| send.post(mode, send.peer, real))?);
                }
            }
            let null_source = receive.as_ref().is_some_and(|from| from.peer == PROC_NULL);
            keys.extend(
                receive
                    .map(|receive| self.post_receive(receive))
                    .transpose()?,
            );
            self.announce();
            self.await_all(&keys);
            let mut failure = SUCCESS;
            for key in keys {
                let mut real = self.state.requests[key].real;
                let code = errors::reported_on(comm, || real::wait(&mut real, status));
                self.report(key, status, code);
                self.retire(key, real);
                failure = failure.max(code);
            }
            if null_source {
                // MPICH's Irecv does not report this as its Recv does.
                (status.MPI_SOURCE, status.MPI_TAG) = (PROC_NULL, ANY_TAG);
            }
            Ok(failure)
        }
    }

    /// Sends a copy of the data, as a standard send may, so that the send is over at once.
    pub unsafe fn send_copy(&mut self, send: Transfer) -> Result<(), c_int> {
        let (mut copy, mut real) = (Vec::<u8>::new(), request_null());
        // SAFETY: the data of a send is readable, and the copy lives as long as its request.
        unsafe {
            let identity = self.start(send.sent());
            let comm = send.comm.handle;
            let bytes = if send.peer == PROC_NULL {
                0
            } else {
                send.data.bytes()
            };
            let packed = send.data.read(bytes, comm, &mut |piece| copy.extend(piece));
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

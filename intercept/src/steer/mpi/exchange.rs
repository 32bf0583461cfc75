//! Blocking sends and receives, alone or as a pair.
//!
//! The unsafe functions here ask that their arguments are what the standard demands of the user.

use std::ffi::c_int;

use provscope_trace::calls::{Function, Operation, Outcome};
use smallvec::SmallVec;

use super::scope::{Identity, Scope};
use crate::record::requests::Key;
use crate::record::transfer::Transfer;
use crate::sys::handles::*;
use crate::sys::{errors, real};

/// The send and the receive of one call.
#[derive(Clone, Copy)]
pub struct Exchange<'a> {
    pub send: Option<&'a Transfer>,
    pub receive: Option<&'a Transfer>,
}

impl Scope {
    /// `real` makes the call, with a status.
    #[inline]
    pub unsafe fn exchange(
        &mut self,
        exchange: Exchange,
        status: *mut MPI_Status,
        real: impl FnOnce(*mut MPI_Status) -> c_int,
    ) -> c_int {
        let mut spare = blank();
        let status = status_or(status, &mut spare);
        // SAFETY: the user's own arguments, and a status that is not ignored.
        unsafe {
            if self.takes_parts(exchange) {
                return match self.post_parts(exchange) {
                    Ok(keys) => self.complete_parts(exchange, &keys, status),
                    Err(code) => code,
                };
            }
            let identities = self.start_exchange(exchange);
            self.announce();
            let code = self.state.block_in_exchange(exchange.send, || real(status));
            self.complete_exchange(exchange, identities, status, code)
        }
    }

    #[inline]
    pub unsafe fn start_exchange(&mut self, exchange: Exchange) -> [Option<Identity>; 2] {
        // SAFETY: the data of a send is readable.
        let sending = (exchange.send).map(|send| self.start(unsafe { send.sent() }));
        let posted = |receive: &Transfer| self.start(Operation::Receive(receive.envelope()));
        [sending, exchange.receive.map(posted)]
    }

    /// Passes `code` on.
    #[inline]
    pub unsafe fn complete_exchange(
        &mut self,
        exchange: Exchange,
        [sending, receiving]: [Option<Identity>; 2],
        status: *mut MPI_Status,
        code: c_int,
    ) -> c_int {
        if let Some(identity) = sending {
            let sent = matches!(error_class(code), SUCCESS | ERR_TRUNCATE);
            self.complete(identity, if sent { Outcome::Done } else { Outcome::Failed });
        }
        if let (Some(identity), Some(receive)) = (receiving, exchange.receive) {
            // SAFETY: the receive has just completed, with this status.
            let outcome = unsafe { receive.received(&status.read_unaligned(), code) };
            if let Outcome::Received(matched, _) = outcome {
                self.state.count_receipt(matched);
            }
            self.complete(identity, outcome);
        }
        code
    }

    /// Whether it is made of non-blocking calls, so that a replay can release a receive meanwhile.
    #[inline]
    fn takes_parts(&self, exchange: Exchange) -> bool {
        // Packing, and sending without large counts, both end at 2 GiB.
        let too_large_to_copy = |send: &Transfer| {
            self.call.function == Function::SendrecvReplace && send.data.bytes() > c_int::MAX as u64
        };
        self.state.is_steered()
            && (exchange.receive.is_some() || !self.state.requests.is_empty())
            && !exchange.send.is_some_and(too_large_to_copy)
    }

    unsafe fn post_parts(&mut self, exchange: Exchange) -> Result<SmallVec<[Key; 2]>, c_int> {
        let mut keys = SmallVec::new();
        // SAFETY: the user's own arguments.
        unsafe {
            match (exchange.send.cloned(), self.call.function) {
                (None, _) => {}
                (Some(send), Function::SendrecvReplace) => self.send_copy(send)?,
                (Some(send), function) => {
                    let mode = exchange.receive.map_or(function, |_| Function::Send);
                    keys.push(self.post_send(send, |send, real| send.post(mode, send.peer, real))?);
                }
            }
            if let Some(receive) = exchange.receive {
                keys.push(self.post_receive(receive.clone())?);
            }
        }
        Ok(keys)
    }

    /// Finishes a lone send or receive that has been posted as `posted`.
    pub unsafe fn adopt_exchange(
        &mut self,
        exchange: Exchange,
        posted: MPI_Request,
        status: *mut MPI_Status,
    ) -> c_int {
        let post = |real: &mut MPI_Request| {
            *real = posted;
            SUCCESS
        };
        // SAFETY: the user's own arguments, and a status that is not ignored.
        unsafe {
            let sending =
                (exchange.send.cloned()).map(|send| self.post_send(send, |_, real| post(real)));
            let receiving = (exchange.receive.cloned())
                .map(|receive| self.post_receive_by(receive, |_, _, real| post(real)));
            match sending.or(receiving).transpose() {
                Ok(key) => self.complete_parts(exchange, key.as_slice(), status),
                Err(code) => code,
            }
        }
    }

    /// `keys` are the requests that were posted for it, and `status` is not ignored.
    unsafe fn complete_parts(
        &mut self,
        Exchange { send, receive }: Exchange,
        keys: &[Key],
        status: *mut MPI_Status,
    ) -> c_int {
        let comm = send.or(receive).map_or(world(), |part| part.comm.handle);
        self.announce();
        if self.state.is_steered() {
            self.await_all(keys);
        }
        // SAFETY: by the contract.
        unsafe {
            let (mut copy, mut failure) = (status.read_unaligned(), SUCCESS);
            for &key in keys {
                let mut real = self.state.requests[key].real;
                let mut wait = || errors::reported_on(comm, || real::wait(&mut real, &mut copy));
                let code = match self.state.is_steered() {
                    true => wait(),
                    false => self.state.unlocked(wait),
                };
                self.report(key, &copy, code);
                self.retire(key, real);
                failure = failure.max(code);
            }
            if receive.is_some_and(|from| from.peer == PROC_NULL) {
                // MPICH's Irecv does not report this as its Recv does.
                (copy.MPI_SOURCE, copy.MPI_TAG) = (PROC_NULL, ANY_TAG);
            }
            status.write_unaligned(copy);
            failure
        }
    }
}

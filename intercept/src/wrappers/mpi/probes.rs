//! Probes, and the receives of messages that a matching probe has claimed.

use std::ffi::c_int;
use std::rc::Rc;

use provscope_trace::calls::{Operation, Outcome, Payload};

use crate::record::communicators::Comm;
use crate::record::data::Data;
use crate::record::requests::{Key, Request, Work, handle_of};
use crate::record::transfer::Transfer;
use crate::steer::mpi::scope::Scope;
use crate::sys::handles::*;
use crate::sys::real;

recorded!(Probe "Probe", (source: c_int, tag: c_int, comm: MPI_Comm, status: *mut MPI_Status),
|scope, _, next| {
    let probe = Probe { source, tag, comm: scope.comm(comm), flag: None, message: None };
    probe.run(scope, status, |status| next(source, tag, comm, status))
});

recorded!(Iprobe "Iprobe",
(source: c_int, tag: c_int, comm: MPI_Comm, flag: *mut c_int, status: *mut MPI_Status),
|scope, _, next| {
    let probe = Probe { source, tag, comm: scope.comm(comm), flag: Some(flag), message: None };
    probe.run(scope, status, |status| next(source, tag, comm, flag, status))
});

recorded!(Mprobe "Mprobe",
(source: c_int, tag: c_int, comm: MPI_Comm, message: *mut MPI_Message, status: *mut MPI_Status),
|scope, _, next| {
    let probe = Probe { source, tag, comm: scope.comm(comm), flag: None, message: Some(message) };
    probe.run(scope, status, |status| next(source, tag, comm, message, status))
});

recorded!(Improbe "Improbe",
(source: c_int, tag: c_int, comm: MPI_Comm, flag: *mut c_int, message: *mut MPI_Message, status: *mut MPI_Status),
|scope, _, next| {
    let probe = Probe { source, tag, comm: scope.comm(comm), flag: Some(flag), message: Some(message) };
    probe.run(scope, status, |status| next(source, tag, comm, flag, message, status))
});

macro_rules! table {
    ($suffix:literal) => {
        recorded!(Mrecv concat!("Mrecv", $suffix),
        (buffer: Buffer, count: Count, datatype: MPI_Datatype, message: *mut MPI_Message, status: *mut MPI_Status),
        |scope, real, next| {
            let data = scope.data(buffer, count, datatype);
            match take_claim(scope, message, data) {
                None => real(),
                Some(key) => {
                    let mut spare = blank();
                    let status = status_or(status, &mut spare);
                    let code = scope.block(|| next(buffer, count, datatype, message, status));
                    scope.report(key, &status.read_unaligned(), code);
                    scope.retire(key, request_null());
                    code
                }
            }
        });

        recorded!(Imrecv concat!("Imrecv", $suffix),
        (buffer: Buffer, count: Count, datatype: MPI_Datatype, message: *mut MPI_Message, request: *mut MPI_Request),
        |scope, real| {
            let data = scope.data(buffer, count, datatype);
            let (claim, code) = (take_claim(scope, message, data), real());
            if let (Some(key), SUCCESS) = (claim, code) {
                scope.state.requests[key].real = request.replace(handle_of(key));
            }
            code
        });
    };
}

in_both_widths!(table);

/// The request for a claimed message, now with the place where it goes.
unsafe fn take_claim(scope: &mut Scope, message: *mut MPI_Message, data: Data) -> Option<Key> {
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
    message: Option<*mut MPI_Message>,
}

impl Probe {
    /// Looks once, for a message from `source`. `None` if there is none, else the error code.
    ///
    /// # Safety
    /// The probe's arguments are what the standard demands.
    pub unsafe fn attempt(&self, source: c_int, status: *mut MPI_Status) -> Option<c_int> {
        let (tag, comm, mut found) = (self.tag, self.comm.handle, 0);
        // SAFETY: by the contract.
        let code = unsafe {
            match self.message {
                Some(message) => real::improbe(source, tag, comm, &mut found, message, status),
                None => real::iprobe(source, tag, comm, &mut found, status),
            }
        };
        (found != 0 || code != SUCCESS).then_some(code)
    }

    #[inline]
    unsafe fn run(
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
                _ if scope.state.is_steered() => scope.steer_probe(self, status),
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
            let bytes = Some(bytes_in(status));
            let matched = self.comm.envelope(status.MPI_SOURCE, status.MPI_TAG);
            scope.complete(
                identity,
                Outcome::Found(matched, Payload { bytes, hash: None }),
            );
            if let Some(message) = self.message.filter(|_| claims) {
                scope.call.started[0] = Operation::Receive(posted);
                // A replay may have announced it as a probe.
                scope.announce();
                let claimed = Transfer {
                    data: scope.data(std::ptr::null_mut(), 0, byte()),
                    peer: status.MPI_SOURCE,
                    tag: status.MPI_TAG,
                    comm: self.comm.clone(),
                };
                scope.state.count_receipt(matched);
                let key = scope.add_request(Request::new(
                    request_null(),
                    Work::Claimed(claimed),
                    identity,
                ));
                (scope.state.requests.claimed).insert((*message).0 as usize, key);
            }
            SUCCESS
        }
    }
}

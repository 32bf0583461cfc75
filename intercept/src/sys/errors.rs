//! Keeps the calls that we make in place of the user's from reaching the wrong error handler:
//! MPICH reports a failed request to the world's, whatever its communicator.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mpi_sys as sys;

use super::handles::*;
use super::{job, real};

/// Until the program sets an error handler, every error is fatal wherever it is reported.
static HANDLER_SET: AtomicBool = AtomicBool::new(false);

pub fn note_handler() {
    HANDLER_SET.store(true, Relaxed);
}

#[inline]
pub fn all_fatal() -> bool {
    !HANDLER_SET.load(Relaxed)
}

/// Makes a call whose error is only returned, and not given to the handler of the live `comm`.
#[inline]
pub fn withheld(comm: MPI_Comm, call: impl FnOnce() -> c_int) -> c_int {
    if all_fatal() {
        return call();
    }
    // SAFETY: the communicator is live, and gets its own handler back.
    unsafe {
        let mut handler = output(|handler| sys::PMPI_Comm_get_errhandler(comm, handler));
        real::set_errhandler(comm, sys::RSMPI_ERRORS_RETURN);
        let code = call();
        real::set_errhandler(comm, handler);
        sys::PMPI_Errhandler_free(&mut handler);
        code
    }
}

/// Makes a call whose error goes to the handler of the live `comm`, and to no other.
#[inline(always)]
pub fn reported_on(comm: MPI_Comm, call: impl FnOnce() -> c_int) -> c_int {
    let code = match all_fatal() {
        true => call(),
        false => withheld(job::for_request_errors(), || withheld(comm, call)),
    };
    if code != SUCCESS {
        // SAFETY: the communicator is live.
        unsafe { sys::PMPI_Comm_call_errhandler(comm, code) };
    }
    code
}

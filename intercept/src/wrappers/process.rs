//! What happens when the process loads this library, forks and exits.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;

use provscope_trace::manifest::env;

use crate::record::schedule;
use crate::{blocks, session};

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

/// A handler that is registered this early runs after all exit handlers and destructors, which are
/// traced too and may still call MPI.
extern "C" fn at_load() {
    if std::env::var_os(env::RECORD).is_some() {
        // SAFETY: both handlers are plain functions that live as long as the process.
        unsafe {
            on_exit(at_exit, std::ptr::null_mut());
            libc::pthread_atfork(None, Some(in_parent), Some(in_child));
        }
    }
}

/// MPI may fork a helper of its own, which runs none of the program's code.
extern "C" fn in_parent() {
    if let Some(session) = session::get().filter(|_| blocks::traced() && !session::inside_mpi()) {
        session.forks.fetch_add(1, Relaxed);
    }
}

extern "C" fn in_child() {
    session::forget();
    blocks::leave_streams();
}

/// An exit from inside MPI is a fatal error or a signal handler's, and our locks may be held. The
/// logs are then left open, and read as those of a killed process.
extern "C" fn at_exit(status: c_int, _: *mut c_void) {
    if let Some(session) = session::get().filter(|_| !session::inside_mpi()) {
        blocks::close_streams();
        schedule::close_logs(session);
        session.finish(status);
    }
}

//! What happens at `exit` and `fork`.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;

use provscope_trace::manifest::env;
use provscope_trace::rank::End;

use super::{FORKED, inside_mpi, lock};

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

/// A handler that is registered this early runs after all destructors, which may still call MPI.
extern "C" fn at_load() {
    if std::env::var_os(env::RECORD).is_some() {
        // SAFETY: both handlers are plain functions that live as long as the process.
        unsafe {
            on_exit(at_exit, std::ptr::null_mut());
            libc::pthread_atfork(None, None, Some(in_child));
        }
    }
}

extern "C" fn in_child() {
    FORKED.store(true, Relaxed);
}

extern "C" fn at_exit(status: c_int, _: *mut c_void) {
    // An exit from inside MPI is a fatal error or a signal handler's, and our locks may be held.
    let Some(session) = super::get().filter(|_| !inside_mpi()) else {
        return;
    };
    crate::openmp::finish();
    let log = lock(&session.log).take();
    match log {
        Some(log) if !session.stopped() => _ = session.check(log.close(session.directory.path())),
        mut log => session.disown(&mut log),
    }
    session.update(|info| info.end = End::Exited(status & 0xFF));
    session.check(session.directory.discard_if_unranked());
}

//! What happens when the process loads this library, forks and exits.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;

use provscope_trace::identity::base_name;

use crate::record::{endings, notes, schedule};
use crate::session::Settings;
use crate::steer::readings;
use crate::sys::loader::{each_loaded, is_mpi};
use crate::sys::next::next;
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
    if let Some(settings) = Settings::from_environment() {
        // SAFETY: both handlers are plain functions that live as long as the process.
        unsafe {
            on_exit(at_exit, std::ptr::null_mut());
            libc::pthread_atfork(None, Some(in_parent), Some(in_child));
        }
        notes::children::excuse_all_so_far();
        start_notes(&settings);
    }
}

/// A program prints, reads and sets its timers before `MPI_Init` too.
fn start_notes(settings: &Settings) {
    let mut links_mpi = false;
    each_loaded(&mut |it| {
        let is_ours = it.file_name().starts_with(b"libprovscope") || is_mpi(it.path());
        links_mpi |= !is_ours && it.needs_mpi();
    });
    notes::NO_DATA.store(settings.no_data, Relaxed);
    if !links_mpi && settings.launched_as.is_none() {
        return;
    }
    if let Some(original) = settings.original.as_ref().filter(|_| !settings.live_clock)
        && let Some((rank, _)) = settings.launched_as
    {
        // An interpreter links no MPI, but then it has the original's name.
        let command = std::fs::read("/proc/self/cmdline").unwrap_or_default();
        let command = String::from_utf8_lossy(&command);
        let own = command.split('\0').next().map(base_name);
        readings::follow(original, rank, |name| links_mpi || own == Some(name));
    }
    // OpenMP's runtimes read it in ways of their own.
    let threads = std::env::var_os("OMP_NUM_THREADS");
    notes::inputs::variable(
        b"OMP_NUM_THREADS",
        threads.as_ref().map(|it| it.as_encoded_bytes()),
    );
    notes::start();
}

/// MPI may fork a helper of its own, which runs none of the program's code.
extern "C" fn in_parent() {
    notes::children::HAS_FORKED.fetch_or(!session::inside_mpi(), Relaxed);
    if let Some(session) = session::get().filter(|_| blocks::traced() && !session::inside_mpi()) {
        session.forks.fetch_add(1, Relaxed);
    }
}

extern "C" fn in_child() {
    notes::IS_ON.store(false, Relaxed);
    if session::get().is_some() {
        endings::signals::stop_watching();
    }
    session::forget();
    blocks::leave_streams();
}

/// An exit from inside MPI or a note is a fatal error or a signal handler's, and our locks may be held. The
/// logs are then left open, and read as those of a killed process.
extern "C" fn at_exit(status: c_int, _: *mut c_void) {
    if session::get().is_some_and(|session| status != 0 || !session.has_finalized()) {
        endings::note_exit(status);
    }
    if let Some(session) = session::get().filter(|_| !session::inside_mpi() && !notes::is_busy()) {
        blocks::close_streams();
        schedule::close_logs(session);
        notes::finish(session);
        session.finish(status);
    }
}

/// Open MPI ends a process so, and so do many handlers of faults.
#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    endings::note_exit(status);
    // SAFETY: that is its type.
    unsafe { next!("_exit", extern "C" fn(c_int) -> !)(status) }
}

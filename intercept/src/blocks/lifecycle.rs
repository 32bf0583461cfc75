//! Streams begin with a thread's first token, and end with the thread or the process.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use provscope_trace::manifest::env;
use provscope_trace::strands::marker::MAX_STREAMS;

use super::stream::Stream;
use super::thread;
use crate::session::{self, lock};

/// POSIX runs the destructors of thread-specific data for at least this many rounds.
const DESTRUCTOR_ROUNDS: usize = 4;

static OPEN: Mutex<Vec<Arc<Stream>>> = Mutex::new(Vec::new());
static NEXT_NUMBER: AtomicU32 = AtomicU32::new(1);
static THREAD_END: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
    let mut key = 0;
    // SAFETY: the call fills `key`, and the destructor lives as long as the process.
    let failure = unsafe { libc::pthread_key_create(&mut key, Some(at_thread_end)) };
    (failure == 0).then_some(key)
});

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Opens the calling thread's stream, if there is a recording.
pub fn open_stream() -> Option<Arc<Stream>> {
    // SAFETY: neither call can fail.
    let is_main = unsafe { libc::gettid() == libc::getpid() };
    let stream = if is_main {
        open(0)
    } else {
        open_further_stream()
    }?;
    await_round(1);
    Some(stream)
}

pub fn open_further_stream() -> Option<Arc<Stream>> {
    open(NEXT_NUMBER.fetch_add(1, Relaxed))
}

fn open(number: u32) -> Option<Arc<Stream>> {
    let session = session::start().filter(|session| !session.stopped())?;
    if number >= MAX_STREAMS {
        session.stop(&format_args!(
            "a process started more than {MAX_STREAMS} threads"
        ));
        return None;
    }
    let stream = Stream::create(session, number).map_err(|error| session.stop(&error));
    let stream = Arc::new(stream.ok()?);
    lock(&OPEN).push(stream.clone());
    Some(stream)
}

fn await_round(round: usize) {
    if let Some(key) = *THREAD_END {
        // SAFETY: the key is ours, and the value is only a number.
        unsafe { libc::pthread_setspecific(key, round as *const c_void) };
    }
}

/// Waits for the last round, since the program's own destructors are traced too.
extern "C" fn at_thread_end(round: *mut c_void) {
    if (round as usize) < DESTRUCTOR_ROUNDS {
        return await_round(round as usize + 1);
    }
    thread::with(|thread| {
        if let Some(stream) = thread.detach() {
            thread.undisturbed(|| {
                stream.close();
                lock(&OPEN).retain(|other| !Arc::ptr_eq(other, &stream));
            });
        }
    });
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

/// A handler that is registered this early runs after all exit handlers and destructors.
extern "C" fn at_load() {
    if std::env::var_os(env::RECORD).is_some() {
        // SAFETY: both handlers are plain functions that live as long as the process.
        unsafe {
            on_exit(at_exit, std::ptr::null_mut());
            libc::pthread_atfork(None, None, Some(in_child));
        }
    }
}

/// After an exit from a signal handler or from inside MPI, the tails stay and tell of a kill.
extern "C" fn at_exit(_: c_int, _: *mut c_void) {
    thread::with(|thread| {
        if session::get().is_some() && !thread.is_muted() && !session::inside_mpi() {
            thread.undisturbed(|| lock(&OPEN).iter().for_each(|stream| stream.close()));
        }
    });
}

/// Frames that are running hold a cursor into the buffer. The list of open streams keeps it mapped.
extern "C" fn in_child() {
    if let Some(stream) = thread::with(thread::Thread::detach) {
        stream.unshare();
    }
}

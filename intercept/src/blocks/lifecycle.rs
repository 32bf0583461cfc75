//! Streams begin with a thread's first token, and end with the thread or the process.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use provscope_trace::strands::marker::MAX_STREAMS;

use super::digests::Digests;
use super::stream::Stream;
use super::thread;
use crate::session;
use crate::sys::process::{lock, on_main_thread};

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

/// Opens the calling thread's stream, if there is a recording.
pub fn open_stream() -> Option<Arc<Stream>> {
    let stream = match on_main_thread() {
        true => open(0)?,
        false => open_further_stream()?,
    };
    await_round(1);
    Some(stream)
}

pub fn open_further_stream() -> Option<Arc<Stream>> {
    open(NEXT_NUMBER.fetch_add(1, Relaxed))
}

fn open(number: u32) -> Option<Arc<Stream>> {
    let session = session::start().filter(|session| !session.stopped())?;
    if number >= MAX_STREAMS {
        let cause = format!("a process started more than {MAX_STREAMS} threads");
        session.stop(&cause);
        return None;
    }
    let stream = Arc::new(Stream::create(session, number)?);
    lock(&OPEN).push(stream.clone());
    Some(stream)
}

fn await_round(round: usize) {
    if let Some(key) = *THREAD_END {
        // SAFETY: the key is ours, and the value is only a number.
        unsafe { libc::pthread_setspecific(key, round as *const c_void) };
    }
}

/// Closes the stream only in the last round, since the program's own destructors are traced too.
extern "C" fn at_thread_end(round: *mut c_void) {
    if (round as usize) < DESTRUCTOR_ROUNDS {
        return await_round(round as usize + 1);
    }
    thread::with(|thread| {
        thread.undisturbed(|| thread.values.release());
        if let Some(stream) = thread.detach() {
            thread.undisturbed(|| {
                stream.close(true);
                lock(&OPEN).retain(|other| !Arc::ptr_eq(other, &stream));
            });
        }
    });
}

/// After an exit from a signal handler the streams stay open, and read as a killed process's.
pub fn close_streams() {
    thread::with(|thread| {
        if thread.is_serial() {
            thread.values.drain(thread, Digests::end_interval);
        }
        if !thread.is_muted() {
            let own = thread.recording().map(|stream| stream.number);
            thread.undisturbed(|| {
                for stream in lock(&OPEN).iter() {
                    stream.close(own == Some(stream.number));
                }
            });
        }
    });
}

/// Detaches a forked child from its parent's stream. Running frames still hold a cursor into the
/// buffer, so the list of open streams keeps it mapped.
pub fn leave_streams() {
    if let Some(stream) = thread::with(thread::Thread::detach) {
        stream.unshare();
    }
}

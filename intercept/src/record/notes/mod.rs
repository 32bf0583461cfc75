//! Notes of what the program does through the C library, and not through MPI.
//!
//! A program prints and reads before `MPI_Init`, when it has no run yet. Those notes wait in
//! memory, and are dropped if the process turns out to be no rank.

pub mod children;
pub mod descriptors;
pub mod inputs;
pub mod output;

use std::cell::Cell;
use std::sync::atomic::{
    AtomicBool,
    Ordering::{Relaxed, SeqCst},
    compiler_fence,
};

use parking_lot::Mutex;
use provscope_trace::calls::FrameId;
use provscope_trace::notes::{Note, What};
use provscope_trace::rank::CHILDREN;

use crate::session::{self, CALLS, Session};
use crate::sys::callers::{self, is_runtime};
use crate::sys::deferred::run_deferred;
use crate::sys::process::SavedErrno;

/// Past this, a note from before the run is lost.
const MAX_WAITING_BYTES: usize = 16 << 20;

/// Whether the process may be a rank of a job that is being recorded.
pub static IS_ON: AtomicBool = AtomicBool::new(false);
pub static NO_DATA: AtomicBool = AtomicBool::new(false);
/// Whether the program printed or read in a way that could not be noted.
pub static HAS_LOST: AtomicBool = AtomicBool::new(false);
static WAITING: Mutex<Vec<u8>> = Mutex::new(Vec::new());

thread_local! {
    /// A signal handler, or the C library, may come back here while a note is being made.
    static IS_BUSY: Cell<bool> = const { Cell::new(false) };
}

pub fn start() {
    callers::find_allocator();
    IS_ON.store(true, Relaxed);
}

/// Whether the code at `caller` acts for the program.
#[inline]
pub fn is_program(caller: usize) -> bool {
    IS_ON.load(Relaxed) && !session::inside_mpi() && !IS_BUSY.get() && !is_runtime(caller)
}

/// Runs `work` if the call is the program's own.
#[inline]
pub fn unless_runtime<T>(caller: usize, work: impl FnOnce() -> T) -> Option<T> {
    is_program(caller).then(|| {
        let _errno = SavedErrno::now();
        IS_BUSY.set(true);
        compiler_fence(SeqCst);
        let result = work();
        compiler_fence(SeqCst);
        IS_BUSY.set(false);
        run_deferred();
        result
    })
}

#[inline]
pub fn wants_data(caller: usize) -> bool {
    !NO_DATA.load(Relaxed) && is_program(caller)
}

/// Runs `work` if the call is the program's own, unless the user asked that the run hold no data.
#[inline]
pub fn by_program(caller: usize, work: impl FnOnce()) {
    if !NO_DATA.load(Relaxed) {
        unless_runtime(caller, work);
    }
}

pub fn add(stack: Option<FrameId>, what: What) {
    let calls = CALLS.load(Relaxed);
    let note = Note { calls, stack, what };
    let mut waiting = WAITING.lock();
    match session::get() {
        Some(session) => {
            write(&mut waiting, session);
            session.note(&note);
        }
        None if waiting.len() > MAX_WAITING_BYTES => HAS_LOST.store(true, Relaxed),
        None => _ = postcard::to_io(&note, &mut *waiting),
    }
}

/// Writes the notes that have waited for the run.
pub fn hand_over(session: &Session) {
    write(&mut WAITING.lock(), session);
}

fn write(waiting: &mut Vec<u8>, session: &Session) {
    let encoded = std::mem::take(waiting);
    let mut rest = &encoded[..];
    while let Ok((note, after)) = postcard::take_from_bytes(rest) {
        session.note(&note);
        rest = after;
    }
}

/// Whether this thread is making a note, or has left one by a fault.
pub fn is_busy() -> bool {
    IS_BUSY.get()
}

/// For a process that is about to close its run.
pub fn finish(session: &Session) {
    if IS_ON.swap(false, Relaxed) && !NO_DATA.load(Relaxed) {
        output::finish();
        if HAS_LOST.load(Relaxed) || callers::is_program_a_runtime() {
            session.uncontrolled("some of what the program printed or read");
        }
        if children::any() {
            session.uncontrolled(CHILDREN);
        }
    }
    hand_over(session);
    inputs::libraries(session);
}

//! Plain threads, named by where they were created.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use provscope_trace::strands::marker::{Begin, Role};

use super::strand::{self, Parentage, Strand};
use crate::blocks::strands;
use crate::session;
use crate::sys::libomp::Pointer;
use crate::sys::process::SavedErrno;

thread_local! {
    static IN_RUNTIME: Cell<bool> = const { Cell::new(false) };
}

/// `pthread_exit` and cancellation unwind through it.
pub type Start = unsafe extern "C-unwind" fn(Pointer) -> Pointer;

/// A `SPAWN` with no strand reads as a lost stream. So it is written only once the thread exists,
/// and its creator goes on only once the thread has begun its strand.
struct Launch {
    start: Start,
    argument: Pointer,
    parentage: Receiver<Option<Parentage>>,
    /// The thread drops this to say that it has begun.
    _begun: SyncSender<()>,
}

/// Runs `work`. `is_runtime` says whether the threads that it creates are libomp's own.
pub fn by_runtime(is_runtime: bool, work: impl FnOnce()) {
    let outer = IN_RUNTIME.replace(is_runtime);
    work();
    IN_RUNTIME.set(outer);
}

/// # Safety
/// `launch` is a boxed [`Launch`] that nobody else uses.
unsafe extern "C-unwind" fn enter(launch: Pointer) -> Pointer {
    // SAFETY: `create` gave up this box, and the rest is the user's own call.
    unsafe {
        let (start, argument) = begin(*Box::from_raw(launch.cast()));
        start(argument)
    }
}

/// The strand lasts as long as the thread, whose destructors still belong to it.
fn begin(launch: Launch) -> (Start, Pointer) {
    let _errno = SavedErrno::now();
    if let Ok(Some(Parentage { root, name, spawn })) = launch.parentage.recv() {
        let begin = spawn.map(|parent| Begin {
            parent,
            role: Role::Thread,
            thread: 0,
        });
        let _never_ended = strands::begin(begin);
        let strand = Box::leak(Box::new(Strand::new(root, None, name, None)));
        // SAFETY: it lives for ever.
        unsafe { strand::make_current(strand) };
    }
    (launch.start, launch.argument)
}

/// `pthread_create`, which `real` makes with a start routine and its argument.
///
/// # Safety
/// `real` calls the routine on the new thread, unless it fails.
pub unsafe fn create(
    start: Start,
    argument: Pointer,
    real: impl FnOnce(Start, Pointer) -> c_int,
) -> c_int {
    let is_users = !IN_RUNTIME.get() && !session::inside_mpi();
    let Some(session) = session::get().filter(|_| is_users) else {
        return real(start, argument);
    };
    let ((tell, parentage), (_begun, has_begun)) = (sync_channel(1), sync_channel(0));
    let launch = Box::into_raw(Box::new(Launch {
        start,
        argument,
        parentage,
        _begun,
    }));
    let failure = real(enter, launch.cast());
    let _errno = SavedErrno::now();
    if failure != 0 {
        // SAFETY: no thread has taken the box.
        drop(unsafe { Box::from_raw(launch) });
    } else if tell.send(strand::fork(session)).is_ok() {
        has_begun.recv().unwrap_or_default();
    }
    failure
}

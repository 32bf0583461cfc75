//! Plain threads, named by where they were created.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::{Arc, OnceLock};

use provscope_trace::strands::marker::{Begin, Role};

use super::strand::{self, Parentage, Strand};
use crate::blocks::strands;
use crate::session;
use crate::sys::loader::is_in;
use crate::sys::openmp::{Pointer, is_libgomp};
use crate::sys::process::SavedErrno;

thread_local! {
    static IN_RUNTIME: Cell<bool> = const { Cell::new(false) };
    static IS_PROGRAMS: Cell<bool> = const { Cell::new(false) };
}

/// Whether the program itself started this thread, while it was being recorded.
pub fn is_programs_thread() -> bool {
    IS_PROGRAMS.get()
}

/// `pthread_exit` and cancellation unwind through it.
pub type Start = unsafe extern "C-unwind" fn(Pointer) -> Pointer;

/// A `SPAWN` with no strand reads as a lost stream. So it is written only once the thread exists,
/// and its creator goes on only once the thread has begun its strand.
///
/// The creator may hold the loader's lock, in a library's constructor. A channel would deadlock,
/// since it registers a destructor for its thread, which takes that lock.
struct Launch {
    start: Start,
    argument: Pointer,
    parentage: OnceLock<Option<Parentage>>,
    begun: OnceLock<()>,
}

/// Runs `work`. `is_runtime` says whether the threads that it creates are the OpenMP runtime's own.
pub fn by_runtime<T>(is_runtime: bool, work: impl FnOnce() -> T) -> T {
    let outer = IN_RUNTIME.replace(is_runtime);
    let result = work();
    IN_RUNTIME.set(outer);
    result
}

/// # Safety
/// `launch` is a [`Launch`] from [`Arc::into_raw`].
unsafe extern "C-unwind" fn enter(launch: Pointer) -> Pointer {
    // SAFETY: `create` gave up this count, and the rest is the user's own call.
    unsafe {
        let (start, argument) = begin(&Arc::from_raw(launch.cast()));
        start(argument)
    }
}

/// The strand lasts as long as the thread, whose destructors still belong to it.
fn begin(launch: &Launch) -> (Start, Pointer) {
    let _errno = SavedErrno::now();
    IS_PROGRAMS.set(true);
    if let Some(Parentage { root, name, spawn }) = *launch.parentage.wait() {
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
    _ = launch.begun.set(());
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
    // This is a copy of libgomp that is not steered, or an entry to it that is not wrapped.
    if is_in(start as usize, is_libgomp) {
        session.uncontrolled(provscope_trace::rank::GOMP_SCHEDULE);
    }
    #[expect(
        clippy::arc_with_non_send_sync,
        reason = "the argument is meant for the new thread"
    )]
    let launch = Arc::new(Launch {
        start,
        argument,
        parentage: OnceLock::new(),
        begun: OnceLock::new(),
    });
    let given = Arc::into_raw(launch.clone());
    let failure = real(enter, given.cast_mut().cast());
    let _errno = SavedErrno::now();
    if failure != 0 {
        // SAFETY: no thread has taken this count.
        drop(unsafe { Arc::from_raw(given) });
    } else if launch.parentage.set(strand::fork(session)).is_ok() {
        launch.begun.wait();
    }
    failure
}

/// Runs `create` with attributes whose stack has room for the recorder's frames too. A stack that
/// the program provides itself cannot grow.
///
/// # Safety
/// `attributes` is null or initialised.
pub unsafe fn with_room(attributes: Pointer, create: impl FnOnce(Pointer) -> c_int) -> c_int {
    const ROOM: usize = 64 << 10;
    if attributes.is_null() || session::get().is_none() {
        return create(attributes);
    }
    let (mut low, mut len) = (std::ptr::null_mut(), 0);
    // SAFETY: the copy shares what the attributes point to, and is not destroyed.
    unsafe {
        let mut copy = attributes.cast::<libc::pthread_attr_t>().read();
        libc::pthread_attr_getstack(&copy, &mut low, &mut len);
        // The C library stores the stack's upper end, which is null if it is to allocate one.
        if len > 0 && low.wrapping_byte_add(len).is_null() {
            libc::pthread_attr_setstacksize(&mut copy, len.saturating_add(ROOM));
        }
        create((&raw mut copy).cast())
    }
}

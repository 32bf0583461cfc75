//! Puts a signal's handler off until this thread has let go of our locks.
//!
//! Blocking the signal would not do, since the kernel then gives it to another thread.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};
use std::{mem, ptr};

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP, siginfo_t};

/// The kernel passes all three arguments to any handler. One may throw, or `longjmp` away.
pub type Handler = extern "C-unwind" fn(c_int, *mut c_void, *mut c_void);

thread_local! {
    static WAITING: [Cell<Option<(Handler, c_int, siginfo_t)>>; 2] =
        const { [const { Cell::new(None) }; 2] };
}

/// Whether an instruction itself raises it, so that it cannot wait.
pub fn is_fault(signal: c_int) -> bool {
    [SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT].contains(&signal)
}

/// False if the handler must run now. `details` are the kernel's, if the handler asked for them.
pub fn defer(handler: Handler, signal: c_int, details: Option<*const siginfo_t>) -> bool {
    WAITING.with(|slots| {
        let free = slots.iter().find(|slot| slot.get().is_none());
        let free = free.filter(|_| !is_fault(signal));
        // SAFETY: the kernel's details are readable, and all zeros are valid ones.
        let details = unsafe { details.map_or(mem::zeroed(), |it| it.read()) };
        free.map(|slot| slot.set(Some((handler, signal, details))))
            .is_some()
    })
}

#[inline]
pub fn run_deferred() {
    compiler_fence(SeqCst);
    for at in 0..2 {
        if WAITING.with(|slots| slots[at].get().is_some()) {
            run(at);
        }
    }
}

/// As the kernel would: with its signal blocked.
#[cold]
fn run(at: usize) {
    let Some((handler, signal, mut details)) = WAITING.with(|slots| slots[at].take()) else {
        return;
    };
    // SAFETY: the set and the context are plain data, which the calls fill in.
    unsafe {
        let (mut blocked, mut context): (libc::sigset_t, libc::ucontext_t) = mem::zeroed();
        libc::sigaddset(&mut blocked, signal);
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut context.uc_sigmask);
        handler(signal, (&raw mut details).cast(), (&raw mut context).cast());
        libc::pthread_sigmask(libc::SIG_SETMASK, &context.uc_sigmask, ptr::null_mut());
    }
}

//! Messages, locks, `errno` and signals, handled so that the program does not notice.

use std::ffi::c_int;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, ptr};

#[inline]
pub fn on_main_thread() -> bool {
    thread_local! {
        // SAFETY: neither call can fail.
        static IS_MAIN: bool = unsafe { libc::gettid() == libc::getpid() };
    }
    IS_MAIN.with(|is_main| *is_main)
}

/// Ends a job that cannot be recorded or replayed, with this message.
#[cold]
pub fn refuse(reason: impl Display) -> ! {
    say(reason);
    exit_refused()
}

/// Skips the exit handlers, since other threads may still be in the program's code.
pub fn exit_refused() -> ! {
    // SAFETY: this is always allowed.
    unsafe { libc::_exit(2) }
}

/// Writes one line to stderr, in one piece.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("provscope: {message}\n").as_bytes());
}

/// A panic here aborts the process, so no lock is ever seen poisoned.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Puts `errno` back when it is dropped.
pub struct SavedErrno(*mut i32, i32);

impl SavedErrno {
    #[inline]
    pub fn now() -> Self {
        // SAFETY: the address is that of this thread's `errno`.
        unsafe {
            let errno = libc::__errno_location();
            Self(errno, *errno)
        }
    }
}

impl Drop for SavedErrno {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this value cannot leave the thread whose `errno` it points to.
        unsafe { *self.0 = self.1 };
    }
}

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, previous: *mut c_int) -> c_int;
}

const PTHREAD_CANCEL_DISABLE: c_int = 1;

/// Blocks this thread's signals and its cancellation until it is dropped.
pub struct SignalGuard {
    signals: libc::sigset_t,
    cancellation: c_int,
}

impl SignalGuard {
    pub fn block_all() -> Self {
        // SAFETY: both values are plain data, which the calls fill in.
        unsafe {
            let (mut all, mut before): (libc::sigset_t, Self) = mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before.signals);
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut before.cancellation);
            before
        }
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        // SAFETY: `block_all` filled in both fields.
        unsafe {
            pthread_setcancelstate(self.cancellation, &mut self.cancellation);
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.signals, ptr::null_mut());
        }
    }
}

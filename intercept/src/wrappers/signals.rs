//! Runs signal handlers muted.
//!
//! Interrupted code holds its cursor in a register, so a handler that recorded would write over
//! its tokens. Each function that installs a handler installs [`trampoline`] in its place, and
//! hides that from whoever asks for the old one.

use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use libc::{SIG_DFL, SIG_ERR, SIG_IGN, sighandler_t};

use crate::blocks::{modules, thread};

const SIG_HOLD: sighandler_t = 2;

/// The kernel passes all three arguments to any handler. One may throw, or `longjmp` away.
type Handler = extern "C-unwind" fn(c_int, *mut c_void, *mut c_void);

/// The program's own handlers, by signal.
static HANDLERS: [AtomicUsize; 65] = [const { AtomicUsize::new(0) }; _];

extern "C-unwind" fn trampoline(signal: c_int, details: *mut c_void, context: *mut c_void) {
    // SAFETY: the trampoline is only installed once a function is in the table.
    let handler = unsafe { transmute::<usize, Handler>(HANDLERS[signal as usize].load(SeqCst)) };
    let interrupted = thread::with(thread::Thread::mute);
    handler(signal, details, context);
    thread::with(|thread| thread.cell.set(interrupted));
}

/// Lets `install` set what stands for `wanted`, and translates the old handler that it gives.
fn substitute(
    signal: c_int,
    wanted: sighandler_t,
    install: impl FnOnce(sighandler_t) -> sighandler_t,
) -> sighandler_t {
    let Some(entry) = HANDLERS.get(signal as usize) else {
        return install(wanted);
    };
    let ours = trampoline as Handler as sighandler_t;
    let is_function = ![SIG_DFL, SIG_IGN, SIG_HOLD, SIG_ERR, ours].contains(&wanted);
    let (theirs, old) = match is_function && modules::traced() {
        true => (entry.swap(wanted, SeqCst), install(ours)),
        false => (entry.load(SeqCst), install(wanted)),
    };
    if old == ours { theirs } else { old }
}

/// The C library's function `name`. A handler may get here, so this takes no lock of ours.
fn next(cache: &AtomicUsize, name: &CStr) -> usize {
    if cache.load(SeqCst) == 0 {
        // SAFETY: the name ends with NUL.
        let found = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) };
        cache.store(found as usize, SeqCst);
    }
    cache.load(SeqCst)
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(
    signal: c_int,
    action: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    type Real = unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;
    static REAL: AtomicUsize = AtomicUsize::new(0);
    let mut status = 0;
    // SAFETY: each pointer is null or valid, by the contract, and `Real` is `sigaction`'s type.
    unsafe {
        let real = transmute::<usize, Real>(next(&REAL, c"sigaction"));
        let action = action.as_ref().copied();
        let wanted = action.map_or(SIG_DFL, |action| action.sa_sigaction);
        let previous = substitute(signal, wanted, |sa_sigaction| {
            let action = action.map(|action| libc::sigaction {
                sa_sigaction,
                ..action
            });
            status = real(
                signal,
                action.as_ref().map_or(std::ptr::null(), |it| it),
                old,
            );
            (old.as_ref().filter(|_| status == 0)).map_or(SIG_ERR, |old| old.sa_sigaction)
        });
        if let Some(old) = old.as_mut().filter(|_| status == 0) {
            old.sa_sigaction = previous;
        }
    }
    status
}

/// The C library's forms of `signal` reach its `sigaction` directly.
macro_rules! forms_of_signal {
    ($($name:ident $text:literal)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(signal: c_int, handler: sighandler_t) -> sighandler_t {
            type Real = extern "C" fn(c_int, sighandler_t) -> sighandler_t;
            static REAL: AtomicUsize = AtomicUsize::new(0);
            // SAFETY: all the forms have this type.
            let real = unsafe { transmute::<usize, Real>(next(&REAL, $text)) };
            substitute(signal, handler, |handler| real(signal, handler))
        }
    )*};
}

forms_of_signal! {
    signal c"signal"
    bsd_signal c"bsd_signal"
    sysv_signal c"sysv_signal"
    __sysv_signal c"__sysv_signal"
    sigset c"sigset"
}

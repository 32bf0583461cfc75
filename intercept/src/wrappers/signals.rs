//! Runs signal handlers muted, and never in the middle of a note.
//!
//! Interrupted code holds its cursor in a register, so a handler that recorded would write over
//! its tokens. Each function that installs a handler installs [`trampoline`] in its place, and
//! hides that from whoever asks for the old one.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use libc::{SIG_DFL, SIG_ERR, SIG_IGN, sighandler_t};

use crate::blocks::{self, thread};
use crate::record::endings::signals::unwatched;
use crate::record::notes;
use crate::session;
use crate::sys::deferred::{self, Handler};
use crate::sys::next::next;

const SIG_HOLD: sighandler_t = 2;

/// The program's own handlers, by signal.
static HANDLERS: [AtomicUsize; 65] = [const { AtomicUsize::new(0) }; _];
static WANTS_DETAILS: [AtomicBool; 65] = [const { AtomicBool::new(false) }; _];

extern "C-unwind" fn trampoline(signal: c_int, details: *mut c_void, context: *mut c_void) {
    // SAFETY: the trampoline is only installed once a function is in the table.
    let handler = unsafe { transmute::<usize, Handler>(HANDLERS[signal as usize].load(SeqCst)) };
    // A handler may exit or jump away, and would leave our locks held.
    let given = (WANTS_DETAILS[signal as usize].load(SeqCst)).then_some(details as *const _);
    if notes::is_busy() && deferred::defer(trampoline, signal, given) {
        return;
    }
    if !blocks::traced() {
        return handler(signal, details, context);
    }
    let counts = session::get().map(|session| &session.handlers);
    // Counted first, since the handler may never return.
    counts.inspect(|[began, _]| _ = began.fetch_add(1, SeqCst));
    let interrupted = thread::with(thread::Thread::mute);
    let before = thread::with(|thread| thread.cell.get().cursor);
    let values = thread::with(|thread| thread.values.mute());
    handler(signal, details, context);
    thread::with(|thread| thread.values.cell.set(values));
    if thread::with(|thread| thread.cell.replace(interrupted)).cursor == before {
        counts.inspect(|[_, untraced]| _ = untraced.fetch_add(1, SeqCst));
    }
}

/// Calls `install` with the trampoline in place of `wanted`, and gives the program's old handler.
fn substitute(
    signal: c_int,
    (wanted, flags): (sighandler_t, c_int),
    install: impl FnOnce(sighandler_t) -> sighandler_t,
) -> sighandler_t {
    let Some(entry) = HANDLERS.get(signal as usize) else {
        return install(wanted);
    };
    let ours = trampoline as Handler as sighandler_t;
    let is_function = ![SIG_DFL, SIG_IGN, SIG_HOLD, SIG_ERR, ours].contains(&wanted);
    let may_interrupt_note = notes::IS_ON.load(SeqCst) && !deferred::is_fault(signal);
    let (theirs, old) = match is_function && (blocks::traced() || may_interrupt_note) {
        true => {
            WANTS_DETAILS[signal as usize].store(flags & libc::SA_SIGINFO != 0, SeqCst);
            (entry.swap(wanted, SeqCst), install(ours))
        }
        false => (entry.load(SeqCst), install(wanted)),
    };
    if old == ours { theirs } else { old }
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
    let mut status = 0;
    // SAFETY: each pointer is null or valid, by the contract, and `Real` is `sigaction`'s type.
    unsafe {
        let real = next!("sigaction", Real);
        let action = action.as_ref().copied();
        let wanted = action.map_or((SIG_DFL, 0), |it| (it.sa_sigaction, it.sa_flags));
        let previous = substitute(signal, wanted, |sa_sigaction| {
            let action = action.map(|action| libc::sigaction {
                sa_sigaction,
                ..action
            });
            let action = action.as_ref().map_or(std::ptr::null(), |it| it);
            status = unwatched(signal, || real(signal, action, old));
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
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(signal: c_int, handler: sighandler_t) -> sighandler_t {
            type Real = extern "C" fn(c_int, sighandler_t) -> sighandler_t;
            // SAFETY: all the forms have this type.
            let real = unsafe { next!(stringify!($name), Real) };
            substitute(signal, (handler, 0), |handler| unwatched(signal, || real(signal, handler)))
        }
    )*};
}

forms_of_signal! { signal bsd_signal sysv_signal __sysv_signal sigset }

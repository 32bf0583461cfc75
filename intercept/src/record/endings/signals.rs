//! Sees the signal that ends the process, and lets it take its course.
//!
//! [`catcher`] stands in for the default action, and for the program's handlers of faults. It steps
//! aside whenever the program sets or asks for an action, so the program never sees it.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::{mem, ptr};

use libc::*;
use provscope_trace::samples::{Occasion, Origin, Signal};

use super::stack;
use crate::blocks;
use crate::record::memory::is_readable;
use crate::sys::context::{Context, spare_stack, swap_action};
use crate::sys::deferred::{Handler, is_fault};
use crate::sys::process::SavedErrno;

/// Besides the faults.
const FATAL: [c_int; 10] = [
    SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGXCPU, SIGXFSZ,
];
const SPARE_STACK_LEN: usize = 1 << 20;
/// The kernel needs about so much of a stack to start a handler there.
const SIGNAL_FRAME_LEN: usize = 2048;

/// The program's own handler and flags, by signal.
static THEIRS: [(AtomicUsize, AtomicI32); 32] =
    [const { (AtomicUsize::new(0), AtomicI32::new(0)) }; _];
/// Where the spare stack is, if it is ours.
static OUR_STACK: AtomicUsize = AtomicUsize::new(0);
/// Whether SIGSEGV goes to the spare stack only because we asked for that.
static EXPECTS_OVERFLOW: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    safe fn provscope_leave_guarded();
}

pub(super) fn watch() {
    if spare_stack().ss_flags & SS_DISABLE != 0 {
        let (access, private) = (
            PROT_READ | PROT_WRITE,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
        );
        // SAFETY: a new mapping, which is never unmapped.
        unsafe {
            let ss_sp = mmap(ptr::null_mut(), SPARE_STACK_LEN, access, private, -1, 0);
            if ss_sp != MAP_FAILED {
                OUR_STACK.store(ss_sp as usize, SeqCst);
                sigaltstack(
                    &stack_t {
                        ss_sp,
                        ss_flags: 0,
                        ss_size: SPARE_STACK_LEN,
                    },
                    ptr::null_mut(),
                );
            }
        }
    }
    (1..THEIRS.len() as c_int)
        .filter(|it| is_watched(*it))
        .for_each(step_in);
}

/// For a forked child.
pub fn stop_watching() {
    (1..THEIRS.len() as c_int)
        .filter(|it| is_watched(*it))
        .for_each(step_aside);
}

/// Runs a call of the program's that sets or asks for the signal's action.
pub fn unwatched<T>(signal: c_int, call: impl FnOnce() -> T) -> T {
    if !is_watched(signal) || !stack::is_recorded_process() {
        return call();
    }
    step_aside(signal);
    let result = call();
    step_in(signal);
    result
}

fn is_watched(signal: c_int) -> bool {
    is_fault(signal) || FATAL.contains(&signal)
}

fn ours() -> sighandler_t {
    catcher as Handler as sighandler_t
}

fn theirs(signal: c_int) -> (sighandler_t, c_int) {
    let (handler, flags) = &THEIRS[signal as usize];
    (handler.load(SeqCst), flags.load(SeqCst))
}

/// The mask stays the program's.
fn install(signal: c_int, (sa_sigaction, sa_flags): (sighandler_t, c_int)) {
    let action = sigaction {
        sa_sigaction,
        sa_flags,
        ..swap_action(signal, None)
    };
    swap_action(signal, Some(&action));
}

fn step_in(signal: c_int) {
    let sigaction {
        sa_sigaction: handler,
        sa_flags: flags,
        ..
    } = swap_action(signal, None);
    if handler == SIG_DFL || (is_fault(signal) && ![SIG_IGN, ours()].contains(&handler)) {
        THEIRS[signal as usize].0.store(handler, SeqCst);
        THEIRS[signal as usize].1.store(flags, SeqCst);
        let mut added = SA_SIGINFO;
        if signal == SIGSEGV {
            EXPECTS_OVERFLOW.store(flags & SA_ONSTACK == 0, SeqCst);
            added |= SA_ONSTACK;
        }
        install(signal, (ours(), flags | added));
    }
}

fn step_aside(signal: c_int) {
    if swap_action(signal, None).sa_sigaction == ours() {
        install(signal, theirs(signal));
    }
}

extern "C-unwind" fn catcher(number: c_int, details: *mut c_void, registers: *mut c_void) {
    // SAFETY: the kernel gives both, as `SA_SIGINFO` asks.
    let (context, mut origin) =
        unsafe { (Context::new(registers), origin(number, &*details.cast())) };
    let errno = SavedErrno::now();
    let (mut handler, flags) = theirs(number);
    if matches!(origin, Origin::Fault(..)) {
        if flags & SA_RESETHAND != 0 {
            install(number, (ours(), flags | SA_SIGINFO));
        }
        provscope_leave_guarded();
    }
    if number == SIGSEGV && spare_stack().ss_flags & SS_ONSTACK != 0 {
        let below = context.stack_pointer().wrapping_sub(SIGNAL_FRAME_LEN);
        let has_overflowed = !is_readable(below as *const _, SIGNAL_FRAME_LEN);
        origin = if has_overflowed {
            Origin::StackOverflow
        } else {
            origin
        };
        let is_ours = spare_stack().ss_sp as usize == OUR_STACK.load(SeqCst);
        match EXPECTS_OVERFLOW.swap(false, SeqCst) {
            // The kernel would have had no room for the program's handler.
            expects if has_overflowed && (expects || is_ours) => handler = SIG_DFL,
            // The handler must run on the stack that it would have had.
            true => {
                install(number, (ours(), flags | SA_SIGINFO));
                // SAFETY: the kernel's details.
                return unsafe { context.repeat(number, details) };
            }
            false => {}
        }
    }
    let signal = Signal { number, origin };
    if handler == SIG_DFL {
        // A fault in the walk must come back here, whatever the flags say.
        install(number, (ours(), SA_SIGINFO | SA_ONSTACK));
        record_end(signal, &context);
        install(number, (SIG_DFL, 0));
        // SAFETY: the kernel's details.
        return unsafe { context.repeat(number, details) };
    }
    stack::remember(signal, &context);
    if flags & SA_RESETHAND != 0 {
        install(number, (SIG_DFL, flags));
        step_in(number);
    }
    drop(errno);
    // SAFETY: the program installed it for this signal.
    unsafe { mem::transmute::<sighandler_t, Handler>(handler)(number, details, registers) };
    // `abort` now ends the process, in a way that no handler sees.
    if number == SIGABRT && origin == Origin::Own {
        let _errno = SavedErrno::now();
        record_end(signal, &context);
    }
}

fn record_end(signal: Signal, context: &Context) {
    stack::record(Occasion::Signal(signal), Some(context));
    if stack::is_recorded_process() {
        blocks::note_last_values();
    }
}

fn origin(number: c_int, details: &siginfo_t) -> Origin {
    // SAFETY: the code says which of the fields the kernel has filled in.
    unsafe {
        match details.si_code {
            code @ 1.. if is_fault(number) => Origin::Fault(code, details.si_addr() as u64),
            SI_USER | SI_TKILL if details.si_pid() == getpid() => Origin::Own,
            _ => Origin::Outside,
        }
    }
}

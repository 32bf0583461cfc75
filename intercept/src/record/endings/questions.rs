//! The thread that answers `check` while its rank makes no MPI calls.
//!
//! Only a stalled rank looks for a question, so a busy job puts no load on the file system.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;
use std::{mem, ptr, thread};

use provscope_trace::format;
use provscope_trace::samples::Occasion;

use super::stack;
use crate::session::CALLS;
use crate::session::{self, Session};
use crate::sys::context::{Context, swap_action};
use crate::sys::deferred::Handler;
use crate::sys::process::{SavedErrno, SignalGuard};

const TICK: Duration = Duration::from_millis(500);
/// How long the main thread has to show that it is running.
const PATIENCE: (u32, Duration) = (25, Duration::from_millis(20));
/// It is ignored by default, so one that comes late does no harm.
const SIGNAL: c_int = libc::SIGURG;

/// The question that the main thread is still to answer, or 0.
static OPEN: AtomicU64 = AtomicU64::new(0);

/// To be called on the thread that has started MPI. Our thread ends once `is_over`.
pub fn start(session: &'static Session, is_over: fn() -> bool) {
    let mut clock = 0;
    // SAFETY: this thread is alive.
    let main = unsafe {
        libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock);
        libc::gettid()
    };
    let listen = move || {
        let (mut calls, mut answered) = (0, 0);
        while !is_over() {
            thread::sleep(TICK);
            let before = mem::replace(&mut calls, CALLS.load(SeqCst));
            if before == calls
                && let question = format::latest_question(session.run())
                && question > answered
            {
                answered = question;
                OPEN.store(question, SeqCst);
                interrupt(main, clock);
                if OPEN.swap(0, SeqCst) != 0 {
                    session.sample(&stack::bare(Occasion::Asked(question)));
                }
                session.publish_samples();
            }
        }
    };
    // The thread inherits the mask, and so takes none of the program's signals.
    let _signals = SignalGuard::block_all();
    // Without it, `check` says that the rank did not answer.
    _ = thread::Builder::new().stack_size(256 << 10).spawn(listen);
}

/// A timer of processor time fires only while the thread runs, so it cuts no sleep or read short.
fn interrupt(thread: libc::pid_t, clock: libc::clockid_t) {
    let before = swap_action(SIGNAL, None);
    if before.sa_sigaction != libc::SIG_DFL {
        return;
    }
    let ours = answer as Handler as usize;
    let sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
    swap_action(
        SIGNAL,
        Some(&libc::sigaction {
            sa_sigaction: ours,
            sa_flags,
            ..before
        }),
    );
    // SAFETY: plain data, for a timer that is ours.
    unsafe {
        let (mut event, mut soon, mut timer): (libc::sigevent, libc::itimerspec, _) = mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
        (event.sigev_notify_thread_id, soon.it_value.tv_nsec) = (thread, 2_000_000);
        if libc::timer_create(clock, &mut event, &mut timer) == 0 {
            libc::timer_settime(timer, 0, &soon, ptr::null_mut());
            let waits = (0..PATIENCE.0).take_while(|_| OPEN.load(SeqCst) != 0);
            waits.for_each(|_| thread::sleep(PATIENCE.1));
            libc::timer_delete(timer);
        }
    }
    if swap_action(SIGNAL, None).sa_sigaction == ours {
        swap_action(SIGNAL, Some(&before));
    }
}

extern "C-unwind" fn answer(_: c_int, _: *mut c_void, context: *mut c_void) {
    let _errno = SavedErrno::now();
    let occasion = Occasion::Asked(OPEN.load(SeqCst));
    match session::get().filter(|_| session::inside_mpi()) {
        // The log has the stack of the call.
        Some(session) => session.sample(&stack::bare(occasion)),
        // SAFETY: the kernel's context.
        None => stack::record(occasion, Some(&unsafe { Context::new(context) })),
    }
    OPEN.store(0, SeqCst);
}

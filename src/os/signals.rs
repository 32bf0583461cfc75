//! Signal masks and dispositions, for which neither std nor rustix has a safe call.

use std::process::ExitCode;
use std::time::Duration;
use std::{mem, ptr};

use rustix::process::{DumpableBehavior, Signal, set_dumpable_behavior};

#[derive(Clone, Copy)]
pub struct SignalSet(libc::sigset_t);

impl SignalSet {
    pub fn of(signals: impl IntoIterator<Item = i32>) -> Self {
        // SAFETY: a zeroed set is valid and empty, and the call only adds to it.
        unsafe {
            let mut set = mem::zeroed();
            for signal in signals {
                libc::sigaddset(&mut set, signal);
            }
            Self(set)
        }
    }

    /// Blocks these signals in this thread, and returns those that were blocked before.
    pub fn block(&self) -> Self {
        self.change_mask(libc::SIG_BLOCK)
    }

    /// Blocks these signals and no others. It is safe to call between `fork` and `exec`.
    pub fn set_as_mask(&self) {
        self.change_mask(libc::SIG_SETMASK);
    }

    fn change_mask(&self, how: i32) -> Self {
        let mut before = Self::of([]);
        // SAFETY: both sets are initialised.
        unsafe { libc::pthread_sigmask(how, &self.0, &mut before.0) };
        before
    }

    /// Waits for one of these blocked signals, at most so long. Gives its sender too, unless that
    /// was the kernel.
    pub fn wait(&self, limit: Duration) -> Option<(Signal, Option<i32>)> {
        let limit = libc::timespec {
            tv_sec: limit.as_secs().min(i32::MAX as u64) as _,
            tv_nsec: limit.subsec_nanos().into(),
        };
        // SAFETY: a zeroed siginfo_t is valid, and the call only fills it.
        unsafe {
            let mut info = mem::zeroed();
            let signal = Signal::from_named_raw(libc::sigtimedwait(&self.0, &mut info, &limit))?;
            Some((
                signal,
                (info.si_code != libc::SI_KERNEL).then(|| info.si_pid()),
            ))
        }
    }
}

/// True under `nohup`, for example, or in the background of a script.
pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: a zeroed action is valid, and the call only fills it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

pub fn restore_default(signal: i32) {
    // SAFETY: the default action runs none of our code.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// Ends the process by `signal`. If that fails, returns the status that a shell would report.
pub fn die_of(signal: i32) -> ExitCode {
    // Our core file would replace that of the user's program.
    _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
    restore_default(signal);
    SignalSet::of([signal]).change_mask(libc::SIG_UNBLOCK);
    _ = signal_hook::low_level::raise(signal);
    ExitCode::from(128 + signal as u8)
}

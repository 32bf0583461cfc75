//! Lets work that is told to stop remove what it has begun to write.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use anyhow::Result;
use libc::{SIGHUP, SIGINT, SIGTERM, c_int};
use signal_hook::iterator::{Handle, Signals};
use signal_hook::low_level::emulate_default_handler;

use crate::os::progress::Progress;

/// For a command's last work. A signal cancels `progress`, and ends the process once `work` has
/// returned. A second one ends it at once, since the work may be blocked on a pipe.
pub fn tidily(progress: &Progress, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let heeded = [SIGHUP, SIGINT, SIGTERM].into_iter();
    let mut signals = Signals::new(heeded.filter(|signal| !is_ignored(*signal)))?;
    let caught = AtomicI32::new(0);
    let outcome = std::thread::scope(|scope| {
        let _listening = Listening(signals.handle());
        scope.spawn(|| {
            for signal in &mut signals {
                if caught.swap(signal, SeqCst) != 0 {
                    _ = emulate_default_handler(signal);
                }
                progress.cancel();
            }
        });
        work()
    });
    // A shell stops its loop only if the command dies of the signal.
    if let signal @ 1.. = caught.into_inner() {
        emulate_default_handler(signal)?;
    }
    outcome
}

/// Ends the listening thread, after a panic too.
struct Listening(Handle);

impl Drop for Listening {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// As under `nohup`, or in the background of a script.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: a zeroed action is valid, and the call only fills it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

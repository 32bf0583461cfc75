//! Delays a fatal signal, so that the interrupted work can remove its partial output.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};
use signal_hook::low_level::emulate_default_handler;

use super::progress::Progress;
use super::signals::is_ignored;

/// A signal cancels `progress`, and ends the process once `work` has returned. A second one ends it
/// at once, since the work may be blocked on a pipe. The handlers stay, so call this last.
pub fn cancel_on_signal(progress: &Progress, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut signals = Signals::new(fatal())?;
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

/// Set by the signals that would have ended the process, which then goes on.
pub fn flag() -> Result<Arc<AtomicBool>> {
    let flag = Arc::default();
    for signal in fatal() {
        signal_hook::flag::register(signal, Arc::clone(&flag))?;
    }
    Ok(flag)
}

fn fatal() -> impl Iterator<Item = i32> {
    [SIGHUP, SIGINT, SIGTERM]
        .into_iter()
        .filter(|signal| !is_ignored(*signal))
}

/// Ends the listening thread, after a panic too.
struct Listening(Handle);

impl Drop for Listening {
    fn drop(&mut self) {
        self.0.close();
    }
}

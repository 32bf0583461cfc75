//! Holds a rank until a debugger has come.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use provscope_trace::orders::{Moment, Stop, Waiting};

use super::Session;
use crate::sys::process::{SavedErrno, lock};

/// Only the debugger sets it.
static GATE: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn stop_if_asked(session: &Session, now: Moment, buffer: *const u8) {
    if let Some(stop) = &session.settings.orders.stop
        && (stop.rank, stop.at) == (session.rank(), now)
    {
        await_debugger(session, stop, buffer);
    }
}

#[cold]
fn await_debugger(session: &Session, stop: &Stop, buffer: *const u8) {
    let _errno = SavedErrno::now();
    // SAFETY: it takes only numbers. Where it fails, the kernel needs no such leave.
    unsafe { libc::prctl(libc::PR_SET_PTRACER, libc::c_ulong::from(stop.parent)) };
    let waiting = Waiting {
        host: lock(&session.info).host.clone(),
        pid: std::process::id(),
        gate: GATE.as_ptr() as u64,
        buffer: buffer as u64,
    };
    if session.check(waiting.write(session.run())).is_some() {
        while !GATE.load(SeqCst) {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

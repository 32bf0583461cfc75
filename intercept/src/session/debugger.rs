//! Holds a rank until a debugger has come.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use provscope_trace::orders::{Moment, Stop, Waiting};

use super::Session;
use crate::sys::process::{SavedErrno, lock};

/// Only the debugger sets it.
static GATE: AtomicBool = AtomicBool::new(false);

impl Session {
    #[inline]
    pub fn stop_if_asked(&self, now: Moment, buffer: *const u8) {
        if let Some(stop) = &self.settings.orders.stop
            && (stop.rank, stop.at) == (self.rank(), now)
        {
            self.await_debugger(stop, buffer);
        }
    }

    #[cold]
    fn await_debugger(&self, stop: &Stop, buffer: *const u8) {
        let _errno = SavedErrno::now();
        // SAFETY: it takes only numbers. Where it fails, the kernel needs no such leave.
        unsafe { libc::prctl(libc::PR_SET_PTRACER, libc::c_ulong::from(stop.parent)) };
        let waiting = Waiting {
            host: lock(&self.info).host.clone(),
            pid: std::process::id(),
            gate: GATE.as_ptr() as u64,
            buffer: buffer as u64,
        };
        if self.check(waiting.write(self.run())).is_some() {
            while !GATE.load(SeqCst) {
                std::thread::sleep(Duration::from_millis(10));
            }
        }
    }
}

//! Notices that the program has run other processes, whose output and files go unseen.
//!
//! The kernel counts the page faults of all children that were waited for, however they began.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

pub static HAS_FORKED: AtomicBool = AtomicBool::new(false);
/// Those of MPI's own children, and of a shell's that this process has replaced.
static EXCUSED: AtomicI64 = AtomicI64::new(0);

fn faults() -> i64 {
    // SAFETY: it only fills in plain data.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::syscall(libc::SYS_getrusage, libc::RUSAGE_CHILDREN, &mut usage);
        usage.ru_minflt
    }
}

pub fn excuse_all_so_far() {
    EXCUSED.store(faults(), Relaxed);
}

/// Runs the start or the end of MPI.
pub fn excusing<T>(work: impl FnOnce() -> T) -> T {
    let (before, result) = (faults(), work());
    EXCUSED.fetch_add(faults() - before, Relaxed);
    result
}

pub(super) fn any() -> bool {
    HAS_FORKED.load(Relaxed) || faults() > EXCUSED.load(Relaxed)
}

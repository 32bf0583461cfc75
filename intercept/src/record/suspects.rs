//! Notes the misuses of MPI that the log would not show.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use provscope_trace::calls::OpId;
use provscope_trace::notes::{Argument, What};

use super::notes;

/// A program may repeat one in every step.
const MAX_OF_A_KIND: u32 = 1024;

fn note(count: &AtomicU32, what: What) {
    if count.load(Relaxed) < MAX_OF_A_KIND {
        count.fetch_add(1, Relaxed);
        notes::add(None, what);
    }
}

/// To be called before MPI sees it, since MPI may not return.
#[cold]
pub fn argument(kind: Argument, value: i64) {
    static COUNTS: [AtomicU32; 2] = [const { AtomicU32::new(0) }; _];
    let is_legal = kind == Argument::BackwardDisplacement;
    note(&COUNTS[usize::from(is_legal)], What::Argument(kind, value));
}

#[cold]
pub fn changed_send(op: OpId) {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    note(&COUNT, What::SendChanged(op));
}

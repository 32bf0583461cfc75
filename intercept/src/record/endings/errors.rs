//! The error for which MPI ends the process.
//!
//! An error handler of ours would change what MPI prints, and which calls return. So the recorder
//! only looks on while MPI's own runs.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use provscope_trace::calls::OpId;
use provscope_trace::samples::Occasion;

use super::stack;

const MAX_TEXT: usize = 2048;
const SLOT_BITS: u32 = 20;

/// The latest receives, each with the size of its buffer. MPI's text of a truncation lacks that.
static RECEIVES: [[AtomicU64; 2]; 256] = [const { [const { AtomicU64::new(0) }; 2] }; _];
static RECEIVE_COUNT: AtomicUsize = AtomicUsize::new(0);

/// To be called under the rank's lock.
#[inline]
pub fn note_receive(op: OpId, capacity: u64) {
    let count = RECEIVE_COUNT.load(Relaxed);
    RECEIVE_COUNT.store(count + 1, Relaxed);
    let [id, bytes] = &RECEIVES[count % RECEIVES.len()];
    id.store(op.call << SLOT_BITS | u64::from(op.slot), Relaxed);
    bytes.store(capacity, Relaxed);
}

pub fn note_fatal(text: &str) {
    let receive = |[id, bytes]: &[AtomicU64; 2]| {
        let id = id.load(Relaxed);
        let (call, slot) = (id >> SLOT_BITS, id as u32 & ((1 << SLOT_BITS) - 1));
        (OpId { call, slot }, bytes.load(Relaxed))
    };
    let receives = RECEIVES
        .iter()
        .take(RECEIVE_COUNT.load(Relaxed))
        .map(receive)
        .collect();
    let text = &text[..text.floor_char_boundary(MAX_TEXT)];
    stack::record(Occasion::MpiError { text, receives }, None);
}

/// Takes what MPI itself writes to standard error. MPICH and its descendants announce an error so.
pub fn note_printed(text: &[u8]) {
    if let Some((_, error)) = String::from_utf8_lossy(text).split_once("Fatal error in ") {
        note_fatal(&error.trim_end().replace("internal_", "MPI_"));
    }
}

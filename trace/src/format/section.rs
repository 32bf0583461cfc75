//! The streams in a rank's file. A new kind of content takes the next section number, and a
//! reader that does not know it skips it.

use crate::stream::{StreamId, records};
use crate::{calls, token};

/// One [`crate::rank::RankInfo`] a chunk, as JSON. The last one holds.
pub const INFO: StreamId = StreamId::MAIN;
/// The hash of one instrumented module a chunk.
pub const MODULES: StreamId = StreamId::new(1, 0);
pub const CALLS: StreamId = StreamId::new(2, 0);
/// What the ids in the calls stand for.
pub const DEFINITIONS: StreamId = StreamId::new(3, 0);
pub(super) const BLOCKS: u32 = 4;
pub(super) const SCHEDULE: u32 = 5;
/// Only in the live file, and never read as a stream.
pub(super) const SCRATCH: StreamId = StreamId::new(6, 0);
/// A [`crate::notes::Note`] in each record.
pub const NOTES: StreamId = StreamId::new(7, 0);
/// A [`crate::values::Entry`] in each record.
pub const VALUES: StreamId = StreamId::new(8, 0);
/// A [`crate::samples::Sample`] in each record.
pub const SAMPLES: StreamId = StreamId::new(9, 0);
/// The streams of records that a rank of format 1 lacks.
pub(super) const RECORDS: [StreamId; 3] = [NOTES, VALUES, SAMPLES];

/// A thread's decisions. Thread 0 is the one that runs `main`.
pub fn blocks(thread: u32) -> StreamId {
    StreamId::new(BLOCKS, thread)
}

/// A schedule log. A thread that ends passes its log on, so the number names no thread.
pub fn schedule(number: u32) -> StreamId {
    StreamId::new(SCHEDULE, number)
}

/// Finds how many bytes at the start of a killed process's buffer are whole records.
pub(super) type WholePrefix = fn(&[u8]) -> usize;

/// `None` for a stream that has no buffer, because each record is written at once.
pub(super) fn buffering(id: StreamId) -> Option<WholePrefix> {
    match id.section {
        _ if id == CALLS => Some(calls::whole_prefix),
        BLOCKS => Some(token::whole_prefix),
        SCHEDULE => Some(records::whole_prefix),
        _ if RECORDS.contains(&id) => Some(records::whole_prefix),
        _ => None,
    }
}

/// What messages call a stream.
pub(super) fn describe(id: StreamId) -> String {
    match (id, id.section) {
        (INFO, _) => "summary".into(),
        (MODULES, _) => "modules".into(),
        (CALLS, _) => "calls".into(),
        (DEFINITIONS, _) => "definitions".into(),
        (NOTES, _) => "notes".into(),
        (VALUES, _) => "values".into(),
        (SAMPLES, _) => "samples".into(),
        (_, BLOCKS) => format!("blocks of thread {}", id.number),
        (_, SCHEDULE) => format!("schedule {}", id.number),
        (_, other) => format!("section {other}"),
    }
}

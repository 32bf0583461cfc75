//! The stitched stream as it is written, and who ran each part of it.

use super::marker;
use crate::stream::{ChunkWriter, Ending, Stream};
use crate::token;

const CHUNK_LEN: usize = 256 << 10;
const IN_MEMORY: &str = "writing to memory cannot fail";

/// Which OpenMP thread ran each stretch of a stitched stream.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Owners {
    /// Each holds from the last byte read, and the iteration, that it is keyed by.
    changes: Vec<((u64, u64), Option<u16>)>,
}

impl Owners {
    /// The OpenMP thread number that ran an event, or `None` outside parallel regions. `offset` is
    /// the walker's at the event, and `iteration` that of the level around it if that is a loop, or 0.
    pub fn thread_at(&self, offset: u64, iteration: u64) -> Option<u16> {
        let last_read = (offset.checked_sub(1)?, iteration);
        let after = self.changes.partition_point(|(from, _)| *from <= last_read);
        self.changes[..after].last()?.1
    }

    fn change(&mut self, from: (u64, u64), thread: Option<u16>) {
        while self.changes.pop_if(|(later, _)| *later >= from).is_some() {}
        if self.changes.last().and_then(|(_, last)| *last) != thread {
            self.changes.push((from, thread));
        }
    }
}

#[derive(Default)]
pub(super) struct Output {
    chunks: ChunkWriter<Vec<u8>>,
    pending: Vec<u8>,
    owners: Owners,
    /// What a walker takes the index of the next MPI call to be.
    calls: u64,
}

impl Output {
    pub fn offset(&self) -> u64 {
        self.chunks.offset() + self.pending.len() as u64
    }

    /// Appends whole tokens, of at most a chunk.
    pub fn write(&mut self, tokens: &[u8]) {
        if self.pending.len() + tokens.len() > CHUNK_LEN {
            self.flush();
        }
        self.pending.extend_from_slice(tokens);
    }

    pub fn write_count(&mut self, count: u64) {
        let mut token = Vec::new();
        token::push_count(&mut token, count);
        self.write(&token);
    }

    /// To be called before writing the MPI calls that have these indices in the log.
    pub fn expect_calls(&mut self, first: u64, end: u64) {
        if first == end {
            return;
        }
        if first != self.calls {
            self.write(&marker::call_shift(first.wrapping_sub(self.calls) as i64));
        }
        self.calls = end;
    }

    /// Says who ran what is written next.
    pub fn run_by(&mut self, thread: Option<u16>) {
        self.owners.change((self.offset(), 0), thread);
    }

    /// Says who ran a loop from this iteration on, whose header needs no further token.
    pub fn iterations_run_by(&mut self, thread: Option<u16>, iteration: u64) {
        (self.owners).change((self.offset().saturating_sub(1), iteration), thread);
    }

    pub fn finish(mut self, name: String, ending: Ending) -> (Stream, Owners) {
        self.flush();
        let chunks = self.chunks.close().expect(IN_MEMORY);
        (Stream::from_memory(name, chunks, ending), self.owners)
    }

    fn flush(&mut self) {
        self.chunks.append(&self.pending, 0).expect(IN_MEMORY);
        self.pending.clear();
    }
}

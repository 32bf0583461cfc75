//! Writes a trace as the block stream that a recorder would have written for the inferred map.

use std::io;

use provscope_trace::stream::{ChunkWriter, Stream};
use provscope_trace::token;

use super::agreement::Agreement;
use super::frames::{self, Span, Step};
use super::graph::Mapped;
use super::log::Placed;
use super::names::{Block, BlockId};
use super::survey::Survey;
use super::trace::Trace;

const CHUNK_BYTES: usize = 256 << 10;

/// What all traces of a pair are written with.
pub(super) struct Encoder<'a> {
    pub blocks: &'a [Block],
    pub survey: &'a Survey,
    pub mapped: &'a [Mapped],
}

impl Encoder<'_> {
    pub fn encode(&self, name: String, trace: &Trace, mut calls: Calls) -> io::Result<Stream> {
        let (mut chunks, mut bytes) = (ChunkWriter::new(Vec::new()), Vec::new());
        let mut written = Ok(());
        frames::walk(trace, self.blocks, |lines, span, step| {
            if self.survey.may_call_mpi(span) {
                calls.push(&mut bytes, lines, span);
            }
            self.push_step(&mut bytes, span, step);
            if bytes.len() >= CHUNK_BYTES || matches!(step, Step::End) {
                for chunk in whole_chunks(&bytes) {
                    written = std::mem::replace(&mut written, Ok(())).and(chunks.append(chunk, 0));
                }
                bytes.clear();
            }
        });
        written?;
        let mut chunks = chunks.close()?;
        chunks.shrink_to_fit();
        Ok(Stream::from_memory(name, chunks, trace.ending.clone()))
    }

    #[inline]
    fn push_step(&self, bytes: &mut Vec<u8>, span: Span, step: Step) {
        match (step, span.block) {
            (Step::Enter(to), _) => {
                token::push(bytes, token::ENTRY, self.mapped[to as usize].function_id)
            }
            (Step::Jump(to), Some(from)) => {
                let seen = &self.survey.0[from as usize];
                if seen.has_calls() {
                    bytes.push(token::RETURNED);
                }
                let successor = seen.successors.partition_point(|&other| other < to);
                token::push_decision(bytes, self.mapped[from as usize].decisions[successor]);
            }
            (Step::Unwind { to, .. }, _) => self.push_landing(bytes, token::RESUME, to),
            (Step::Join(to) | Step::Jump(to), _) => self.push_landing(bytes, token::JOIN, to),
            (Step::End, _) => {}
        }
    }

    fn push_landing(&self, bytes: &mut Vec<u8>, tag: u8, to: BlockId) {
        let to = &self.mapped[to as usize];
        token::push(bytes, tag, to.function_id);
        bytes.extend(u64::from(to.block).to_le_bytes());
    }
}

/// One span can hold any number of MPI calls, and a chunk cannot.
fn whole_chunks(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let len = match bytes.get(..2 * CHUNK_BYTES) {
            Some(start) => token::whole_prefix(start),
            None => bytes.len(),
        };
        bytes.split_off(..len).filter(|chunk| !chunk.is_empty())
    })
}

/// The logged calls that are still to be written.
pub(super) struct Calls<'a> {
    pub agreement: &'a Agreement,
    pub left: &'a [Placed],
    pub log_len: u64,
    /// The index that a walker will give the next event.
    pub next_index: u64,
}

impl Calls<'_> {
    /// Where the log has stopped, the events are written all the same, with indices past its end.
    fn push(&mut self, bytes: &mut Vec<u8>, lines: u64, span: Span) {
        let mut logged = Placed::take(&mut self.left, lines).iter();
        for function in self.agreement.functions(span) {
            let unlogged = self.next_index.max(self.log_len);
            let index = logged.next().map_or(unlogged, |call| call.index);
            if index != self.next_index {
                token::push(bytes, token::CALL_SHIFT, index - self.next_index);
            }
            token::push(bytes, token::MPI_CALL, function.code().into());
            self.next_index = index + 1;
        }
    }
}

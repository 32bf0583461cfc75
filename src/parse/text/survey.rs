//! What the traces show of the program: its edges, and which blocks make calls.

use smallvec::SmallVec;

use super::frames::{self, Span, Step};
use super::log::Placed;
use super::names::{Block, BlockId};
use super::trace::Trace;

#[derive(Clone, Default)]
pub(super) struct Seen {
    /// Sorted.
    pub successors: SmallVec<[BlockId; 4]>,
    pub ran: bool,
    pub calls_function: bool,
    pub calls_mpi: bool,
}

impl Seen {
    #[inline]
    fn add_successor(&mut self, to: BlockId) {
        if let Err(at) = self.successors.binary_search(&to) {
            self.successors.insert(at, to);
        }
    }

    pub fn has_calls(&self) -> bool {
        self.calls_function || self.calls_mpi
    }
}

/// By [`BlockId`].
pub(super) struct Survey(pub Vec<Seen>);

impl Survey {
    pub fn new(blocks: &[Block]) -> Self {
        Self(vec![Seen::default(); blocks.len()])
    }

    pub fn add(&mut self, trace: &Trace, blocks: &[Block], mut calls: &[Placed]) {
        let seen = &mut self.0[..];
        frames::walk(trace, blocks, |lines, span, step| {
            let here = Placed::take(&mut calls, lines);
            if let Some(from) = span.block {
                let from = &mut seen[from as usize];
                from.ran = true;
                from.calls_mpi |= !here.is_empty();
                match step {
                    Step::Enter(_) => from.calls_function = true,
                    Step::Jump(to) => from.add_successor(to),
                    _ => {}
                }
            }
            if let Step::Unwind { from, to } = step {
                seen[from as usize].add_successor(to);
            }
        });
    }

    #[inline]
    pub fn may_call_mpi(&self, span: Span) -> bool {
        (span.block).is_none_or(|block| self.0[block as usize].calls_mpi)
    }

    pub fn merge(mut self, other: &Self) -> Self {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            (other.successors.iter()).for_each(|&to| own.add_successor(to));
            own.ran |= other.ran;
            own.calls_function |= other.calls_function;
            own.calls_mpi |= other.calls_mpi;
        }
        self
    }
}

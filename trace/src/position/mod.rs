//! Positions: where in a run an event is, in terms that mean the same in another run.
//!
//! A position is a list of levels, outermost first: the calls that led to the event, the iteration
//! of each loop around them, and the event itself. Every run meets its positions in rising
//! lexicographic order, so alignment is a merge, and all that lies in one call or iteration is one
//! contiguous range of it.

mod segment;
mod shared;

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::calls::Function;

pub(crate) use shared::Delta;
pub use shared::Position;

/// A position nested deeper than this ends the comparison of its rank.
pub const MAX_DEPTH: usize = 500_000;

/// An instruction of a [`crate::program::Program`]: a block's start, a call, or a block's exit.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Node(pub u32);

/// One build's version of a function, in a [`crate::program::Program`].
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct FunctionIndex(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LevelKind {
    /// An iteration of the loop whose header is `node`.
    Loop,
    /// A frame of `function`, called by `node`.
    Frame,
    /// Event: the block `node` began.
    #[default]
    Block,
    /// Event: `function` came back to the call `node`.
    Return,
    /// Event: an MPI call under the call `node`. `mark` is its index in the call log.
    Mpi,
    /// Event: the indirect call `node` went to untraced code.
    Foreign,
    /// Event: the call `node` gave work to other threads. Only a replay sees these.
    Spawn,
}

/// What is compared of a level. Equal keys at every level mean equal positions.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Key {
    /// The place in the enclosing function, in topological order.
    pub point: u32,
    /// The iteration of a loop (from 1; 0 if entered past its header), or which callback under a
    /// call this is (from 0).
    pub count: u64,
    /// Who was called.
    pub callee: u64,
}

impl Key {
    pub const FIRST: Self = Self::new(0, 0, 0);
    pub const LAST: Self = Self::new(u32::MAX, u64::MAX, u64::MAX);

    #[inline(always)]
    pub(crate) const fn new(point: u32, count: u64, callee: u64) -> Self {
        Self {
            point,
            count,
            callee,
        }
    }

    #[inline(always)]
    pub(crate) const fn with_callee(self, callee: u64) -> Self {
        Self { callee, ..self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Level {
    pub key: Key,
    pub kind: LevelKind,
    pub node: Node,
    /// The callee of a `Frame` or `Return`.
    pub function: FunctionIndex,
    /// A frame's start in the stream, an MPI call's index in the log, or the index of the first
    /// MPI call since a loop was entered.
    pub mark: u64,
}

impl Level {
    /// A level that serves only to be compared.
    pub fn named(key: Key) -> Self {
        Self {
            key,
            ..Self::default()
        }
    }

    /// Which function an `Mpi` event called.
    pub fn mpi_function(&self) -> Option<Function> {
        // The key's low bits are the token's value.
        Function::from_code(self.key.callee as u16).filter(|_| self.kind == LevelKind::Mpi)
    }
}

/// Orders two positions, or prefixes of positions. A prefix comes before all that it holds.
pub fn compare(a: &[Level], b: &[Level]) -> Ordering {
    keys(a).cmp(keys(b))
}

pub fn keys(levels: &[Level]) -> impl Iterator<Item = Key> + '_ {
    levels.iter().map(|level| level.key)
}

/// The iteration of every loop in a position, outermost first.
pub fn iterations(levels: &[Level]) -> impl Iterator<Item = u64> + '_ {
    let loops = levels.iter().filter(|level| level.kind == LevelKind::Loop);
    loops.map(|level| level.key.count)
}

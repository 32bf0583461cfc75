//! What a reader gets from a log.

use std::sync::Arc;

use super::{Call, Span};

/// One call, or a row of empty polls.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub enum Entry {
    /// With its index.
    Call(u64, Call),
    Repeat(Repeat),
}

/// Empty polls that repeat those before them. They have no times or counters of their own.
#[derive(Clone, Debug, PartialEq)]
pub struct Repeat {
    pub first: u64,
    pub count: u64,
    /// Call `first + n` is `cycle[n % cycle.len()]`. Never empty.
    pub cycle: Vec<Arc<Call>>,
    /// From the start of the first to the end of the last.
    pub time: Option<Span>,
}

impl Entry {
    /// The indices of the calls in it.
    #[inline]
    pub fn indices(&self) -> std::ops::Range<u64> {
        match self {
            Self::Call(index, _) => *index..index + 1,
            Self::Repeat(repeat) => repeat.first..repeat.first + repeat.count,
        }
    }

    /// The call with one of [`Self::indices`].
    #[inline]
    pub fn call(&self, index: u64) -> &Call {
        match self {
            Self::Call(_, call) => call,
            Self::Repeat(Repeat { first, cycle, .. }) => {
                &cycle[((index - first) % cycle.len() as u64) as usize]
            }
        }
    }
}

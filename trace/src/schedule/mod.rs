//! The schedule log: which thread did which piece of OpenMP work, and in what order.
//!
//! Work is named by its pedigree, hashed: a name is made from the name of the work around it and
//! a count within that, so it is the same whichever thread ran it. Each thread has a log of its
//! own, in which each record is an [`Event`].

mod compare;

use serde::{Deserialize, Serialize};

use crate::stream::Record;

pub use compare::Summary;

/// The order of the variants is part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    /// The main thread's serial code began a parallel region or a thread.
    Root {
        /// Counts from 0.
        number: u64,
        /// The offset of its `SPAWN` token, if the program has block traces.
        spawn: Option<u64>,
        /// How many MPI calls came before.
        calls: u64,
    },
    /// What follows in this log descends from the root with this number.
    Within(u64),
    Team {
        name: u64,
        size: u32,
    },
    /// A member's next share of a dynamically scheduled loop, or the body of a `single`.
    Chunk {
        construct: u64,
        chunk: Chunk,
    },
    /// A lock, critical section or reduction was entered, next after another entry to the same.
    Turn {
        name: u64,
        after: Option<u64>,
    },
    /// A lock was tried, and found taken.
    Missed {
        name: u64,
    },
    /// A task began, on the thread that was at this scheduling point.
    Ran {
        task: u64,
        point: u64,
    },
    /// An MPI call has this index in the call log. A later event for the same name corrects it.
    Call {
        name: u64,
        index: u64,
    },
    /// A parallel region took this long, more than twice any other in this log.
    Slow {
        milliseconds: u64,
    },
    /// Tasks were used in a way that only the runtime can schedule.
    Unsteerable,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chunk {
    /// The OpenMP thread number.
    pub member: u32,
    /// Logical iterations, from 0, both included.
    pub first: u64,
    pub last: u64,
    /// What the runtime told `lastprivate`.
    pub ends_loop: bool,
}

pub(crate) fn decode_event(body: &[u8]) -> Option<Event> {
    postcard::from_bytes(body).ok()
}

impl Record for Event {
    const MAX_LEN: usize = 63;
}

//! Notices that a run has changed since it was compared.
//!
//! Ranks and sources are opened on demand, perhaps hours later. Checkpoints and line numbers mean
//! nothing in the files of another recording, so those are withheld. A rank that was still running
//! has only grown, and since a hung job is worth looking into, it opens with a warning. Not so
//! one with threads, whose stitched stream may have grown in the middle.

use std::sync::PoisonError;

use provscope_trace::stream::Ending;
use serde::{Deserialize, Serialize};

use super::{Rank, Run};

/// A rank's files as they were compared.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Seen {
    /// [`Run::stamp`], from before the rank was read.
    pub stamp: Option<u64>,
    /// The process that had not finished writing them.
    writer: Option<u32>,
}

impl Seen {
    pub fn new(stamp: Option<u64>, rank: &Rank) -> Self {
        let writer = process_of(rank).filter(|_| rank.ending() == Ending::Killed);
        Self { stamp, writer }
    }
}

fn process_of(rank: &Rank) -> Option<u32> {
    rank.info.as_ref().map(|info| info.pid)
}

impl Run {
    /// From now on, each rank that is opened is held against this.
    pub fn expect(&mut self, ranks: Vec<Seen>) {
        self.seen = ranks;
    }

    /// The latest change that was noticed, if there was one since the last call.
    pub fn take_change(&self) -> Option<String> {
        (self.change.lock().unwrap_or_else(PoisonError::into_inner)).take()
    }

    /// Takes a rank that was just opened, and gives what may be used of it.
    pub(super) fn as_seen(&self, number: u32, rank: Rank) -> Rank {
        let seen = self.seen.get(number as usize);
        let Some(seen) = seen.filter(|seen| seen.stamp != self.stamp(number)) else {
            return rank;
        };
        let what = format!("rank {number}");
        // In a container, the next job's process may well have the same id.
        let is_same_job = || (self.directory()).is_some_and(|it| it.is_as_opened());
        let is_same_process = seen.writer.is_some() && seen.writer == process_of(&rank);
        if is_same_process && rank.owners.is_none() && is_same_job() {
            self.note_change(&what, "has run on");
            return rank;
        }
        Rank {
            problems: vec![self.note_change(&what, "has changed")],
            is_withheld: true,
            ..Rank::default()
        }
    }

    pub(super) fn note_change(&self, what: &str, how: &str) -> String {
        let run = self.name();
        let words = format!("{what} of {run} {how} since it was compared; open the runs again");
        *self.change.lock().unwrap_or_else(PoisonError::into_inner) = Some(words.clone());
        words
    }
}

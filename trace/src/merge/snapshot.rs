//! A merge's saved state.

use serde::{Deserialize, Serialize};

use super::{Merge, Presence};
use crate::walk::{self, Walker};

/// A merge at one event.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub walkers: [walk::Snapshot; 2],
    pub presence: Presence,
    /// Blocks in both runs so far, the current event included.
    aligned: u64,
    /// Divergences before the current event.
    pub divergences: u64,
}

impl Snapshot {
    /// See [`Merge::length`].
    pub fn length(&self) -> u64 {
        self.walkers[0].blocks() + self.walkers[1].blocks()
    }
}

impl Merge {
    pub fn snapshot(&mut self) -> Snapshot {
        Snapshot {
            walkers: self.walkers.each_mut().map(Walker::snapshot),
            presence: self.presence,
            aligned: self.aligned,
            divergences: self.divergences,
        }
    }

    pub fn restore(&mut self, snapshot: &Snapshot) {
        for (walker, own) in self.walkers.iter_mut().zip(&snapshot.walkers) {
            walker.restore(own);
        }
        (self.aligned, self.divergences) = (snapshot.aligned, snapshot.divergences);
        self.last_aligned = None;
        let [first, second] = &snapshot.walkers;
        self.common = first.stack.shared(&second.stack);
        self.compare();
    }

    /// Lets `work` move each walker by itself, and then puts them back.
    pub fn lend_walkers<T>(&mut self, work: impl FnOnce(&mut [Walker; 2]) -> T) -> T {
        let here = self.snapshot();
        let result = work(&mut self.walkers);
        self.restore(&here);
        result
    }
}

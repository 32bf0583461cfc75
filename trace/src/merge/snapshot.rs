//! A merge's saved states, singly and in the order of the run.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Merge, Presence};
use crate::position::{Growth, Position};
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

/// Snapshots of one merge, in order. Their stacks are shared on disk as they are in memory.
#[derive(Debug, Default)]
pub struct Trail(pub Vec<Snapshot>);

impl Snapshot {
    /// The blocks that the two runs together have executed.
    pub fn length(&self) -> u64 {
        self.walkers[0].blocks() + self.walkers[1].blocks()
    }

    /// The memory that this takes beside the snapshot before it.
    pub fn bytes_after(&self, previous: Option<&Self>) -> usize {
        let stacks = stacks(previous);
        let own = |side: usize| self.walkers[side].stack.bytes_beside(&stacks[side]);
        size_of::<Self>() + own(0) + own(1)
    }
}

fn stacks(snapshot: Option<&Snapshot>) -> [Position; 2] {
    [0, 1].map(|side| {
        snapshot
            .map(|it| it.walkers[side].stack.clone())
            .unwrap_or_default()
    })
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

impl Serialize for Trail {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().enumerate().map(|(index, snapshot)| {
            let before = stacks(self.0[..index].last());
            let growth = [0, 1].map(|side| snapshot.walkers[side].stack.growth_from(&before[side]));
            (snapshot, growth)
        }))
    }
}

impl<'de> Deserialize<'de> for Trail {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Vec::<(Snapshot, [Growth; 2])>::deserialize(deserializer)?;
        let mut before = stacks(None);
        let rebuild = |(mut snapshot, growths): (Snapshot, [Growth; 2])| {
            for (side, growth) in growths.into_iter().enumerate() {
                before[side] = before[side].grown(growth);
                snapshot.walkers[side].stack = before[side].clone();
            }
            snapshot
        };
        Ok(Self(written.into_iter().map(rebuild).collect()))
    }
}

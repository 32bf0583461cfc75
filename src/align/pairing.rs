//! Which MPI call of one run is which of the other.

use serde::{Deserialize, Serialize};

/// Calls that follow each other in both logs, pair by pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch {
    /// The index of the first call in each log.
    pub first: [u64; 2],
    pub len: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pairing {
    /// The same stretches in the order of each log. The orders differ only if threads made calls.
    by_side: [Vec<Stretch>; 2],
}

impl Pairing {
    /// Takes the stretches in any order.
    pub fn new(stretches: Vec<Stretch>) -> Self {
        let mut by_side = [stretches.clone(), stretches];
        for (side, stretches) in by_side.iter_mut().enumerate() {
            stretches.sort_by_key(|stretch| stretch.first[side]);
        }
        Self { by_side }
    }

    /// Adds `len` pairs of calls in a row to a list of stretches.
    pub fn push(stretches: &mut Vec<Stretch>, first: [u64; 2], len: u64) {
        match stretches.last_mut() {
            Some(last) if last.first.map(|start| start + last.len) == first => last.len += len,
            _ => stretches.push(Stretch { first, len }),
        }
    }

    /// In the order of that side's log.
    pub fn stretches(&self, side: usize) -> &[Stretch] {
        &self.by_side[side]
    }

    /// The other run's call at the position of this one.
    pub fn partner(&self, side: usize, call: u64) -> Option<u64> {
        let stretches = self.stretches(side);
        let after = stretches.partition_point(|stretch| stretch.first[side] <= call);
        let stretch = stretches[..after].last()?;
        let within = call - stretch.first[side];
        (within < stretch.len).then(|| stretch.first[1 - side] + within)
    }
}

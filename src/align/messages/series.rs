//! A row of differences on one route, and what came just before it.
//!
//! A *route* is one stack's traffic with one peer, in one direction. A series begins when a
//! route differs for the first time, or again after agreeing. Time is counted in ticks, one for
//! each thing compared, since wall clocks order nothing.

use provscope_trace::calls::Group;
use serde::{Deserialize, Serialize};

use provscope_trace::values::Values;

use super::Difference;
use crate::align::tolerance::{ROUNDING, Size};
use crate::findings::place::Caller;
use crate::findings::{Place, Reason};

/// A larger message is not taken for a report of timings.
const SMALL_BYTES: u64 = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Series {
    pub first: Difference,
    /// An index into [`super::Differences::places`].
    pub place: usize,
    pub count: u64,
    pub moment: Moment,
    /// In each run that has the operation.
    pub callers: [Option<Caller>; 2],
    /// If its place is in a mere wrapper of an MPI function: where that was called.
    pub wrapped_at: Option<Place>,
    /// The numbers of the first difference.
    pub values: Option<Box<[Values; 2]>>,
    pub growth: Option<Growth>,
    pub excuse: Option<Reason>,
    /// Whether its route had operations before it.
    pub has_agreed: bool,
    /// Whether it also stands for other routes of its call site.
    pub is_mixed: bool,
    /// Of a collective: the members whose contributions make the result.
    pub contributors: Group,
    /// A hash of its stack that is alike on all ranks.
    pub(super) stack: u64,
    /// The size of what it sends, if that is always one size and has no numbers to compare.
    pub(super) opaque_bytes: Option<u64>,
    pub(super) largest: Option<Size>,
    /// A bit for each part of the operation in which any of them differs.
    pub(super) respects: u8,
    pub(super) sequences: [Progression; 2],
}

/// Relative differences.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Growth {
    pub first: f64,
    pub largest: f64,
    /// The largest in each equal part of the rank's calls, or 0.
    pub chart: [f32; Self::PARTS],
}

impl Growth {
    const PARTS: usize = 32;

    /// Of one difference, at a call among so many.
    pub(super) fn new(relative: f64, call: u64, calls: u64) -> Self {
        let mut chart = [0.0; Self::PARTS];
        let part = call * Self::PARTS as u64 / calls.max(call + 1);
        chart[part as usize] = (relative as f32).max(f64::EPSILON as f32 / 4.0);
        Self {
            first: relative,
            largest: relative,
            chart,
        }
    }

    pub fn and(self, later: Self) -> Self {
        Self {
            first: self.first,
            largest: self.largest.max(later.largest),
            chart: std::array::from_fn(|at| self.chart[at].max(later.chart[at])),
        }
    }
}

/// A point in a rank, and what came just before it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Moment {
    pub tick: u64,
    /// How many collectives of all ranks the first run had started.
    pub phase: u64,
    /// How many clock readings had differed.
    pub clocks: u64,
    /// The series that differed last, each with its latest tick. The latest comes first.
    pub recent: Vec<(usize, u64)>,
}

/// The smallest arithmetic progression that holds some numbers.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Progression {
    first: u64,
    last: u64,
    step: u64,
}

impl Progression {
    pub fn of(first: u64) -> Self {
        Self {
            first,
            last: first,
            step: 0,
        }
    }

    pub fn add(&mut self, number: u64) {
        let mut rest = number.abs_diff(self.first);
        while rest != 0 {
            (self.step, rest) = (rest, self.step % rest);
        }
        self.last = self.last.max(number);
    }

    fn contains(&self, number: u64) -> bool {
        (self.first..=self.last).contains(&number)
            && (number - self.first).is_multiple_of(self.step)
    }
}

impl Series {
    /// Whether a run's operation with this [`super::Message::sequence`] may be in the series.
    pub fn covers(&self, side: usize, sequence: u64) -> bool {
        self.first.messages[side].is_some() && self.sequences[side].contains(sequence)
    }

    /// Tells apart the kinds of data that may have padding.
    pub fn kind_of_bytes(&self) -> Option<(u64, u64)> {
        Some((self.stack, self.opaque_bytes?))
    }

    /// Whether it is a few bytes that have never agreed, after two readings of a clock differed.
    pub fn could_be_timing(&self) -> bool {
        let [Some(first), Some(second)] = &self.first.messages else {
            return false;
        };
        let is_measured = self
            .growth
            .is_some_and(|it| (ROUNDING..f64::INFINITY).contains(&it.first));
        !self.has_agreed
            && self.moment.clocks >= 2
            && (is_measured || self.values.is_none())
            && first.payload.bytes == second.payload.bytes
            && (first.operator, first.envelope) == (second.operator, second.envelope)
            && (first.payload.bytes).is_some_and(|bytes| (1..=SMALL_BYTES).contains(&bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::Progression;

    #[test]
    fn a_progression_leaves_out_what_lies_between_its_steps() {
        let mut numbers = Progression::of(5);
        assert!(numbers.contains(5) && !numbers.contains(6));
        [11, 20].into_iter().for_each(|number| numbers.add(number));
        let held: Vec<_> = (0..30).filter(|n| numbers.contains(*n)).collect();
        assert_eq!(held, [5, 8, 11, 14, 17, 20]);
    }
}

//! A row of differences on one route, and what came just before it.
//!
//! A *route* is one call site's traffic with one peer, in one direction. A series begins when a
//! route differs for the first time, or again after agreeing. Time is counted in ticks, one for
//! each thing compared, since wall clocks order nothing.

use provscope_trace::calls::Group;
use serde::{Deserialize, Serialize};

use super::Difference;

/// A larger message is not taken for a report of timings.
const SMALL_BYTES: u64 = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Series {
    pub first: Difference,
    /// An index into [`super::Differences::places`].
    pub place: usize,
    pub count: u64,
    pub moment: Moment,
    /// The tick of the route's last operation before it, if there was one.
    pub previous: Option<u64>,
    /// Whether the rank had just measured a time that differed.
    pub follows_clock: bool,
    /// Whether it also stands for other routes of its call site.
    pub is_mixed: bool,
    /// Of a collective: the members whose contributions make the result.
    pub contributors: Group,
    pub(super) sequences: [Progression; 2],
}

/// A point in a rank, and what came just before it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Moment {
    pub tick: u64,
    /// The series that differed last, the latest first.
    pub recent: Vec<Recent>,
    /// When the rank last sent an equal payload.
    pub last_equal: u64,
    /// Since this tick, some route has sent equal payloads for a whole round of its loop.
    pub last_round: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Recent {
    pub series: usize,
    /// When it last differed.
    pub tick: u64,
    /// Whether its route has agreed since.
    pub is_over: bool,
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

    /// Whether it is a few bytes that have never agreed, as timings are.
    pub fn could_be_timing(&self) -> bool {
        let [Some(first), Some(second)] = &self.first.messages else {
            return false;
        };
        self.previous.is_none()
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

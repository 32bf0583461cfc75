//! Weighs a difference: by its numbers, the tolerance, and the baselines.

use provscope_trace::format::section;

use super::tracker::Observation;
use super::values::{Lookup, distance};
use super::{Differences, How};
use crate::align::tolerance::{Scatter, Size, Tolerance, best};
use crate::findings::Reason;
use crate::parse::Rank;

/// How one rank's messages differ between the first run and a second good one.
pub(in crate::align) struct Baseline<'a> {
    pub differences: &'a Differences,
    pub has_other_clocks: bool,
}

#[derive(Default)]
pub(super) struct Evidence<'a> {
    pub values: [Lookup; 2],
    tolerance: Option<Tolerance>,
    baselines: Vec<Baseline<'a>>,
}

impl<'a> Evidence<'a> {
    pub fn new(
        ranks: &[Rank; 2],
        tolerance: Option<Tolerance>,
        baselines: Vec<Baseline<'a>>,
    ) -> Self {
        Self {
            values: ranks
                .each_ref()
                .map(|it| Lookup::new(it.records(section::VALUES))),
            tolerance,
            baselines,
        }
    }

    /// `calls` are the indices that the logs have got to.
    pub fn weigh(&mut self, observation: &mut Observation, calls: [u64; 2]) {
        let how = observation.difference.how;
        let [Some(a), Some(b)] = observation.difference.messages else {
            return;
        };
        if matches!(how, How::Sent | How::Contributed | How::Result)
            && (a.envelope, a.operator, a.payload.bytes)
                == (b.envelope, b.operator, b.payload.bytes)
            && a.payload.hash != b.payload.hash
            && let Some(first) = a
                .payload
                .hash
                .and_then(|it| self.values[0].find(calls[0], it))
            && let Some(second) = b
                .payload
                .hash
                .and_then(|it| self.values[1].find(calls[1], it))
            && let values = [first, second]
            && let Some(distance) = distance(&values, a.payload.bytes.unwrap_or(0), self.tolerance)
        {
            observation.size = distance.size;
            observation.excuse = (distance.is_tolerated && !observation.has_other_details)
                .then_some(Reason::Tolerance);
            observation.values = Some(Box::new(values));
        }
        let respects = observation.respects();
        let excuse = |baseline: &Baseline| {
            let series = baseline.differences.series.iter();
            let series = series.filter(|it| it.callers[0] == observation.callers[0]);
            let theirs = series.clone().fold(0, |all, it| all | it.respects);
            (baseline.differences.differing.contains(calls[0]) && respects & !theirs == 0)
                .then_some(())?;
            let largest = series.filter_map(|it| it.largest).reduce(Size::max);
            let Some((size, largest)) = observation.size.zip(largest) else {
                return Some(Reason::Baseline);
            };
            let scatter = Scatter {
                own: largest,
                largest: largest.relative,
                is_integer: false,
            };
            scatter.excuse(size, baseline.has_other_clocks)
        };
        if observation.excuse.is_none() && how != How::Matched {
            observation.excuse = best(self.baselines.iter().filter_map(excuse));
        }
    }
}

//! Which of a rank's messages differ between the runs.
//!
//! Once one value is wrong, millions of messages differ, so none is stored. One pass over the two
//! logs finds each [`Series`] of differing messages at a call site, with what else differed just
//! before it. That takes no other rank, so ranks can be compared apart and cached.

mod comparison;
mod difference;
mod evidence;
mod last_state;
mod operations;
mod other_end;
mod pairs;
mod series;
mod tracker;
pub mod values;

use provscope_trace::calls::CallLog;
use provscope_trace::stream::Ending;
use serde::{Deserialize, Serialize};

use super::notes::Readings;
use super::{Numbers, Pairing, SiteTally, Tolerance};
use crate::findings::Place;
use crate::parse::{Rank, Run};
use comparison::Comparison;
pub(super) use evidence::Baseline;
use evidence::Evidence;

pub use comparison::phases_ended;
pub use difference::{Difference, Direction, How, Message};
pub use last_state::LastState;
pub use other_end::{other_end, other_end_of};
pub use series::{Growth, Moment, Series};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Differences {
    /// Operations that differ, or that only one run has.
    pub count: u64,
    /// The calls in the first run's log that did something else than their partners.
    pub differing: Numbers,
    /// How often each poll found something in one run only.
    pub polls: Vec<([Place; 2], u64)>,
    /// Whether a payload had no hash, so that it could not be compared.
    pub unhashed: bool,
    /// In the order of their beginnings.
    pub series: Vec<Series>,
    /// Where the user's code made the calls of the series, in each run's own source.
    pub places: Vec<[Place; 2]>,
    /// One for each of [`RankAlignment::sites`].
    pub divergences: Vec<Moment>,
    /// For each of those, how many operations lack a counterpart between it and the next.
    pub unpaired_after: Vec<u64>,
    /// Whether the result of any collective was found equal.
    pub has_equal_result: bool,
    /// How many calls the first run had made when `MPI_Wtime` first differed.
    pub first_clock: Option<u64>,
    /// For each run that ended badly.
    pub last_states: [Option<LastState>; 2],
}

/// What is known of a rank before its messages are compared.
pub(super) struct Known<'a> {
    pub pairing: &'a Pairing,
    pub endings: &'a [Ending; 2],
    pub sites: &'a [SiteTally],
    pub clocks: &'a [Readings],
    pub tolerance: Option<Tolerance>,
    pub baselines: Vec<Baseline<'a>>,
}

/// Also gives any damage that it met.
pub(super) fn compare(
    runs: &[Run; 2],
    ranks: &[Rank; 2],
    known: Known,
) -> (Differences, Option<pairs::Damage>) {
    let Some(logs) = logs(ranks) else {
        return Default::default();
    };
    let evidence = Evidence::new(ranks, known.tolerance, known.baselines);
    let mut comparison = Comparison::new(
        known.sites,
        known.clocks,
        evidence,
        (logs[0], runs[0].rank_count),
    );
    let mut differing = Numbers::default();
    let damage = pairs::visit(logs, known.pairing, |next, calls| {
        if comparison.visit(next, calls) && calls.iter().all(Option::is_some) {
            differing.push_one(next[0]);
        }
    });
    let last_states = [0, 1].map(|side| {
        let is_bad = last_state::ended_badly(ranks, side, &known.endings[side]);
        is_bad.then(|| LastState::of(&runs[side], &ranks[side]))
    });
    let damage = damage.err().or(comparison.damage());
    let differences = Differences {
        differing,
        last_states,
        ..comparison.finish(runs, logs)
    };
    (differences, damage)
}

pub(super) fn logs(ranks: &[Rank; 2]) -> Option<[&CallLog; 2]> {
    Some([ranks[0].calls.as_ref()?, ranks[1].calls.as_ref()?])
}

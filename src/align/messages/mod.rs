//! Which of a rank's messages differ between the runs.
//!
//! Once one value is wrong, millions of messages differ, so none is kept. One pass over the two
//! logs keeps the *streaks*: each time that a call site begins to send or get something else, with
//! what else differed just before. That is all that the search for origins needs, and it needs no
//! other rank, so ranks can be compared apart and cached.

mod comparison;
mod difference;
mod matching;
mod operations;
mod pairs;
mod stop;
mod streaks;
mod tracker;

use provscope_trace::calls::CallLog;
use provscope_trace::stream::Ending;
use serde::{Deserialize, Serialize};

use super::{Numbers, RankAlignment};
use crate::findings::Place;
use crate::parse::{Rank, Run};
use comparison::Comparison;

pub use difference::{Difference, Direction, How, Message};
pub use matching::{other_end, other_end_of};
pub use stop::{Halt, Wait};
pub use streaks::{Moment, Recent, Streak};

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
    pub streaks: Vec<Streak>,
    /// The call sites of the streaks, in each run's own source.
    pub places: Vec<[Place; 2]>,
    /// One for each of [`RankAlignment::sites`].
    pub divergences: Vec<Moment>,
    /// For each of those, how many operations only one run has before the next.
    pub lone_after: Vec<u64>,
    /// For each run that ended badly.
    pub halts: [Option<Halt>; 2],
}

pub(super) fn compare(runs: &[Run; 2], ranks: &[Rank; 2], result: &mut RankAlignment) {
    let Some(logs) = logs(ranks) else {
        return;
    };
    let mut comparison = Comparison::new(logs, &result.sites);
    let mut differing = Numbers::default();
    let damage = pairs::visit(logs, &result.pairing, |next, calls| {
        if comparison.visit(next, calls) && calls.iter().all(Option::is_some) {
            differing.push_one(next[0]);
        }
    });
    let halts = [0, 1].map(|side| {
        let halted = stop::ended_badly(ranks, side, &result.endings[side]);
        halted.then(|| Halt::of(&runs[side], &ranks[side], comparison.operations(), side))
    });
    result.messages = Differences {
        differing,
        halts,
        ..comparison.finish(runs)
    };
    if let Err((side, problem)) = damage {
        result.note_ending(side, Ending::Broken(problem));
    }
}

pub(super) fn logs(ranks: &[Rank; 2]) -> Option<[&CallLog; 2]> {
    Some([ranks[0].calls.as_ref()?, ranks[1].calls.as_ref()?])
}

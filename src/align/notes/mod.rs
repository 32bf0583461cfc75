//! Compares what two ranks printed, which clocks they read, and what they were given.

mod inputs;
mod read;
mod side_by_side;

use provscope_trace::calls::FrameId;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::computed::Computed;
use super::lines::{self, Baseline, Marks};
use super::tolerance::Tolerance;
use crate::findings::{Change, Groups, Place, Reason};
use crate::parse::{Rank, Run};
pub use read::{Line, Notes};
pub use side_by_side::LinePair;
pub(super) use side_by_side::side_by_side;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Differences {
    /// Which of the runs hold what the rank printed.
    pub has_output: [bool; 2],
    /// Whether the first run printed anything.
    pub has_lines: bool,
    /// Whether both runs watched arrays.
    pub has_watches: bool,
    /// By stack, in the order of their first.
    pub printed: Vec<Printed>,
    pub marks: Marks,
    /// Where the first run's clocks or seeds differ, in order.
    pub clocks: Vec<Readings>,
    pub changes: Vec<Change>,
    pub computed: Computed,
}

/// Differing lines from one place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Printed {
    /// In each run that has it.
    pub first: [Option<Line>; 2],
    pub place: Place,
    pub count: u64,
    pub excuse: Option<Reason>,
    pub could_be_timing: bool,
    pub has_fractions: bool,
}

/// The readings between two MPI calls.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Readings {
    /// How many calls came before.
    pub calls: u64,
    pub count: u32,
    /// Of the first.
    pub stack: Option<FrameId>,
    digest: u64,
}

impl Printed {
    /// The last run that has the line, and its side of it.
    pub fn leader(&self) -> (usize, &Line) {
        let sides = self.first.iter().enumerate().rev();
        sides
            .filter_map(|(side, line)| Some((side, line.as_ref()?)))
            .next()
            .expect("one run has the line")
    }
}

/// The error is a run, and what is damaged in it.
pub(super) fn compare(
    runs: &[Run; 2],
    ranks: &[Rank; 2],
    tolerance: Option<Tolerance>,
    baselines: &[Baseline],
    computed: &[&Computed],
) -> Result<Differences, (usize, String)> {
    let [first, second] =
        [0, 1].map(|side| Notes::of(&ranks[side]).map_err(|problem| (side, problem)));
    let notes = [first?, second?];
    let has_data = |side: usize| runs[side].manifest().is_some_and(|it| !it.no_data);
    let mut found = Differences {
        has_output: [0, 1].map(|side| notes[side].is_some() && has_data(side)),
        changes: inputs::of_summaries(ranks),
        ..Differences::default()
    };
    let [Some(first), Some(second)] = &notes else {
        return Ok(found);
    };
    found
        .changes
        .extend(inputs::of_notes([first, second], &found.changes));
    found.has_watches = !first.watches.is_empty() && !second.watches.is_empty();
    found.computed = Computed::of([&first.digests, &second.digests], computed);
    let repeated = FxHashSet::from_iter(second.readings.iter().map(|it| it.digest));
    found.clocks.extend(
        first
            .readings
            .iter()
            .filter(|it| !repeated.contains(&it.digest)),
    );
    if found.has_output != [true; 2] {
        return Ok(found);
    }
    let all = [&first.lines, &second.lines];
    let texts = all.map(|lines| Vec::from_iter(lines.iter().map(|line| line.text.as_str())));
    let (differences, mut marks) = lines::compare([&texts[0], &texts[1]], tolerance, baselines);
    lines::pool(&mut marks, |at| all[0][at].stack);
    let mut groups = Groups::default();
    for difference in differences {
        let lines = [0, 1].map(|side| difference.lines[side].map(|at| &all[side][at]));
        let key = (
            lines.map(|it| it.map(|it| it.stack)),
            difference.excuse,
            difference.could_be_timing,
        );
        let printed = groups.entry(key).or_insert_with(|| {
            let side = usize::from(lines[1].is_some());
            let stack = lines[side].and_then(|it| it.stack);
            let place = (ranks[side].calls.as_ref())
                .map(|log| Place::of_caller(&runs[side], log, (None, stack)));
            Printed {
                first: lines.map(Option::<&Line>::cloned),
                place: place.unwrap_or_default(),
                count: 0,
                excuse: difference.excuse,
                could_be_timing: difference.could_be_timing,
                has_fractions: true,
            }
        });
        printed.count += 1;
        printed.has_fractions &= difference.has_fractions;
    }
    (found.printed, found.marks) = (groups.into_values().collect(), marks);
    found.has_lines = !first.lines.is_empty();
    Ok(found)
}

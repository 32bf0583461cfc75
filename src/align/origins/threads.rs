//! Tells a difference that OpenMP's schedule may have caused from one in the input.

use std::collections::BTreeSet;

use provscope_trace::layout;
use provscope_trace::schedule::{self, Event, first_difference};

use super::points::{Point, What};
use crate::align::{Alignment, messages};
use crate::parse::{Rank, Run};

/// How many MPI calls the first run had made when a rank's schedule first differed. The schedule of
/// a damaged rank, or of another build, tells nothing.
pub(in crate::align) fn first_rescheduled(
    runs: &[Run; 2],
    ranks: &[Rank; 2],
    rank: u32,
) -> Option<u64> {
    runs[0].manifest()?;
    let builds = messages::logs(ranks)?.map(|log| {
        log.modules()
            .iter()
            .map(|module| &module.build_id)
            .collect::<BTreeSet<_>>()
    });
    (builds[0] == builds[1] && ranks.iter().all(|rank| rank.problems.is_empty())).then_some(())?;
    let [first, second] = runs.each_ref().map(|run| layout::rank(&run.path, rank));
    let calls = first_difference([&first, &second]).ok()??;
    // A lone thread has no choice: its schedule can differ only as an effect.
    let mut has_team = false;
    schedule::read(&first, |event| {
        has_team |= matches!(event, Event::Team { size: 2.., .. })
    })
    .ok()?;
    has_team.then_some(calls)
}

/// Whether the schedule is a likelier cause of a point than the input. It is not if the commands
/// differ, nor in a replay, whose schedule differs only as an effect.
pub(super) fn explains(alignment: &Alignment, point: &Point) -> bool {
    let [Some(first), Some(second)] = alignment.runs.each_ref().map(Run::manifest) else {
        return false;
    };
    let calls = match point.what {
        What::Divergence(site) => site.first.calls[0],
        What::Streak(streak) => streak.first.leader().1.call,
        What::Halt(..) => return false,
    };
    let rescheduled = alignment.ranks[point.rank as usize].rescheduled;
    rescheduled.is_some_and(|since| since <= calls)
        && first.command == second.command
        && alignment.program.is_one_build()
        && !alignment.has_replay()
}

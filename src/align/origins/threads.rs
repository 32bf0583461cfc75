//! Tells a difference that OpenMP's schedule may have caused from one in the input.

use provscope_trace::layout;
use provscope_trace::schedule::first_difference;

use super::points::{Point, What};
use crate::align::Alignment;
use crate::parse::Run;

/// How many MPI calls the first run had made when a rank's schedule first differed. A damaged
/// schedule tells nothing.
pub(in crate::align) fn first_rescheduled(runs: &[Run; 2], rank: u32) -> Option<u64> {
    runs[0].manifest()?;
    let [first, second] = runs.each_ref().map(|run| layout::rank(&run.path, rank));
    first_difference([&first, &second]).ok()?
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
        && !alignment.has_replay()
}

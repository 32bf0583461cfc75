//! Finds where the OpenMP schedules of two runs first differ.

use std::collections::BTreeSet;

use provscope_trace::identity::build_of;
use provscope_trace::layout;
use provscope_trace::schedule::{self, Event, first_difference};

use super::messages;
use crate::parse::{Rank, Run};

/// How many MPI calls the first run had made when a rank's schedule first differed. The schedule of
/// a damaged rank, or of another build, tells nothing.
pub(super) fn first_rescheduled(runs: &[Run; 2], ranks: &[Rank; 2], rank: u32) -> Option<u64> {
    runs[0].manifest()?;
    let builds = messages::logs(ranks)?
        .map(|log| log.modules().iter().map(build_of).collect::<BTreeSet<_>>());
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

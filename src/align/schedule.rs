//! Finds where the OpenMP schedules of two runs first differ.

use std::collections::BTreeSet;

use provscope_trace::identity::build_of;

use super::messages;
use crate::parse::{Rank, Run};

/// How many MPI calls the first run had made when a rank's schedule first differed. The schedule of
/// a damaged rank, or of another build, tells nothing.
pub(super) fn first_rescheduled(runs: &[Run; 2], ranks: &[Rank; 2], rank: u32) -> Option<u64> {
    runs[0].manifest()?;
    let builds = messages::logs(ranks)?
        .map(|log| log.calling_modules().map(build_of).collect::<BTreeSet<_>>());
    (builds[0] == builds[1] && ranks.iter().all(|rank| rank.problems.is_empty())).then_some(())?;
    // A lone thread has no choice: its schedule can differ only as an effect.
    let first = runs[0].schedule(rank).filter(|first| first.has_team)?;
    first.first_difference(&runs[1].schedule(rank)?)
}

//! What limits the comparison of a rank, or differs without being a branch or a message.

use provscope_trace::rank::{End, GOMP_REDUCTIONS, GOMP_SCHEDULE};
use serde::{Deserialize, Serialize};

use crate::parse::Rank;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Caveat {
    /// The diff of calls could not see all that was left of the logs at once.
    Bounded,
    /// The builds differ, and their source lines could not be matched.
    VagueSites,
    /// The program made these calls, and the record does not hold what came of them.
    Unrecorded(String),
    /// Only one of the runs has the rank's calls.
    OneCallLog,
    ExitStatuses([i32; 2]),
}

/// What a rank may list as beyond a replay's control although it hides nothing from a comparison,
/// or is found in the log itself. Anything else that it lists counts as unrecorded.
const ONLY_LIMITS_REPLAY: [&str; 8] = [
    GOMP_REDUCTIONS,
    GOMP_SCHEDULE,
    "MPI_Request_free of a wildcard receive",
    "MPI from several threads at once",
    "OpenMP cancellation",
    "OpenMP on a thread with no pedigree",
    "OpenMP task placement",
    "data that could not be hashed",
];

/// The caveats that the ranks recorded about themselves.
pub(super) fn stated(ranks: &[Rank; 2]) -> Vec<Caveat> {
    let infos = ranks.iter().flat_map(|rank| &rank.info);
    let names = infos.flat_map(|info| info.uncontrolled.keys().cloned());
    let unrecorded = names.filter(|name| !ONLY_LIMITS_REPLAY.contains(&name.as_str()));
    let mut caveats: Vec<_> = unrecorded.map(Caveat::Unrecorded).collect();
    let accesses = (ranks.each_ref()).map(|rank| rank.info.as_ref().map(|info| info.accesses));
    if accesses.contains(&Some(None)) && accesses.contains(&Some(Some(true))) {
        caveats.push(Caveat::Unrecorded(
            "calls on files and windows, by provscope 0.1".into(),
        ));
    }
    if ranks[0].calls.is_some() != ranks[1].calls.is_some() {
        caveats.push(Caveat::OneCallLog);
    }
    let ends = (ranks.each_ref()).map(|rank| rank.info.as_ref().map(|info| info.end));
    if let [Some(End::Exited(first)), Some(End::Exited(second))] = ends
        && first != second
    {
        caveats.push(Caveat::ExitStatuses([first, second]));
    }
    caveats
}

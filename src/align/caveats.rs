//! What limits the comparison of a rank, or differs without being a branch or a message.

use std::fmt;

use provscope_trace::rank::{End, NESTED_CALLS};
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
    ExitStatuses([i32; 2]),
}

/// Those that the ranks say about themselves.
pub(super) fn stated(ranks: &[Rank; 2]) -> Vec<Caveat> {
    let infos = ranks.iter().flat_map(|rank| &rank.info);
    let names = infos.flat_map(|info| info.uncontrolled.keys().cloned());
    // The other phrases are about orders that a replay cannot force.
    let unrecorded = names.filter(|name| !name.contains(' ') || name == NESTED_CALLS);
    let mut caveats: Vec<_> = unrecorded.map(Caveat::Unrecorded).collect();
    let ends = (ranks.each_ref()).map(|rank| rank.info.as_ref().map(|info| info.end));
    if let [Some(End::Exited(first)), Some(End::Exited(second))] = ends
        && first != second
    {
        caveats.push(Caveat::ExitStatuses([first, second]));
    }
    caveats
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bounded => f.write_str(
                "the calls were aligned a window at a time, so a long difference may look longer \
                 than it is",
            ),
            Self::VagueSites => f.write_str(
                "the builds differ and their lines cannot be matched, so some call sites are not \
                 told apart",
            ),
            Self::Unrecorded(what) => write!(f, "not recorded, so not compared: {what}"),
            Self::ExitStatuses([first, second]) => {
                write!(
                    f,
                    "the exit status is {first} in one run and {second} in the other"
                )
            }
        }
    }
}

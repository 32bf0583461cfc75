//! What a navigator answers.

use provscope_trace::merge::{Kind, Presence};
use provscope_trace::position::{Level, Node, Position};

/// One event of the merge, or its end.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub presence: Presence,
    /// In each run that has the event, in terms of that run's build. Empty in the others.
    pub positions: [Position; 2],
    /// Each run's blocks before this event.
    pub blocks: [u64; 2],
    /// Each run's MPI calls before this event.
    pub calls: [u64; 2],
    /// Divergences before this event.
    pub divergences: u64,
    /// How far into its stream each run is.
    pub offsets: [u64; 2],
    /// Set if the runs go different ways after this event.
    pub parting: Option<Parting>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parting {
    pub kind: Kind,
    pub site: [Node; 2],
    /// Each run's next event, unless it ends.
    pub next: [Option<Level>; 2],
}

impl Step {
    /// The position in a run that has the event. Empty at the end.
    pub fn position(&self) -> &Position {
        &self.positions[self.presence.leader().unwrap_or(0)]
    }
}

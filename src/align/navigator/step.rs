//! What a navigator is asked, and what it answers.

use provscope_trace::merge::{Kind, Presence, Snapshot};
use provscope_trace::position::{Key, Level, Node, Position};
use provscope_trace::program::Program;
use provscope_trace::walk;

/// A point between events. By default, the start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target(Position);

impl Target {
    /// Just before an event, or before all that is in a frame or iteration.
    pub fn at(levels: &Position) -> Self {
        Self(levels.clone())
    }

    /// Just after an event, or after all that is in a frame or iteration.
    pub fn after(levels: &Position) -> Self {
        Self::within(levels, Key::LAST)
    }

    /// Just before those children of a frame or iteration whose keys are at least this.
    pub fn within(levels: &Position, key: Key) -> Self {
        Self(levels.with(levels.len(), &[Level::named(key)]))
    }

    pub fn end() -> Self {
        Self::after(&Position::default())
    }

    /// Just before a walker's event.
    pub(super) fn at_walker(walker: &walk::Snapshot, program: &Program) -> Self {
        walker.position(program).map_or_else(Self::end, Self)
    }

    pub(super) fn is_passed_by(&self, merge: &Snapshot, program: &Program) -> bool {
        merge.presence.leader().is_none_or(|side| {
            let walker = &merge.walkers[side];
            let shared = walker.stack().shared(&self.0);
            let own = (walker.stack().key(shared)).unwrap_or_else(|| walker.event(program).key);
            let is_last = shared + 1 == self.0.len();
            (self.0.key(shared)).is_none_or(|key| own > key || (own == key && is_last))
        })
    }
}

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

//! Points between the events of a merge, to which a seeker can go.

use provscope_trace::merge::Snapshot;
use provscope_trace::position::{Key, Level, Position};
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

    pub fn is_passed_by(&self, merge: &Snapshot, program: &Program) -> bool {
        merge.presence.leader().is_none_or(|side| {
            let walker = &merge.walkers[side];
            let shared = walker.stack().shared(&self.0);
            let own = (walker.stack().key(shared)).unwrap_or_else(|| walker.event(program).key);
            let is_last = shared + 1 == self.0.len();
            (self.0.key(shared)).is_none_or(|key| own > key || (own == key && is_last))
        })
    }
}

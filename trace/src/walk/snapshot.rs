//! Saving and restoring a walker, at a cost that follows what changed and not how deep it is.

use serde::{Deserialize, Serialize};

use super::{State, Walker};
use crate::position::{Level, Position};
use crate::program::Program;

/// All that a walker needs to carry on from an event.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    /// With an empty stack.
    state: State,
    /// A [`crate::merge::Trail`] writes this, as its difference from the one before.
    #[serde(skip)]
    pub(crate) stack: Position,
}

/// How many outer levels of a walker's stack are as they were at two earlier times.
#[derive(Clone, Default)]
pub(super) struct Unchanged {
    since_asked: usize,
    since_saved: usize,
    /// The stack when it was last saved or restored.
    saved: Position,
}

impl Snapshot {
    /// The calls and loops around the event.
    pub fn stack(&self) -> &Position {
        &self.stack
    }

    pub fn event(&self, program: &Program) -> Level {
        self.state.event(program)
    }

    /// `None` past the last event.
    pub fn position(&self, program: &Program) -> Option<Position> {
        (!self.has_ended()).then(|| self.stack.with(self.stack.len(), &[self.event(program)]))
    }

    pub fn has_ended(&self) -> bool {
        self.state.ended().is_some()
    }

    /// See [`State::blocks`].
    pub fn blocks(&self) -> u64 {
        self.state.blocks()
    }

    /// See [`State::calls`].
    pub fn calls(&self) -> u64 {
        self.state.calls()
    }
}

impl Walker {
    pub fn snapshot(&mut self) -> Snapshot {
        self.note_changes();
        let stack = std::mem::take(&mut self.state.cursor.stack);
        let Unchanged {
            since_saved, saved, ..
        } = &mut self.unchanged;
        *saved = saved.with(*since_saved, &stack[*since_saved..]);
        *since_saved = stack.len();
        let state = self.state.clone();
        self.state.cursor.stack = stack;
        Snapshot {
            state,
            stack: saved.clone(),
        }
    }

    /// Goes to where a walker of the same program and stream was.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.note_changes();
        let unchanged = &mut self.unchanged;
        // A position occurs once in a run, so levels with equal keys are equal altogether.
        let kept = (unchanged.saved.shared(&snapshot.stack)).min(unchanged.since_saved);
        let mut stack = std::mem::take(&mut self.state.cursor.stack);
        stack.truncate(kept);
        snapshot.stack.complete(&mut stack);
        *unchanged = Unchanged {
            since_asked: unchanged.since_asked.min(kept),
            since_saved: stack.len(),
            saved: snapshot.stack.clone(),
        };
        self.state = snapshot.state.clone();
        self.state.cursor.stack = stack;
    }

    /// How many outer levels of the position are as they were when this was last asked.
    #[inline]
    pub(crate) fn take_untouched(&mut self) -> usize {
        self.note_changes();
        std::mem::replace(&mut self.unchanged.since_asked, self.state.stack().len())
    }

    #[inline]
    fn note_changes(&mut self) {
        let (cursor, unchanged) = (&mut self.state.cursor, &mut self.unchanged);
        let untouched = std::mem::replace(&mut cursor.touched, 2 * cursor.stack.len()) / 2;
        unchanged.since_asked = unchanged.since_asked.min(untouched);
        unchanged.since_saved = unchanged.since_saved.min(untouched);
    }
}

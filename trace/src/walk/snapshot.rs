//! Saving and restoring a walker, at a cost that follows what changed and not how deep it is.
//!
//! A restored walker unpacks only its innermost levels, and the others as it returns to them. Its
//! cursor knows nothing of those, and counts depths from the first level that it has.

use serde::{Deserialize, Serialize};

use super::{State, Walker};
use crate::map::MAX_LOOP_DEPTH;
use crate::position::{Level, Position};
use crate::program::Program;

/// So many levels hold the innermost frame and all its loops, and are never left packed.
const MARGIN: usize = MAX_LOOP_DEPTH + 2;
/// The fewest levels that are unpacked at a time.
const WINDOW: usize = 2 * MARGIN;

/// All that a walker needs to carry on from an event.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    /// With an empty stack.
    state: State,
    /// A [`crate::merge::CheckpointList`] writes this, as its difference from the one before.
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
        *saved = saved.with(*since_saved, &stack[*since_saved - self.state.packed..]);
        *since_saved = saved.len();
        let state = self.state.clone();
        self.state.cursor.stack = stack;
        Snapshot {
            state,
            stack: saved.clone(),
        }
    }

    /// Goes to where a walker of the same program and stream was.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        let (mut state, depth) = (snapshot.state.clone(), snapshot.stack.len());
        let cursor = &mut state.cursor;
        let counted_at = cursor.counted.map_or(depth, |it| state.packed + it.depth);
        state.packed = depth.saturating_sub(WINDOW).min(counted_at);
        cursor.stack = std::mem::take(&mut self.state.cursor.stack);
        cursor.stack.clear();
        (snapshot.stack).unpack(state.packed..depth, &mut cursor.stack);
        cursor.touched = 2 * cursor.stack.len();
        if let Some(counted) = &mut cursor.counted {
            counted.depth = counted_at - state.packed;
        }
        self.state = state;
        self.unchanged = Unchanged {
            since_asked: depth,
            since_saved: depth,
            saved: snapshot.stack.clone(),
        };
    }

    /// The calls and loops around the current event, from `depth` inwards.
    pub fn stack_from(&mut self, depth: usize) -> &[Level] {
        self.reach(depth);
        let own = self.state.cursor.stack.get(depth - self.state.packed..);
        own.unwrap_or_default()
    }

    /// Makes sure that the level at `depth` is unpacked.
    #[inline(always)]
    pub(crate) fn reach(&mut self, depth: usize) {
        if depth < self.state.packed {
            // Doubling keeps the copying linear.
            let at_least = self.state.cursor.stack.len().max(WINDOW);
            self.unpack_to(depth.min(self.state.packed.saturating_sub(at_least)));
        }
    }

    #[cold]
    pub(super) fn unpack_to(&mut self, depth: usize) {
        let State { cursor, packed, .. } = &mut self.state;
        let added = *packed - depth;
        let mut stack = Vec::with_capacity(added + cursor.stack.len());
        self.unchanged.saved.unpack(depth..*packed, &mut stack);
        stack.append(&mut cursor.stack);
        (cursor.stack, *packed) = (stack, depth);
        cursor.touched += 2 * added;
        if let Some(counted) = &mut cursor.counted {
            counted.depth += added;
        }
    }

    /// The cursor may return from no frame outside this many of its levels.
    #[inline(always)]
    pub(super) fn floor(&self) -> usize {
        if self.state.packed > 0 { MARGIN } else { 0 }
    }

    /// How many outer levels of the position are as they were when this was last asked, or
    /// the walker restored.
    #[inline]
    pub(crate) fn take_untouched(&mut self) -> usize {
        self.note_changes();
        std::mem::replace(&mut self.unchanged.since_asked, self.state.depth())
    }

    /// How many outer levels are still open since then, whatever their iterations.
    #[inline]
    pub(crate) fn still_open(&self) -> usize {
        self.state.packed + self.state.cursor.touched.div_ceil(2)
    }

    #[inline]
    fn note_changes(&mut self) {
        let (cursor, unchanged) = (&mut self.state.cursor, &mut self.unchanged);
        let touched = std::mem::replace(&mut cursor.touched, 2 * cursor.stack.len());
        let untouched = self.state.packed + touched / 2;
        unchanged.since_asked = unchanged.since_asked.min(untouched);
        unchanged.since_saved = unchanged.since_saved.min(untouched);
    }
}

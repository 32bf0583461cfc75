//! Moves two walkers through the bytes that their streams have in common, decoding them once.
//!
//! In two builds, the first walker executes the [`Twins`]' code, and the second is put on the twins
//! of where that leads.

use super::cursor::{Counted, Cursor};
use super::fast::Limits;
use super::shortcuts::Shortcuts;
use super::{ExecutedNodes, Walker};
use crate::position::{Level, LevelKind};
use crate::prefix;
use crate::program::{Op, Twins};

/// How many callers are checked to be of one build before a lockstep move stops returning.
const CHECKED_CALLERS: usize = 32;

/// What two walkers carry from one lockstep move to the next.
#[derive(Default)]
pub(crate) struct Lockstep {
    equal: EqualBytes,
    pub shortcuts: Shortcuts,
    /// What both have executed in such moves.
    pub executed: ExecutedNodes,
}

/// A stretch of two streams that was found equal, so that it is compared only once.
#[derive(Default)]
struct EqualBytes {
    starts: [u64; 2],
    len: u64,
}

impl Walker {
    /// In lockstep, this rises with each block that is an event.
    #[inline]
    pub(crate) fn visible_blocks(&self) -> u64 {
        self.state.cursor.blocks - self.state.cursor.hidden
    }

    /// Whether two walkers at one position execute the same instruction next, with the same result.
    #[inline]
    pub(crate) fn can_lockstep_with(&self, partner: &Walker) -> bool {
        let next = self.state.cursor.next;
        let decides = || matches!(self.program.ops[next as usize], Op::Decide { .. });
        let is_same = match self.program.twins() {
            Some(twins) => {
                let counted = counted_header(&self.state.cursor);
                twins.node(next) == partner.state.cursor.next
                    && !twins.is_barrier(next)
                    && !counted.is_some_and(|header| twins.is_barrier(header))
            }
            None => next == partner.state.cursor.next,
        };
        is_same
            && (self.state.offset < self.last_known && partner.state.offset < partner.last_known)
            && (self.unread().first() == partner.unread().first() || !decides())
    }

    /// Moves two walkers that can move in lockstep. Says whether they now stand at a later event.
    ///
    /// [`Walker::take_untouched`] must have been called on both since they last moved.
    pub(crate) fn move_in_lockstep(
        &mut self,
        partner: &mut Walker,
        shared: &mut Lockstep,
        budget: u64,
    ) -> bool {
        if self.state.packed != partner.state.packed {
            let packed = self.state.packed.min(partner.state.packed);
            self.unpack_to(packed);
            partner.unpack_to(packed);
        }
        let (own, other) = (&self.state.cursor, &partner.state.cursor);
        if twin_counted(self.program.twins(), own) != other.counted {
            return self.skip_with(partner, budget);
        }
        let (offset, blocks, calls) = (self.state.offset, own.blocks, own.calls);
        let equal_end = offset + self.equal_len(partner, &mut shared.equal);
        let mut limits = Limits::new(own, equal_end, budget);
        limits.floor = self.common_floor(partner).max(self.floor());
        limits.reaches_event = true;
        std::mem::swap(self.executed(), &mut shared.executed);
        let (_, moved) = self.with_input(|cursor, program, input| {
            let code = program.twins().map_or(program, |it| &it.code);
            (shared.shortcuts).execute_until(cursor, code, input, limits)
        });
        std::mem::swap(self.executed(), &mut shared.executed);
        let shift = partner.state.offset.wrapping_sub(offset);
        let (own, other) = (&self.state.cursor, &mut partner.state.cursor);
        let twins = self.program.twins();
        let twin = |level| twins.map_or(level, |it| it.level(level));
        other.copy_stack_changes(own, shift, twin);
        other.next = twins.map_or(own.next, |it| it.node(own.next));
        (other.callbacks, other.counted) = (own.callbacks, twin_counted(twins, own));
        other.blocks += own.blocks - blocks;
        other.calls += own.calls - calls;
        if own.idle_from > blocks {
            other.idle_from = other.blocks - (own.blocks - own.idle_from);
        }
        if moved {
            other.event = twin(own.event);
            other.event.mark = other.calls.saturating_sub(1);
        }
        partner.state.offset = self.state.offset.wrapping_add(shift);
        self.within_limits() & partner.within_limits() & moved
    }

    /// Passes the iterations of a counted loop that both have left. Says whether there were any.
    fn skip_with(&mut self, partner: &mut Walker, budget: u64) -> bool {
        let iterations = self.skippable(budget).min(partner.skippable(budget));
        self.skip(iterations);
        partner.skip(iterations);
        iterations > 0
    }

    /// How many unread bytes the two current pieces have in common, short of a killed run's last.
    fn equal_len(&self, partner: &Walker, equal: &mut EqualBytes) -> u64 {
        let walkers = [self, partner];
        let [own, other] =
            [0, 1].map(|side| walkers[side].state.offset.wrapping_sub(equal.starts[side]));
        let len = if own == other && own < equal.len {
            equal.len - own
        } else {
            *equal = EqualBytes {
                starts: walkers.map(Walker::offset),
                len: prefix::same([self.unread(), partner.unread()], |[own, other]| {
                    self.program.twins().and_then(|it| it.id(own)) == Some(other)
                }) as u64,
            };
            equal.len
        };
        let [own, other] = walkers.map(|walker| walker.last_known - 1 - walker.state.offset);
        len.min(own).min(other)
    }

    /// The depth from which both stacks are in the same copy of the code, or in twins. An inline
    /// function has a copy in each module.
    fn common_floor(&self, partner: &Walker) -> usize {
        let is_same = |(own, other): &(&Level, &Level)| match self.program.twins() {
            Some(twins) => {
                twins.node(own.node.0) == other.node.0
                    && (own.kind != LevelKind::Frame || !twins.is_barrier(own.node.0))
            }
            None => own.node == other.node,
        };
        let stack = &self.state.cursor.stack;
        let pairs = stack.iter().zip(&partner.state.cursor.stack).rev();
        stack.len() - pairs.take(CHECKED_CALLERS).take_while(is_same).count()
    }
}

#[inline]
fn counted_header(cursor: &Cursor) -> Option<u32> {
    Some(cursor.stack.get(cursor.counted?.depth)?.node.0)
}

#[inline]
fn twin_counted(twins: Option<&Twins>, cursor: &Cursor) -> Option<Counted> {
    let mut counted = cursor.counted?;
    if let Some((twins, exit)) = twins.zip(counted.exit) {
        counted.exit = twins.exit(counted_header(cursor)?, exit);
    }
    Some(counted)
}

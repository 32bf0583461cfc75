//! Moves two walkers through the bytes that their streams have in common, decoding them once.

use super::fast::Limits;
use super::{ExecutedNodes, Walker};
use crate::program::Op;

/// How many callers are checked to be of one build before a lockstep move stops returning.
const CHECKED_CALLERS: usize = 32;

/// What two walkers carry from one lockstep move to the next.
#[derive(Default)]
pub(crate) struct Lockstep {
    equal: EqualBytes,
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
    /// Whether two walkers at one position execute the same instruction next, with the same result.
    #[inline]
    pub(crate) fn can_lockstep_with(&self, partner: &Walker) -> bool {
        let next = self.state.cursor.next;
        let decides = || matches!(self.program.ops[next as usize], Op::Decide { .. });
        next == partner.state.cursor.next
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
        if own.counted != other.counted {
            return self.skip_with(partner, budget);
        }
        let (offset, blocks, calls) = (self.state.offset, own.blocks, own.calls);
        let equal_end = offset + self.equal_len(partner, &mut shared.equal);
        let mut limits = Limits::new(own, equal_end, budget);
        limits.floor = self.common_floor(partner).max(self.floor());
        std::mem::swap(self.executed(), &mut shared.executed);
        let (_, moved) = self.execute_until(limits);
        std::mem::swap(self.executed(), &mut shared.executed);
        let shift = partner.state.offset.wrapping_sub(offset);
        let (own, other) = (&self.state.cursor, &mut partner.state.cursor);
        other.copy_stack_changes(own, shift);
        (other.next, other.callbacks, other.counted) = (own.next, own.callbacks, own.counted);
        other.blocks += own.blocks - blocks;
        other.calls += own.calls - calls;
        if own.idle_from > blocks {
            other.idle_from = other.blocks - (own.blocks - own.idle_from);
        }
        if moved {
            other.event = own.event;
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
                len: common_prefix(self.unread(), partner.unread()) as u64,
            };
            equal.len
        };
        let [own, other] = walkers.map(|walker| walker.last_known - 1 - walker.state.offset);
        len.min(own).min(other)
    }

    /// The depth from which both stacks are in the same copy of the code. An inline function has
    /// one in each module, and a rebuilt function one in each build.
    fn common_floor(&self, partner: &Walker) -> usize {
        let stack = &self.state.cursor.stack;
        let pairs = stack.iter().zip(&partner.state.cursor.stack).rev();
        let same = pairs
            .take(CHECKED_CALLERS)
            .take_while(|(own, other)| own.node == other.node);
        stack.len() - same.count()
    }
}

#[inline]
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    if a.first() != b.first() {
        return 0;
    }
    let whole = 16 * equal_items(a.as_chunks::<16>().0, b.as_chunks::<16>().0);
    whole + equal_items(&a[whole..], &b[whole..])
}

#[inline]
fn equal_items<T: PartialEq>(a: &[T], b: &[T]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

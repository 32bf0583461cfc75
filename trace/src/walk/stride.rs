//! Moves two walkers through the bytes that their streams have in common, decoding them once.

use super::cursor::Cursor;
use super::fast::Limits;
use super::{Footprints, Walker};
use crate::position::{Level, LevelKind};
use crate::program::Op;

/// How many callers are checked to be of one build before a stride gives up on returning further.
const CHECKED_CALLERS: usize = 32;

/// What the strides of two walkers keep from one to the next.
#[derive(Default)]
pub(crate) struct Stride {
    equal: EqualBytes,
    /// Of what both have executed in them.
    pub footprints: Footprints,
}

/// A stretch of two streams that was found equal, so that it is compared only once.
#[derive(Default)]
struct EqualBytes {
    starts: [u64; 2],
    len: u64,
}

impl Walker {
    /// Of two walkers at one position: whether they execute the same instruction next, and do not
    /// part at once.
    #[inline]
    pub(crate) fn can_stride_with(&self, twin: &Walker) -> bool {
        let next = self.state.cursor.next;
        let decides = || matches!(self.program.ops[next as usize], Op::Decide { .. });
        next == twin.state.cursor.next
            && (self.state.offset < self.last_known && twin.state.offset < twin.last_known)
            && (self.unread().first() == twin.unread().first() || !decides())
    }

    /// Moves two walkers that can stride. Says whether they now stand at a later event.
    ///
    /// Both must have had their changes taken since they last moved.
    pub(crate) fn stride(&mut self, twin: &mut Walker, kept: &mut Stride, budget: u64) -> bool {
        if self.state.packed != twin.state.packed {
            let packed = self.state.packed.min(twin.state.packed);
            self.unpack_to(packed);
            twin.unpack_to(packed);
        }
        let (own, other) = (&self.state.cursor, &twin.state.cursor);
        if own.counted != other.counted {
            return self.skip_with(twin, budget);
        }
        let (offset, blocks, calls) = (self.state.offset, own.blocks, own.calls);
        let equal_end = offset + self.equal_len(twin, &mut kept.equal);
        let mut limits = Limits::new(own, equal_end, budget);
        limits.floor = self.common_floor(twin).max(self.floor());
        std::mem::swap(self.footprints(), &mut kept.footprints);
        let (_, moved) = self.burst(limits);
        std::mem::swap(self.footprints(), &mut kept.footprints);
        let shift = twin.state.offset.wrapping_sub(offset);
        let (own, other) = (&self.state.cursor, &mut twin.state.cursor);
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
        twin.state.offset = self.state.offset.wrapping_add(shift);
        self.within_limits() & twin.within_limits() & moved
    }

    /// Passes the iterations of a counted loop that both have left. Says whether there were any.
    fn skip_with(&mut self, twin: &mut Walker, budget: u64) -> bool {
        let iterations = self.skippable(budget).min(twin.skippable(budget));
        self.skip(iterations);
        twin.skip(iterations);
        iterations > 0
    }

    /// How many unread bytes the two current pieces have in common, short of a killed run's last.
    fn equal_len(&self, twin: &Walker, equal: &mut EqualBytes) -> u64 {
        let walkers = [self, twin];
        let [own, other] =
            [0, 1].map(|side| walkers[side].state.offset.wrapping_sub(equal.starts[side]));
        let len = if own == other && own < equal.len {
            equal.len - own
        } else {
            *equal = EqualBytes {
                starts: walkers.map(Walker::offset),
                len: common_prefix(self.unread(), twin.unread()) as u64,
            };
            equal.len
        };
        let [own, other] = walkers.map(|walker| walker.last_known - 1 - walker.state.offset);
        len.min(own).min(other)
    }

    /// The depth from which both stacks are in the same copy of the code. An inline function has
    /// one in each module, and a rebuilt function one in each build.
    fn common_floor(&self, twin: &Walker) -> usize {
        let stack = &self.state.cursor.stack;
        let pairs = stack.iter().zip(&twin.state.cursor.stack).rev();
        let same = pairs
            .take(CHECKED_CALLERS)
            .take_while(|(own, other)| own.node == other.node);
        stack.len() - same.count()
    }
}

impl Cursor {
    /// Does to the stack what `twin`, whose offsets are lower by `shift`, has done to its own.
    fn copy_stack_changes(&mut self, twin: &Cursor, shift: u64) {
        let kept = twin.touched / 2;
        let iterated_mark = (twin.touched % 2 == 1).then(|| self.stack[kept].mark);
        self.stack.truncate(kept);
        self.stack
            .extend(twin.stack[kept..].iter().map(|level| Level {
                mark: match level.kind {
                    LevelKind::Frame => level.mark.wrapping_add(shift),
                    _ => self.calls,
                },
                ..*level
            }));
        if let Some(mark) = iterated_mark {
            self.stack[kept].mark = mark;
        }
        self.touched = twin.touched;
    }
}

#[inline]
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    if a.first() != b.first() {
        return 0;
    }
    let (a_words, b_words) = (a.as_chunks::<16>().0, b.as_chunks::<16>().0);
    let whole = 16
        * a_words
            .iter()
            .zip(b_words)
            .take_while(|(a, b)| a == b)
            .count();
    whole
        + a[whole..]
            .iter()
            .zip(&b[whole..])
            .take_while(|(a, b)| a == b)
            .count()
}

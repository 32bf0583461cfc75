//! Moves that pass many events at once. None passes an MPI call.
//!
//! Each has a budget of blocks, and whatever that is, takes about a millisecond at most: only the
//! iterations of counted loops, which cost nothing to pass, can take it further than that.

use super::cursor::{Cursor, Flow, Input};
use super::{MAX_TOTAL, Walker};
use crate::position::{Level, LevelKind};
use crate::program::Program;

/// How many callers are checked to be of one build before a stride gives up on returning further.
const CHECKED_CALLERS: usize = 32;
/// How many blocks one move executes at most, skipped ones aside.
const MAX_WALKED: u64 = 1 << 17;

/// A stretch of two streams that was found equal, so that it is compared only once.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct EqualBytes {
    starts: [u64; 2],
    len: u64,
}

/// Where a burst of instructions stops.
pub(super) struct Limits {
    /// Consume no byte from this offset on.
    offset: u64,
    /// Stop once the block count reaches this, which rises with what is skipped.
    blocks: u64,
    /// Skip to no block count beyond this.
    budget_end: u64,
    /// Stop once [`Cursor::touched`] falls below this.
    touched: usize,
    /// Return from no frame outside this many levels.
    pub floor: usize,
}

impl Limits {
    fn new(cursor: &Cursor, offset: u64, budget: u64) -> Self {
        Self {
            offset,
            blocks: cursor.blocks + budget.min(MAX_WALKED),
            budget_end: cursor.blocks + budget.min(MAX_TOTAL),
            touched: 0,
            floor: 0,
        }
    }

    #[inline(always)]
    pub fn confine(&self, input: &mut Input) {
        let allowed = self.offset.saturating_sub(input.base);
        input.bytes = &input.bytes[..allowed.min(input.bytes.len() as u64) as usize];
    }

    #[inline(always)]
    pub fn are_reached(&self, cursor: &Cursor) -> bool {
        cursor.blocks >= self.blocks || cursor.touched < self.touched
    }

    /// Passes as many iterations of a counted loop as it may, and says whether there were any.
    #[inline(always)]
    pub fn skip(&mut self, cursor: &mut Cursor) -> bool {
        // A skip moves the current event, so it must stay within the level that is being left.
        if (cursor.counted).is_none_or(|counted| 2 * counted.depth + 1 < self.touched) {
            return false;
        }
        let before = cursor.blocks;
        cursor.skip(cursor.skippable(self.budget_end.saturating_sub(before)));
        self.blocks = (self.blocks + (cursor.blocks - before)).min(self.budget_end);
        cursor.blocks > before
    }
}

/// Executes until a limit or anything unusual. Gives the last flow, and whether an event passed.
#[inline(always)]
fn burst(
    cursor: &mut Cursor,
    program: &Program,
    input: &mut Input,
    mut limits: Limits,
) -> (Flow, bool) {
    limits.confine(input);
    let mut moved = limits.skip(cursor);
    loop {
        let flow = match cursor.choose(program, input, limits.floor) {
            Ok(edge) => leap(cursor, program, input, edge, &limits),
            Err(flow) => flow,
        };
        match flow {
            Flow::Event => moved = true,
            Flow::Quiet => moved |= limits.skip(cursor),
            Flow::MpiEvent => return (flow, true),
            Flow::Hungry | Flow::Unusual => return (flow, moved),
        }
        if limits.are_reached(cursor) {
            return (flow, moved);
        }
    }
}

/// Takes an edge, and then decision after decision for as long as they stay in one loop.
#[inline(always)]
pub(super) fn leap(
    cursor: &mut Cursor,
    program: &Program,
    input: &mut Input,
    edge: u32,
    limits: &Limits,
) -> Flow {
    let depth = cursor.stack.len().saturating_sub(1);
    let may_iterate = 2 * depth + 1 >= limits.touched;
    let mut leap = program.leaps[edge as usize];
    let (mut at, mut blocks, mut iterations) = (input.at, cursor.blocks, 0);
    loop {
        blocks += u64::from(leap.passed);
        let choice = input
            .bytes
            .get(at)
            .map_or(u8::MAX, |tag| tag.wrapping_sub(1));
        let goes_on = leap.stays && (may_iterate || !leap.iterates) && blocks < limits.blocks;
        if choice >= leap.choices || !goes_on {
            break;
        }
        (at, blocks, iterations) = (at + 1, blocks + 1, iterations + u64::from(leap.iterates));
        leap = program.leaps[(leap.first_choice + u32::from(choice)) as usize];
    }
    (input.at, cursor.blocks) = (at, blocks);
    if iterations > 0 {
        cursor.iterate(depth, iterations);
    }
    cursor.take(program, &program.edges[leap.last_edge as usize])
}

impl Walker {
    /// Goes to the first event outside the level at `depth` (with `whole_loop`, outside all its
    /// iterations). Stops earlier at an MPI call, or after about `budget` blocks. False where
    /// [`Walker::step`] is.
    pub fn leave(&mut self, depth: usize, whole_loop: bool, budget: u64) -> bool {
        if depth >= self.state.cursor.stack.len() {
            return self.step();
        }
        let touched = 2 * depth + if whole_loop { 1 } else { 2 };
        self.run(touched, budget, |walker, limits| walker.burst(limits).0)
    }

    /// Goes to the next MPI call or root, or about `budget` blocks on.
    pub fn run_on(&mut self, budget: u64) -> bool {
        self.run(0, budget, |walker, limits| walker.burst(limits).0)
    }

    /// Makes one burst, and then goes on to an event if that ended between two.
    pub(super) fn run(
        &mut self,
        touched: usize,
        budget: u64,
        burst: impl FnOnce(&mut Self, Limits) -> Flow,
    ) -> bool {
        if self.state.ended.is_some() {
            return false;
        }
        if self.state.offset >= self.last_known {
            return self.step();
        }
        let limits = Limits {
            touched,
            ..Limits::new(&self.state.cursor, self.last_known - 1, budget)
        };
        let touched_before = std::mem::replace(&mut self.state.cursor.touched, usize::MAX);
        let flow = burst(self, limits);
        self.state.cursor.touched = self.state.cursor.touched.min(touched_before);
        match flow {
            Flow::Event | Flow::MpiEvent => self.within_limits(),
            Flow::Quiet | Flow::Hungry | Flow::Unusual => self.within_limits() && self.step(),
        }
    }

    #[inline(never)]
    fn burst(&mut self, limits: Limits) -> (Flow, bool) {
        self.with_input(|cursor, program, input| burst(cursor, program, input, limits))
    }

    /// Moves two walkers that stand at one position through the bytes that their streams have in
    /// common, decoding them once. Says whether they now stand at a later event.
    ///
    /// Both must have had their changes taken since they last moved.
    pub(crate) fn stride(
        &mut self,
        twin: &mut Walker,
        equal: &mut EqualBytes,
        budget: u64,
    ) -> bool {
        let (own, other) = (&self.state.cursor, &twin.state.cursor);
        let dry = self.state.offset >= self.last_known || twin.state.offset >= twin.last_known;
        if own.next != other.next || dry {
            return false;
        }
        if own.counted != other.counted {
            return self.skip_with(twin, budget);
        }
        let (offset, blocks, calls) = (self.state.offset, own.blocks, own.calls);
        let equal_end = offset + self.equal_len(twin, equal);
        let (_, moved) = self.burst(Limits {
            floor: self.common_floor(twin),
            ..Limits::new(&self.state.cursor, equal_end, budget)
        });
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
    pub(crate) fn skip_with(&mut self, twin: &mut Walker, budget: u64) -> bool {
        let (own, other) = (&mut self.state.cursor, &mut twin.state.cursor);
        let budget = budget.min(MAX_TOTAL);
        let iterations = own.skippable(budget).min(other.skippable(budget));
        own.skip(iterations);
        other.skip(iterations);
        iterations > 0
    }

    /// In a counted loop, from its third iteration on, the blocks of one iteration.
    pub(crate) fn repeated_blocks(&self) -> Option<u64> {
        let counted = self.state.cursor.counted?;
        (self.state.stack().get(counted.depth)?.key.count > 2).then_some(counted.weight)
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
        let pairs = self.state.stack().iter().zip(twin.state.stack()).rev();
        let same = pairs
            .take(CHECKED_CALLERS)
            .take_while(|(own, other)| own.node == other.node);
        self.state.stack().len() - same.count()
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

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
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

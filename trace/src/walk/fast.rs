//! Moves that pass many events at once. None passes an MPI call.

use super::Walker;
use super::cursor::{Cursor, Flow, Input};
use crate::position::LevelKind;
use crate::program::Program;

/// How many callers are checked to be of one build before a stride gives up on returning further.
const CHECKED_CALLERS: usize = 32;

/// A stretch of two streams that was found equal, so that it is compared only once.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct EqualBytes {
    starts: [u64; 2],
    len: u64,
}

#[derive(Clone, Copy)]
struct Limits {
    /// Consume no byte from this offset on.
    offset: u64,
    /// Stop once the block count reaches this.
    blocks: u64,
    /// Stop once [`Cursor::touched`] falls below this.
    touched: usize,
    floor: usize,
}

/// Executes until a limit or anything unusual. Gives the last flow, and whether an event passed.
#[inline(always)]
fn burst(
    cursor: &mut Cursor,
    program: &Program,
    input: &mut Input,
    limits: Limits,
) -> (Flow, bool) {
    let allowed = limits
        .offset
        .saturating_sub(input.base)
        .min(input.bytes.len() as u64);
    input.bytes = &input.bytes[..allowed as usize];
    // A skip moves the current event, so it must stay within the level that is being left.
    let skip = |cursor: &mut Cursor| {
        let inside = cursor
            .counted
            .is_some_and(|counted| 2 * counted.depth + 1 >= limits.touched);
        let iterations = if inside {
            cursor.skippable(limits.blocks.saturating_sub(cursor.blocks))
        } else {
            0
        };
        cursor.skip(iterations);
        iterations > 0
    };
    let mut moved = skip(cursor);
    loop {
        let flow = match cursor.choose(program, input, limits.floor) {
            Ok(edge) => leap(cursor, program, input, edge, limits),
            Err(flow) => flow,
        };
        match flow {
            Flow::Event => moved = true,
            Flow::Quiet => moved |= skip(cursor),
            Flow::MpiEvent => return (flow, true),
            Flow::Hungry | Flow::Unusual => return (flow, moved),
        }
        if cursor.blocks >= limits.blocks || cursor.touched < limits.touched {
            return (flow, moved);
        }
    }
}

/// Takes an edge, and then decision after decision for as long as they stay in one loop.
#[inline(always)]
fn leap(
    cursor: &mut Cursor,
    program: &Program,
    input: &mut Input,
    edge: u32,
    limits: Limits,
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
        self.run(2 * depth + if whole_loop { 1 } else { 2 }, budget)
    }

    /// Goes to the next MPI call or root, or about `budget` blocks on.
    pub fn run_on(&mut self, budget: u64) -> bool {
        self.run(0, budget)
    }

    fn run(&mut self, touched: usize, budget: u64) -> bool {
        if self.state.ended.is_some() {
            return false;
        }
        let limits = Limits {
            offset: self.last_known - 1,
            blocks: self.state.cursor.blocks.saturating_add(budget),
            touched,
            floor: 0,
        };
        if self.state.offset >= self.last_known {
            return self.step();
        }
        let touched_before = std::mem::replace(&mut self.state.cursor.touched, usize::MAX);
        let (flow, _) = self.burst(limits);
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
        let (own, other) = (&mut self.state.cursor, &mut twin.state.cursor);
        let dry = self.state.offset >= self.last_known || twin.state.offset >= twin.last_known;
        if own.next != other.next || dry {
            return false;
        }
        if own.counted != other.counted {
            let iterations = own.skippable(budget).min(other.skippable(budget));
            own.skip(iterations);
            other.skip(iterations);
            return iterations > 0;
        }
        let (offset, blocks, calls) = (self.state.offset, own.blocks, own.calls);
        let (_, moved) = self.burst(Limits {
            offset: offset + self.equal_len(twin, equal),
            blocks: blocks.saturating_add(budget),
            touched: 0,
            floor: self.common_floor(twin),
        });

        let (own, other) = (&self.state.cursor, &mut twin.state.cursor);
        let shift = twin.state.offset.wrapping_sub(offset);
        let kept = own.touched / 2;
        let iterated_mark = (own.touched % 2 == 1).then(|| other.stack[kept].mark);
        other.stack.truncate(kept);
        other.stack.extend_from_slice(&own.stack[kept..]);
        for level in &mut other.stack[kept..] {
            level.mark = match level.kind {
                LevelKind::Frame => level.mark.wrapping_add(shift),
                _ => other.calls,
            };
        }
        if let Some(mark) = iterated_mark {
            other.stack[kept].mark = mark;
        }
        (other.next, other.callbacks, other.counted) = (own.next, own.callbacks, own.counted);
        other.touched = own.touched;
        other.blocks += own.blocks - blocks;
        other.calls += own.calls - calls;
        if moved {
            other.event = own.event;
            other.event.mark = other.calls.saturating_sub(1);
        }
        twin.state.offset = self.state.offset.wrapping_add(shift);
        self.within_limits() & twin.within_limits() & moved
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

//! Moves that pass many events at once. None passes an MPI call.
//!
//! Each has a budget of blocks, but takes about a millisecond at most whatever the budget. It goes
//! further only by skipping iterations of counted loops, which costs nothing. A search must walk one
//! whole iteration, however long, before it may skip the rest.

use super::cursor::{Cursor, Flow, Input};
use super::{MAX_TOTAL, Walker};
use crate::program::Program;

/// How many blocks one move executes at most, skipped ones aside.
const MAX_WALKED: u64 = 1 << 17;

/// Where a fast move stops.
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
    /// Go past a limit if need be, to stop on an event.
    pub reaches_event: bool,
}

impl Limits {
    #[inline]
    pub fn new(cursor: &Cursor, offset: u64, budget: u64) -> Self {
        Self {
            offset,
            blocks: cursor.blocks + budget.min(MAX_WALKED),
            budget_end: cursor.blocks + budget.min(MAX_TOTAL),
            touched: 0,
            floor: 0,
            reaches_event: false,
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

    /// Whether the move is over after an instruction with this flow.
    #[inline(always)]
    pub fn end(&self, cursor: &Cursor, flow: Flow) -> bool {
        match flow {
            Flow::Event => self.are_reached(cursor),
            Flow::NoEvent => self.are_reached(cursor) && !self.reaches_event,
            Flow::MpiEvent | Flow::NeedsInput | Flow::Unusual => true,
        }
    }

    /// Whether the move may pass so many blocks at once, and touch the stack so far out.
    #[inline(always)]
    pub fn pass(&mut self, cursor: &Cursor, touched: usize, blocks: u64, skipped: u64) -> bool {
        let may = touched >= self.touched && cursor.blocks + blocks <= self.budget_end;
        self.allow(self.blocks + skipped * u64::from(may));
        may
    }

    /// Lets the move walk to this block count, if the budget does.
    pub fn allow(&mut self, blocks: u64) {
        self.blocks = self.blocks.max(blocks.min(self.budget_end));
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
#[inline(never)]
pub(super) fn execute_until(
    cursor: &mut Cursor,
    program: &Program,
    input: &mut Input,
    mut limits: Limits,
) -> (Flow, bool) {
    limits.confine(input);
    let mut moved = limits.skip(cursor);
    loop {
        let flow = match cursor.choose(program, input, limits.floor) {
            Ok(edge) => take_fused(cursor, program, input, edge, &limits),
            Err(flow) => flow,
        };
        match flow {
            Flow::Event => moved = true,
            Flow::NoEvent => moved |= limits.skip(cursor),
            Flow::MpiEvent => return (flow, true),
            Flow::NeedsInput | Flow::Unusual => return (flow, moved),
        }
        if limits.end(cursor, flow) {
            return (flow, moved);
        }
    }
}

/// Takes an edge, and then decision after decision for as long as they stay in one loop.
#[inline(always)]
pub(super) fn take_fused(
    cursor: &mut Cursor,
    program: &Program,
    input: &mut Input,
    edge: u32,
    limits: &Limits,
) -> Flow {
    let depth = cursor.stack.len().saturating_sub(1);
    let may_iterate = 2 * depth + 1 >= limits.touched;
    let mut fused = program.fused_edges[edge as usize];
    let (mut at, mut blocks, mut iterations) = (input.at, cursor.blocks, 0);
    loop {
        blocks += u64::from(fused.passed);
        cursor.executed.mark(fused.first_block);
        let tag = input.bytes.get(at);
        let choice = tag.map_or(u8::MAX, |tag| tag.wrapping_sub(1));
        let goes_on = fused.stays && (may_iterate || !fused.iterates) && blocks < limits.blocks;
        if choice >= fused.choices || !goes_on {
            break;
        }
        (at, blocks, iterations) = (at + 1, blocks + 1, iterations + u64::from(fused.iterates));
        fused = program.fused_edges[(fused.first_choice + u32::from(choice)) as usize];
    }
    (input.at, cursor.blocks) = (at, blocks);
    if iterations > 0 {
        cursor.iterate(depth, iterations);
    }
    cursor.take(program, &program.edges[fused.last_edge as usize])
}

impl Walker {
    /// Goes to the first event outside the level at `depth` (with `whole_loop`, outside all its
    /// iterations). Stops earlier at an MPI call, or after about `budget` blocks. False where
    /// [`Walker::step`] is.
    pub fn leave(&mut self, depth: usize, whole_loop: bool, budget: u64) -> bool {
        if depth >= self.state.depth() {
            return self.step();
        }
        let touched = 2 * depth + if whole_loop { 1 } else { 2 };
        self.run(touched, budget, |walker, limits| {
            walker.execute_until(limits).0
        })
    }

    /// Goes to the next MPI call or root, or about `budget` blocks on.
    pub fn run_on(&mut self, budget: u64) -> bool {
        self.run(0, budget, |walker, limits| walker.execute_until(limits).0)
    }

    /// Goes to an event that is shortly before an offset, or stays before the first.
    pub fn approach(&mut self, offset: u64) {
        let mut budget = 1 << 16;
        while budget > 0 {
            let before = self.snapshot();
            if !self.run_on(budget) || self.offset() >= offset {
                self.restore(&before);
                budget /= 16;
            }
        }
    }

    /// Executes up to the limits, and then goes on to an event if that ended between two.
    pub(super) fn run(
        &mut self,
        touched: usize,
        mut budget: u64,
        execute_until: impl FnOnce(&mut Self, Limits) -> Flow,
    ) -> bool {
        if self.state.ended.is_some() {
            return false;
        }
        if self.state.offset >= self.last_known {
            // All that is known of a killed run from here is the rest of its counted loop.
            let weight = self.counted_loop().map_or(0, |(_, weight)| weight);
            budget = weight * self.skippable(budget);
            if budget == 0 {
                return self.step();
            }
        }
        let limits = Limits {
            touched: touched.saturating_sub(2 * self.state.packed),
            floor: self.floor(),
            ..Limits::new(&self.state.cursor, self.last_known - 1, budget)
        };
        let touched_before = std::mem::replace(&mut self.state.cursor.touched, usize::MAX);
        let flow = execute_until(self, limits);
        self.state.cursor.touched = self.state.cursor.touched.min(touched_before);
        match flow {
            Flow::Event | Flow::MpiEvent => self.within_limits(),
            Flow::NoEvent | Flow::NeedsInput | Flow::Unusual => self.within_limits() && self.step(),
        }
    }

    #[inline]
    pub(super) fn execute_until(&mut self, limits: Limits) -> (Flow, bool) {
        let (state, program) = (&mut self.state, &self.program);
        let mut input = Input::new(&self.piece, state.offset);
        let result = (self.shortcuts).execute_until(&mut state.cursor, program, &mut input, limits);
        state.offset = input.offset();
        result
    }

    /// See [`super::Shortcuts::passed`].
    pub(crate) fn bytes_in_shortcuts(&self) -> u64 {
        self.shortcuts.passed
    }

    /// In a counted loop, the depth of its level and the blocks of one iteration.
    #[inline]
    pub fn counted_loop(&self) -> Option<(usize, u64)> {
        let counted = (self.state.cursor.counted).filter(|_| self.state.ended.is_none())?;
        Some((self.state.packed + counted.depth, counted.weight))
    }

    /// Passes whole iterations of the counted loop, but stays before the one with this number.
    pub fn approach_iteration(&mut self, number: u64) {
        if let Some((depth, _)) = self.counted_loop() {
            let between = number.saturating_sub(self.key(depth).count + 1);
            self.skip(between.min(self.skippable(u64::MAX)));
        }
    }

    /// See [`Cursor::skippable`].
    pub(crate) fn skippable(&self, budget: u64) -> u64 {
        self.state.cursor.skippable(budget)
    }

    /// See [`Cursor::skip`].
    pub(crate) fn skip(&mut self, iterations: u64) {
        self.state.cursor.skip(iterations);
    }
}

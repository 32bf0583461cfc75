//! A position that moves: executes the program's instructions against the stream's tokens.
//!
//! This is the hot loop of every comparison. It handles the common tokens and leaves the rest,
//! with the state untouched, to [`super::Walker`].

use serde::{Deserialize, Serialize};

use super::{ExecutedNodes, MAX_TOTAL};
use crate::calls::Function;
use crate::position::{FunctionIndex, Key, Level, LevelKind, Node};
use crate::program::{Edge, Op, Program};
use crate::stream::Piece;
use crate::token;

/// No real loop runs this long, and a larger count would only keep a reader busy.
const MAX_COUNT: u64 = 1 << 44;
/// Keeps the keys of MPI functions and untraced callees apart from those of traced functions.
const UNTRACED: u64 = 1 << 63;

/// The result of executing one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    Event,
    /// An event that no fast move may pass.
    MpiEvent,
    NoEvent,
    /// The next token is not in the input.
    NeedsInput,
    /// The cursor cannot handle it, and has changed nothing.
    Unusual,
}

#[cold]
fn is_access(code: u64) -> bool {
    Function::from_code(code as u16).is_some_and(Function::is_new_in_format_2)
}

/// The bytes that the cursor may consume.
pub(super) struct Input<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
    /// The stream offset of `bytes`.
    pub base: u64,
}

impl<'a> Input<'a> {
    /// It is empty if the piece does not have this offset.
    #[inline(always)]
    pub fn new(piece: &'a Piece, offset: u64) -> Self {
        let (bytes, at, base) = match offset.checked_sub(piece.offset) {
            Some(at) => (&piece.bytes[..], at as usize, piece.offset),
            None => (&[][..], 0, offset),
        };
        Self { bytes, at, base }
    }

    pub fn offset(&self) -> u64 {
        self.base + self.at as u64
    }

    /// The next token's tag and value, if all of it is here. A bad tag comes with no value.
    #[inline(always)]
    pub fn peek(&self) -> Option<(u8, u64)> {
        let rest = self.bytes.get(self.at..)?;
        let tag = *rest.first()?;
        let value = match token::len(tag) {
            0 | 1 => 0,
            2 => u64::from(*rest.get(1)?),
            4 => u64::from(u32::from_le_bytes(*rest.first_chunk()?) >> 8),
            len => u64::from_le_bytes(*rest.get(..len)?.first_chunk()?) >> 8,
        };
        Some((tag, value))
    }

    /// The second word of the 16-byte token that `peek` found.
    pub fn second_word(&self) -> u64 {
        u64::from_le_bytes(std::array::from_fn(|i| self.bytes[self.at + 8 + i]))
    }

    #[inline(always)]
    fn count(&mut self) -> Result<u64, Flow> {
        let rest = self.bytes.get(self.at..).unwrap_or_default();
        let Some(count @ 1..MAX_COUNT) = token::count_at(rest) else {
            return Err(self.peek().map_or(Flow::NeedsInput, |_| Flow::Unusual));
        };
        self.at += token::len(rest[0]);
        Ok(count)
    }

    #[inline(always)]
    fn decision(&mut self, choices: u32) -> Result<u32, Flow> {
        let tag = *self.bytes.get(self.at).ok_or(Flow::NeedsInput)?;
        let narrow = u32::from(tag).wrapping_sub(1);
        if narrow < choices && tag <= token::MAX_DECISION {
            self.at += 1;
            return Ok(narrow);
        }
        match self.peek().ok_or(Flow::NeedsInput)? {
            (token::WIDE_DECISION, wide) if wide < u64::from(choices) => {
                self.at += token::len(tag);
                Ok(wide as u32)
            }
            _ => Err(Flow::Unusual),
        }
    }
}

/// The run of a counted loop that the cursor is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Counted {
    pub depth: usize,
    pub last: u64,
    pub weight: u64,
    pub is_eventless: bool,
    /// The deciding node and edge by which the last iteration leaves, once read.
    pub exit: Option<(u32, u32)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Cursor {
    /// The position, without its event.
    pub stack: Vec<Level>,
    /// The event. Of a block, only the kind and node are up to date.
    pub event: Level,
    pub next: u32,
    /// Callbacks so far under the open call at `next`.
    pub callbacks: u64,
    pub counted: Option<Counted>,
    pub blocks: u64,
    /// The block count when a token or a counted loop last accounted for the blocks.
    pub idle_from: u64,
    pub calls: u64,
    /// The outermost change to the stack since it was last asked for: twice the level's index,
    /// plus one if only its iteration rose.
    pub touched: usize,
    /// Rises with each block that is no event, unless that is skipped.
    #[serde(skip)]
    pub hidden: u64,
    #[serde(skip)]
    pub executed: ExecutedNodes,
}

impl Cursor {
    /// Executes one instruction.
    #[inline(always)]
    pub fn execute(&mut self, program: &Program, input: &mut Input, floor: usize) -> Flow {
        match self.choose(program, input, floor) {
            Ok(edge) => self.take(program, &program.edges[edge as usize]),
            Err(flow) => flow,
        }
    }

    /// Executes one instruction up to its edge, or whole if it has none. A return from the level
    /// `floor - 1` or below is unusual.
    #[inline(always)]
    pub fn choose(
        &mut self,
        program: &Program,
        input: &mut Input,
        floor: usize,
    ) -> Result<u32, Flow> {
        let node = self.next;
        Ok(match program.ops[node as usize] {
            Op::Jump(edge) => edge,
            Op::Decide { first_edge, edges } => first_edge + input.decision(edges)?,
            Op::Stay(stay) => {
                let counted = self.counted.ok_or(Flow::Unusual)?;
                let is_last = |level: &Level| level.key.count >= counted.last;
                if let Some((deciding, exit)) = counted.exit
                    && deciding == node
                    && self.stack.get(counted.depth).is_some_and(is_last)
                {
                    (self.counted, self.idle_from) = (None, self.blocks);
                    return Ok(exit);
                }
                stay
            }
            Op::Known(callee) => self.open_frame(program, self.call_key(program, 0), callee, input),
            Op::Open { returns } => match input.peek() {
                None => return Err(Flow::NeedsInput),
                Some((token::RETURNED, _)) if returns => {
                    input.at += 1;
                    (self.next, self.callbacks) = (node + 1, 0);
                    return Err(Flow::NoEvent);
                }
                Some(token) => {
                    let key = self.call_key(program, self.callbacks);
                    return Err(self.call_back(program, key, token, input));
                }
            },
            Op::Return { loops } => return Err(self.close_frame(program, loops.into(), floor)),
            Op::Start { counted_loop } => {
                return Err(self.read_count(program, counted_loop, input));
            }
            Op::Root | Op::EndProgram | Op::Abandon => return Err(Flow::Unusual),
        })
    }

    #[inline(always)]
    fn call_key(&self, program: &Program, count: u64) -> Key {
        Key::new(program.points[self.next as usize], count, 0)
    }

    /// Handles a token that says what happened under the call at `next`.
    #[inline(always)]
    pub fn call_back(
        &mut self,
        program: &Program,
        key: Key,
        (tag, value): (u8, u64),
        input: &mut Input,
    ) -> Flow {
        let (kind, flow) = match tag {
            token::ENTRY => {
                let Some(callee) = program.by_id(value) else {
                    return Flow::Unusual;
                };
                input.at += token::len(tag);
                let entry = self.open_frame(program, key, callee, input);
                return self.take(program, &program.edges[entry as usize]);
            }
            token::MPI_CALL if program.skips_accesses && is_access(value) => {
                input.at += token::len(tag);
                self.calls += 1;
                return Flow::NoEvent;
            }
            token::MPI_CALL => (LevelKind::Mpi, Flow::MpiEvent),
            token::SPAWN => (LevelKind::Spawn, Flow::MpiEvent),
            token::FOREIGN => (LevelKind::Foreign, Flow::Event),
            _ => return Flow::Unusual,
        };
        input.at += token::len(tag);
        self.executed.mark(self.next);
        self.event = Level {
            key: key.with_callee(untraced_key(tag, value)),
            kind,
            node: Node(self.next),
            function: FunctionIndex::default(),
            mark: self.calls,
        };
        self.calls += u64::from(kind == LevelKind::Mpi);
        self.callbacks += 1;
        flow
    }

    /// Gives the edge into the callee's first block.
    #[inline(always)]
    pub fn open_frame(
        &mut self,
        program: &Program,
        key: Key,
        callee: FunctionIndex,
        input: &Input,
    ) -> u32 {
        let info = &program.functions[callee.0 as usize];
        self.executed.mark(self.next);
        self.stack.push(Level {
            key: key.with_callee(info.key),
            kind: LevelKind::Frame,
            node: Node(self.next),
            function: callee,
            mark: input.offset(),
        });
        self.callbacks = 0;
        info.entry
    }

    #[inline(always)]
    pub fn close_frame(&mut self, program: &Program, loops: usize, floor: usize) -> Flow {
        let depth = match self.stack.len().checked_sub(loops + 1) {
            Some(depth) if depth >= floor => depth,
            _ => return Flow::Unusual,
        };
        let frame = self.stack[depth];
        self.unwind(depth);
        (self.next, self.callbacks) = match program.ops[frame.node.0 as usize] {
            Op::Known(_) => (frame.node.0 + 1, 0),
            _ => (frame.node.0, frame.key.count + 1),
        };
        self.event = Level {
            key: frame.key.with_callee(u64::MAX),
            kind: LevelKind::Return,
            ..frame
        };
        // Roots that share a number differ by callee, so each one's return must follow it closely.
        if depth == 0 && frame.key.point != super::roots::MAIN {
            self.event.key.callee = frame.key.callee + 1;
        }
        Flow::Event
    }

    #[inline(always)]
    pub fn unwind(&mut self, depth: usize) {
        self.stack.truncate(depth);
        self.touched = self.touched.min(2 * depth);
    }

    /// Leaves the levels from `depth` on without taking an edge, and with them any counted loop.
    pub fn escape(&mut self, depth: usize) {
        self.unwind(depth);
        self.counted = None;
    }

    /// The same for the frame at `depth`, whose call then awaits its next callback.
    pub fn escape_to_caller(&mut self, depth: usize) {
        let frame = self.stack[depth];
        self.escape(depth);
        (self.next, self.callbacks) = (frame.node.0, frame.key.count + 1);
    }

    #[inline(always)]
    pub fn take(&mut self, program: &Program, edge: &Edge) -> Flow {
        if edge.leaves > 0 {
            self.unwind(self.stack.len().saturating_sub(edge.leaves.into()));
        }
        if edge.iterates {
            self.iterate(self.stack.len().saturating_sub(1), 1);
        }
        if edge.enters > 0 {
            if edge.enters > 1 {
                self.enter_outer_loops(program, edge.innermost, edge.enters - 1, edge.to);
            }
            self.enter_loop(program, edge.innermost, edge.to);
        }
        self.next = edge.next;
        self.blocks += 1;
        self.executed.mark(edge.to);
        if edge.hidden {
            self.hidden += 1;
            return Flow::NoEvent;
        }
        (self.event.kind, self.event.node) = (LevelKind::Block, Node(edge.to));
        Flow::Event
    }

    #[inline(always)]
    pub fn iterate(&mut self, depth: usize, times: u64) {
        if let Some(level) = self.stack.get_mut(depth) {
            level.key.count += times;
        }
        self.touched = self.touched.min(2 * depth + 1);
    }

    /// The `how_many` loops around `inner`, outermost first.
    #[cold]
    fn enter_outer_loops(&mut self, program: &Program, inner: u32, how_many: u8, at: u32) {
        let parent = program.loops[inner as usize].parent;
        if let Some(outer) = parent.filter(|_| how_many > 0) {
            self.enter_outer_loops(program, outer, how_many - 1, at);
            self.enter_loop(program, outer, at);
        }
    }

    #[inline(always)]
    fn enter_loop(&mut self, program: &Program, entered: u32, at: u32) {
        let info = &program.loops[entered as usize];
        let point = program.points[info.header as usize];
        self.stack.push(Level {
            key: Key::new(point, u64::from(info.header == at), 0),
            kind: LevelKind::Loop,
            node: Node(info.header),
            mark: self.calls,
            ..Level::default()
        });
    }

    #[inline(always)]
    fn read_count(&mut self, program: &Program, counted_loop: u32, input: &mut Input) -> Flow {
        let info = &program.loops[counted_loop as usize];
        let counted = match self.counted {
            Some(counted) if counted.exit.is_none() => counted,
            Some(_) => return input.peek().map_or(Flow::NeedsInput, |_| Flow::Unusual),
            None => match input.count() {
                Ok(last) => Counted {
                    depth: self.stack.len() - 1,
                    last,
                    weight: info.weight,
                    is_eventless: info.is_eventless,
                    exit: None,
                },
                Err(flow) => return flow,
            },
        };
        let choice = match info.exits.len() {
            1 => Ok(0),
            exits => input.decision(exits as u32),
        };
        let exit = choice.ok().map(|choice| info.exits[choice as usize]);
        self.counted = Some(Counted { exit, ..counted });
        self.next += u32::from(exit.is_some());
        choice.err().unwrap_or(Flow::NoEvent)
    }

    /// How many whole iterations of the counted loop can be skipped within `budget` blocks.
    #[inline(always)]
    pub fn skippable(&self, budget: u64) -> u64 {
        let Some(Counted {
            depth,
            last,
            weight: weight @ 1..,
            exit: Some((deciding, _)),
            ..
        }) = self.counted
        else {
            return 0;
        };
        // The last iteration has only the part up to its exit.
        let before_exit = self.stack.len() == depth + 1 && self.next <= deciding;
        let furthest = last - u64::from(!before_exit);
        let left =
            (self.stack.get(depth)).map_or(0, |level| furthest.saturating_sub(level.key.count));
        let budget = budget.min(MAX_TOTAL.saturating_sub(self.blocks));
        match left.saturating_mul(weight) <= budget {
            true => left,
            false => budget / weight,
        }
    }

    /// Moves to the same place in a later iteration of the counted loop.
    #[inline(always)]
    pub fn skip(&mut self, iterations: u64) {
        if let Some(counted) = self.counted.filter(|_| iterations > 0) {
            self.iterate(counted.depth, iterations);
            self.blocks += iterations * counted.weight;
            self.idle_from = self.blocks;
            if let Some((deciding, _)) = counted.exit {
                self.executed.mark(deciding);
            }
        }
    }

    /// Does to the stack what `partner`, whose offsets are lower by `shift`, has done to its own.
    pub fn copy_stack_changes(
        &mut self,
        partner: &Cursor,
        shift: u64,
        twin: impl Fn(Level) -> Level,
    ) {
        let unchanged = partner.touched / 2;
        let iterated_mark = (partner.touched % 2 == 1).then(|| self.stack[unchanged].mark);
        self.stack.truncate(unchanged);
        let own = partner.stack[unchanged..].iter().map(|level| {
            let mark = match level.kind {
                LevelKind::Frame => level.mark.wrapping_add(shift),
                _ => self.calls,
            };
            Level {
                mark,
                ..twin(*level)
            }
        });
        self.stack.extend(own);
        if let Some(mark) = iterated_mark {
            self.stack[unchanged].mark = mark;
        }
        self.touched = partner.touched;
    }

    /// Whether the current iteration is within the recorded count, and has a known length.
    #[inline(always)]
    pub fn is_accounted_for(&self) -> bool {
        self.counted.is_some_and(|counted| {
            let level = self.stack.get(counted.depth);
            counted.weight > 0 && level.is_some_and(|level| level.key.count <= counted.last)
        })
    }
}

fn untraced_key(tag: u8, value: u64) -> u64 {
    UNTRACED | u64::from(tag & 0x7F) << 56 | value
}

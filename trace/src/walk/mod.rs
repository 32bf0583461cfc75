//! Recovers a thread's events, each with its position, from its decisions and the map.
//!
//! A walker always stands on one event. [`Walker::step`] goes to the next. The moves in `fast`
//! pass many at once and end on an event that stepping would also have reached. Memory is one
//! chunk, one level per open call or loop, and a bounded number of `shortcuts`.

mod cursor;
mod executed;
mod fast;
mod landing;
mod lockstep;
mod roots;
mod shortcut;
mod shortcuts;
mod snapshot;
mod watch;

use std::fmt::Display;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::position::{Key, Level, LevelKind, MAX_DEPTH, Node};
use crate::program::{MAX_IDLE_BLOCKS, Op, Program};
use crate::stream::{Ending, Piece, Pieces};
use crate::token;
use cursor::{Cursor, Flow, Input};
use executed::ExecutedNodes;
use shortcuts::Shortcuts;

pub(crate) use lockstep::Lockstep;
pub use roots::RootOrder;
pub use snapshot::Snapshot;
pub use watch::Watch;

/// No process lives to execute this many blocks or calls. Sums of such counts cannot overflow.
const MAX_TOTAL: u64 = 1 << 52;

/// Where a walker is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    cursor: Cursor,
    /// How many outer levels the cursor lacks since it was restored.
    packed: usize,
    /// Of the next token.
    offset: u64,
    roots: roots::Roots,
    ended: Option<Ending>,
    /// The offset when the limits were last checked.
    checked_at: u64,
}

/// What led to the event that a step arrived at.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cause {
    /// The last instruction executed.
    pub node: Node,
    /// The record stopped, though other roots follow.
    pub cut: bool,
}

#[derive(Clone)]
pub struct Walker {
    program: Arc<Program>,
    source: Arc<dyn Pieces>,
    piece: Piece,
    /// Where a killed process's record stops: nothing is known past the token that ends here.
    last_known: u64,
    state: State,
    cause: Cause,
    unchanged: snapshot::Unchanged,
    shortcuts: Shortcuts,
}

impl State {
    /// Blocks executed so far, the current event included.
    #[inline]
    pub fn blocks(&self) -> u64 {
        self.cursor.blocks
    }

    /// The index in the call log of the next MPI call after the current event.
    #[inline]
    pub fn calls(&self) -> u64 {
        self.cursor.calls
    }

    /// Blocks before the current event.
    pub fn blocks_before(&self) -> u64 {
        (self.blocks()).saturating_sub(self.stands_on(LevelKind::Block).into())
    }

    /// MPI calls before the current event.
    pub fn calls_before(&self) -> u64 {
        (self.calls()).saturating_sub(self.stands_on(LevelKind::Mpi).into())
    }

    #[inline]
    fn stands_on(&self, kind: LevelKind) -> bool {
        self.ended.is_none() && self.cursor.event.kind == kind
    }

    /// Why there is no current event, once the walker is past the last.
    #[inline]
    pub fn ended(&self) -> Option<&Ending> {
        self.ended.as_ref()
    }

    /// The calls and loops around the current event. A walker that was restored has
    /// [`Walker::stack_from`] instead.
    #[inline]
    pub fn stack(&self) -> &[Level] {
        debug_assert_eq!(self.packed, 0);
        &self.cursor.stack
    }

    /// How many of them there are.
    #[inline]
    pub fn depth(&self) -> usize {
        self.packed + self.cursor.stack.len()
    }

    #[inline]
    pub fn event(&self, program: &Program) -> Level {
        let event = self.cursor.event;
        if event.kind != LevelKind::Block {
            return event;
        }
        Level {
            key: Key::new(program.points[event.node.0 as usize], 0, 0),
            node: event.node,
            ..Level::default()
        }
    }
}

impl Walker {
    /// A walker before the first event.
    pub fn new(program: Arc<Program>, source: Arc<dyn Pieces>, order: RootOrder) -> Self {
        let killed = source.ending() == Some(&Ending::Killed);
        Self {
            last_known: if killed { source.end() } else { u64::MAX },
            program,
            source,
            piece: Piece::default(),
            state: State {
                roots: roots::Roots::new(order),
                ..State::default()
            },
            cause: Cause::default(),
            unchanged: snapshot::Unchanged::default(),
            shortcuts: Shortcuts::default(),
        }
    }

    #[inline]
    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    #[inline]
    pub fn state(&self) -> &State {
        &self.state
    }

    /// How far into the stream the walker is.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.state.offset
    }

    /// The part of the stream that is behind the walker, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        self.state.offset as f64 / self.source.end().max(1) as f64
    }

    #[inline]
    pub fn event(&self) -> Level {
        self.state.event(&self.program)
    }

    /// One level of the position; past the stack, the event.
    #[inline]
    pub fn level(&self, depth: usize) -> Level {
        let around = self.state.cursor.stack.get(depth - self.state.packed);
        around.copied().unwrap_or_else(|| self.event())
    }

    /// The key of that level.
    #[inline(always)]
    pub(crate) fn key(&self, depth: usize) -> Key {
        match self.state.cursor.stack.get(depth - self.state.packed) {
            Some(level) => level.key,
            None => self.event().key,
        }
    }

    /// Goes to the next event. False at the end, and when a growing stream has no more for now.
    pub fn step(&mut self) -> bool {
        self.cause.cut = false;
        while self.state.ended.is_none() {
            let is_exhausted =
                self.state.offset >= self.last_known && self.state.cursor.counted.is_none();
            self.cause.node = Node(self.state.cursor.next);
            let floor = self.floor();
            let flow = match self.with_input(|cursor, program, input| match is_exhausted {
                true => Flow::NeedsInput,
                false => cursor.execute(program, input, floor),
            }) {
                Flow::Unusual => self.handle_unusual(),
                Flow::NeedsInput if is_exhausted && self.at_root() => self.next_root(),
                flow => flow,
            };
            match flow {
                Flow::Event | Flow::MpiEvent => return self.within_limits(),
                Flow::NoEvent => {
                    self.skip_eventless_loop();
                    self.within_limits();
                }
                Flow::NeedsInput if self.fetch_piece() => {}
                Flow::NeedsInput if self.source.ending().is_none() => return false,
                Flow::NeedsInput => self.run_out(),
                Flow::Unusual => self.reject("does not fit the program's map"),
            }
        }
        false
    }

    /// Starts afresh at an offset, where a function is entered. It is then the first root.
    pub(crate) fn restart_at(&mut self, offset: u64) {
        let mut stack = std::mem::take(&mut self.state.cursor.stack);
        stack.clear();
        self.state = State {
            offset,
            roots: roots::Roots::new(RootOrder::AroundMain),
            ..State::default()
        };
        self.state.cursor.stack = stack;
    }

    /// Gives the open loop at `depth` another iteration number.
    pub(crate) fn renumber(&mut self, depth: usize, count: u64) {
        self.state.cursor.stack[depth - self.state.packed].key.count = count;
    }

    /// Uses a program that has more modules, linked after the same ones as before.
    pub(crate) fn relink(&mut self, program: Arc<Program>) {
        (self.program, self.shortcuts) = (program, Shortcuts::default());
    }

    #[inline]
    pub(crate) fn cause(&self) -> Cause {
        self.cause
    }

    pub(crate) fn executed(&mut self) -> &mut ExecutedNodes {
        &mut self.state.cursor.executed
    }

    fn skip_eventless_loop(&mut self) {
        if (self.state.cursor.counted).is_some_and(|counted| counted.is_eventless) {
            self.skip(self.skippable(u64::MAX));
        }
    }

    #[inline]
    fn at_root(&self) -> bool {
        matches!(self.program.ops[self.state.cursor.next as usize], Op::Root)
    }

    /// Lets `work` consume tokens of the current piece.
    #[inline(always)]
    fn with_input<T>(&mut self, work: impl FnOnce(&mut Cursor, &Program, &mut Input) -> T) -> T {
        let mut input = Input::new(&self.piece, self.state.offset);
        let result = work(&mut self.state.cursor, &self.program, &mut input);
        self.state.offset = input.offset();
        result
    }

    /// The bytes of the current piece from the next token on.
    #[inline]
    fn unread(&self) -> &[u8] {
        let at = self.state.offset.checked_sub(self.piece.offset);
        at.and_then(|at| self.piece.bytes.get(at as usize..))
            .unwrap_or_default()
    }

    fn peek(&mut self) -> Option<(u8, u64)> {
        self.with_input(|_, _, input| input.peek())
    }

    /// Fetches the piece with the next token. False if there is none.
    fn fetch_piece(&mut self) -> bool {
        if !self.unread().is_empty() {
            self.reject("is cut in two");
            return true;
        }
        match self.source.piece(self.state.offset) {
            Ok(Some(piece)) => self.piece = piece,
            Ok(None) => return false,
            Err(damage) => self.state.ended = Some(Ending::Broken(damage)),
        }
        true
    }

    fn run_out(&mut self) {
        if self.abandon_root() {
            self.cause.cut = true;
        } else {
            self.state.ended = self.source.ending().cloned();
        }
    }

    fn handle_unusual(&mut self) -> Flow {
        if self.at_root() {
            return self.next_root();
        }
        let op = self.program.ops[self.state.cursor.next as usize];
        if let Some(innermost_packed) = self.state.packed.checked_sub(1) {
            // Anything but a return may close any number of frames.
            let returns = matches!(op, Op::Return { .. });
            self.reach(if returns { innermost_packed } else { 0 });
            return Flow::NoEvent;
        }
        match (self.peek(), op) {
            (None, _) => Flow::NeedsInput,
            (Some((token::CALL_SHIFT | token::CALL_MOVED, shift)), _) => self.shift_calls(shift),
            (Some((token::CUT, distance)), _) => self.cut(distance),
            (Some((token::RESUME, id)), _) => self.resume(id),
            (Some(_), Op::EndProgram) | (Some((token::JOIN, _)), _) => self.close_all_frames(),
            (Some((token::RETURNED, _)), Op::Open { .. }) | (Some(_), Op::Abandon) => {
                self.catch_in_untraced_code()
            }
            _ => Flow::Unusual,
        }
    }

    fn shift_calls(&mut self, shift: u64) -> Flow {
        let calls = &mut self.state.cursor.calls;
        match calls.checked_add_signed(token::signed(shift)) {
            Some(shifted @ ..MAX_TOTAL) => *calls = shifted,
            _ => return Flow::Unusual,
        }
        self.state.offset += token::len(token::CALL_SHIFT) as u64;
        Flow::NoEvent
    }

    #[inline(always)]
    fn within_limits(&mut self) -> bool {
        let (cursor, offset) = (&mut self.state.cursor, self.state.offset);
        let has_read = std::mem::replace(&mut self.state.checked_at, offset) != offset;
        if has_read || cursor.is_accounted_for() {
            cursor.idle_from = cursor.blocks;
        }
        if self.state.packed + cursor.stack.len() > MAX_DEPTH {
            self.reject(format_args!("nests deeper than the limit of {MAX_DEPTH}"));
        } else if cursor.blocks - cursor.idle_from > MAX_IDLE_BLOCKS {
            self.reject(format_args!(
                "follows an endless loop, or more blocks with no decision than the limit of \
                 {MAX_IDLE_BLOCKS}"
            ));
        } else if cursor.blocks > MAX_TOTAL {
            self.reject(format_args!(
                "counts more blocks than the limit of {MAX_TOTAL}"
            ));
        } else if cursor.event.kind == LevelKind::Spawn && !self.state.roots.is_followed() {
            self.reject("starts threads whose files are missing");
        }
        self.state.ended.is_none()
    }

    #[cold]
    fn reject(&mut self, problem: impl Display) {
        // A kill can fall between the stores of one token.
        let torn = self.last_known.saturating_sub(self.state.offset) <= token::MAX_LEN as u64;
        let (name, offset) = (self.source.name(), self.state.offset);
        self.state.ended = Some(match torn {
            true => Ending::Killed,
            false => Ending::Broken(format!("{name}: the record at offset {offset} {problem}")),
        });
    }
}

//! What a few dozen bytes did to the cursor: learning that, and doing it again in one go.

use arrayvec::ArrayVec;

use super::cursor::{Cursor, Flow, Input};
use super::fast::Limits;
use crate::position::{Level, LevelKind, Node};
use crate::program::Program;

/// A shortcut is found by so many bytes, and ends at the first block after them where it can.
pub const KEY_LEN: usize = 32;
pub const MAX_LEN: usize = 64;
const MAX_CLOSED: usize = 6;
const MAX_OPENED: usize = 4;
const MAX_EXECUTED: usize = 32;

/// It starts outside any counted loop and callback, and ends likewise on a block.
#[derive(Default)]
pub struct Shortcut {
    from: u32,
    next: u32,
    block: Node,
    blocks: u64,
    /// Those of them in counted loops, and those that are no events.
    skipped: u64,
    hidden: u64,
    /// Of the innermost level that stays open.
    iterations: u64,
    /// How far [`Cursor::touched`] falls below twice the depth at the start.
    touches: usize,
    bytes: ArrayVec<u8, MAX_LEN>,
    /// Where it goes depends on the calls that it returns from.
    closed: ArrayVec<(Node, u64), MAX_CLOSED>,
    /// In the innermost frame that stays open. No other frame's nodes are ever asked for.
    executed: ArrayVec<u32, MAX_EXECUTED>,
    /// A frame's mark counts from the first byte.
    opened: ArrayVec<Level, MAX_OPENED>,
}

#[inline(always)]
fn can_start(cursor: &Cursor) -> bool {
    cursor.counted.is_none() && cursor.callbacks == 0
}

/// What decides where the cursor goes once this level is closed.
#[inline(always)]
fn way_back(level: &Level) -> (Node, u64) {
    let is_frame = level.kind == LevelKind::Frame;
    (level.node, if is_frame { level.key.count } else { 0 })
}

impl Shortcut {
    #[inline(always)]
    pub fn fits(&self, cursor: &Cursor, bytes: &[u8]) -> bool {
        let mut open = cursor.stack.iter().rev().zip(&self.closed);
        self.from == cursor.next
            && can_start(cursor)
            && bytes.starts_with(&self.bytes)
            && self.closed.len() < cursor.stack.len()
            && open.all(|(level, closed)| way_back(level) == *closed)
    }

    /// `None`, with nothing changed, if it would go past a limit.
    #[inline(always)]
    pub fn take(&self, cursor: &mut Cursor, input: &mut Input, limits: &mut Limits) -> Option<()> {
        let depth = cursor.stack.len();
        let (lasting, touched) = (depth - self.closed.len(), 2 * depth - self.touches);
        (lasting >= limits.floor && limits.pass(cursor, touched, self.blocks, self.skipped))
            .then_some(())?;
        cursor.stack.truncate(lasting);
        cursor.stack[lasting - 1].key.count += self.iterations;
        for level in &self.opened {
            let mark = match level.kind {
                LevelKind::Frame => input.offset() + level.mark,
                _ => cursor.calls,
            };
            cursor.stack.push(Level { mark, ..*level });
        }
        (self.executed.iter()).for_each(|&node| cursor.executed.mark(node));
        (cursor.event.kind, cursor.event.node) = (LevelKind::Block, self.block);
        (cursor.next, cursor.touched) = (self.next, cursor.touched.min(touched));
        cursor.blocks += self.blocks;
        cursor.hidden += self.hidden;
        input.at += self.bytes.len();
        Some(())
    }
}

/// Where the cursor was when it began to learn a shortcut, and what it has done since.
struct Lesson {
    /// Its counts are still those of the cursor at the start.
    shortcut: Shortcut,
    is_usable: bool,
    at: usize,
    depth: usize,
    calls: u64,
    /// The innermost first.
    levels: ArrayVec<Level, { MAX_CLOSED + 1 }>,
}

/// Executes one instruction at a time, as far as a shortcut would go.
#[inline(never)]
pub fn learn(
    cursor: &mut Cursor,
    program: &Program,
    input: &mut Input,
    limits: &mut Limits,
    moved: &mut bool,
) -> (Flow, Option<Shortcut>) {
    let mut lesson = Lesson::begin(cursor, input);
    let touched = std::mem::replace(&mut cursor.touched, 2 * lesson.depth);
    *moved |= limits.skip(cursor);
    loop {
        let flow = lesson.execute(cursor, program, input, limits, moved);
        let is_whole = lesson.is_whole(cursor, input, flow);
        if is_whole || input.at - lesson.at > MAX_LEN || limits.end(cursor, flow) {
            let shortcut = is_whole.then(|| lesson.finish(cursor, input)).flatten();
            cursor.touched = cursor.touched.min(touched);
            return (flow, shortcut);
        }
    }
}

/// While it learns: how many levels have stayed open.
fn lasting(cursor: &Cursor) -> usize {
    cursor.touched.div_ceil(2)
}

impl Lesson {
    fn begin(cursor: &Cursor, input: &Input) -> Self {
        Self {
            shortcut: Shortcut {
                from: cursor.next,
                blocks: cursor.blocks,
                hidden: cursor.hidden,
                ..Shortcut::default()
            },
            is_usable: can_start(cursor),
            at: input.at,
            depth: cursor.stack.len(),
            calls: cursor.calls,
            levels: (cursor.stack.iter().rev().take(MAX_CLOSED + 1).copied()).collect(),
        }
    }

    fn execute(
        &mut self,
        cursor: &mut Cursor,
        program: &Program,
        input: &mut Input,
        limits: &mut Limits,
        moved: &mut bool,
    ) -> Flow {
        if program.is_call(Node(cursor.next)) {
            self.note(cursor, cursor.next);
        }
        let flow = match cursor.choose(program, input, limits.floor) {
            Ok(edge) => {
                let edge = &program.edges[edge as usize];
                let flow = cursor.take(program, edge);
                self.note(cursor, edge.to);
                flow
            }
            Err(flow) => flow,
        };
        *moved |= matches!(flow, Flow::Event | Flow::MpiEvent);
        let blocks = cursor.blocks;
        if flow == Flow::NoEvent && limits.skip(cursor) {
            *moved = true;
            self.shortcut.skipped += cursor.blocks - blocks;
            if let Some((deciding, _)) = cursor.counted.and_then(|it| it.exit) {
                self.note(cursor, deciding);
            }
        }
        flow
    }

    /// Keeps an executed node, unless its frame was opened since the start.
    fn note(&mut self, cursor: &Cursor, node: u32) {
        let (opened, executed) = (
            &cursor.stack[lasting(cursor)..],
            &mut self.shortcut.executed,
        );
        if opened.iter().all(|it| it.kind != LevelKind::Frame) && !executed.contains(&node) {
            self.is_usable &= executed.try_push(node).is_ok();
        }
    }

    /// Whether a shortcut can end here, and is long enough or could soon hold no more.
    fn is_whole(&self, cursor: &Cursor, input: &Input, flow: Flow) -> bool {
        let is_crowded = self.shortcut.executed.len() > MAX_EXECUTED * 3 / 4
            || self.depth - lasting(cursor) > MAX_CLOSED / 2;
        let least = if is_crowded { 1 } else { KEY_LEN };
        (flow == Flow::Event && cursor.event.kind == LevelKind::Block && can_start(cursor))
            && cursor.stack.len() - lasting(cursor) <= MAX_OPENED
            && (input.at - self.at >= least || !self.is_usable)
    }

    fn finish(self, cursor: &Cursor, input: &Input) -> Option<Shortcut> {
        (self.is_usable && cursor.calls == self.calls).then_some(())?;
        let (lasting, opened) = cursor.stack.split_at(lasting(cursor));
        let (closed, outer) = self.levels.split_at_checked(self.depth - lasting.len())?;
        let relative = |level: &Level| Level {
            mark: level.mark.wrapping_sub(input.base + self.at as u64),
            ..*level
        };
        Some(Shortcut {
            next: cursor.next,
            block: cursor.event.node,
            blocks: cursor.blocks - self.shortcut.blocks,
            hidden: cursor.hidden - self.shortcut.hidden,
            iterations: lasting.last()?.key.count - outer.first()?.key.count,
            touches: 2 * self.depth - cursor.touched,
            bytes: input.bytes[self.at..input.at].try_into().ok()?,
            closed: closed.iter().map(way_back).collect(),
            opened: opened.iter().map(relative).collect(),
            ..self.shortcut
        })
    }
}

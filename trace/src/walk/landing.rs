//! Control that arrives without an edge: exceptions, `longjmp`, and the start of a text trace.

use super::Walker;
use super::cursor::Flow;
use crate::map::Callee;
use crate::position::{Key, Level, LevelKind, Node};
use crate::program::Program;
use crate::token;

impl Walker {
    /// Closes the frames that a `RESUME` token skips, and goes to its block.
    pub(super) fn resume(&mut self, id: u64) -> Flow {
        self.with_input(|cursor, program, input| {
            let word = input.second_word();
            let distance = word >> token::RESUME_BLOCK_BITS;
            let start = input.offset().checked_sub(distance)?;
            let block = (word & ((1 << token::RESUME_BLOCK_BITS) - 1)) as u32;
            let function = program.by_id(id)?;
            let (to, into) = program.block(function, block)?;
            let frame = cursor.stack.iter().rposition(|level| {
                level.kind == LevelKind::Frame && level.function == function && level.mark <= start
            })?;
            let inside = &cursor.stack[frame + 1..];
            let is_loop = |level: &&Level| level.kind == LevelKind::Loop;
            let loops = inside.iter().take_while(is_loop).count();
            let waiting_at = inside.get(loops).map_or(Node(cursor.next), |it| it.node);
            let from = program.spot(waiting_at)?;
            let mut edge = program.edge(program.block(function, from.block_index)?.1, to, into);
            // Positions must keep rising, which an edge that the map lacks may not allow.
            if block <= from.block_index && !edge.iterates {
                return None;
            }
            edge.hidden = program.is_hidden(Node(to));
            input.at += token::len(token::RESUME);
            cursor.escape(frame + 1 + loops);
            cursor.callbacks = 0;
            Some(cursor.take(program, &edge))
        })
        .unwrap_or(Flow::Unusual)
    }

    /// An exception left traced code and was caught where nothing records: in the nearest
    /// untraced caller.
    pub(super) fn catch_in_untraced_code(&mut self) -> Flow {
        let (cursor, program) = (&mut self.state.cursor, &self.program);
        let is_caught = |level: &Level| has_untraced_caller(program, level);
        let Some(depth) = cursor.stack.iter().rposition(is_caught) else {
            return Flow::Unusual;
        };
        cursor.escape_to_caller(depth);
        Flow::NoEvent
    }

    /// Closes the frames that a thread left open, by `pthread_exit` or by outliving the process.
    pub(super) fn cut(&mut self, distance: u64) -> Flow {
        let start = self.state.offset.saturating_sub(distance);
        self.state.offset += token::len(token::CUT) as u64;
        let cursor = &mut self.state.cursor;
        let frames = cursor.stack.iter().enumerate().rev();
        let frames = frames.filter(|(_, level)| level.kind == LevelKind::Frame);
        if let Some((depth, _)) = frames.take_while(|(_, frame)| frame.mark > start).last() {
            cursor.escape_to_caller(depth);
        }
        Flow::NoEvent
    }

    /// Opens a root in mid-function, with its loops at iteration 0.
    pub(super) fn join(&mut self, key: Key, id: u64) -> Flow {
        self.with_input(|cursor, program, input| {
            let function = program.by_id(id)?;
            let (to, into) = program.block(function, input.second_word().try_into().ok()?)?;
            input.at += token::len(token::JOIN);
            cursor.open_frame(program, key, function, input);
            Some(cursor.take(program, &program.edge(None, to, into)))
        })
        .unwrap_or(Flow::Unusual)
    }
}

fn has_untraced_caller(program: &Program, level: &Level) -> bool {
    let called = program.spot(level.node).and_then(|spot| spot.call());
    level.kind == LevelKind::Frame
        && match called.map(|call| &call.callee) {
            Some(Callee::Known(_)) => false,
            Some(Callee::Open(name)) => *name != program.function(level.function).name,
            Some(Callee::Indirect) | None => true,
        }
}

//! Turns a walker's events into the lines of a `.tr` file.

use std::fmt::{Display, Write as _};
use std::sync::Arc;

use anyhow::Result;
use provscope_trace::position::{FunctionIndex, Level, LevelKind, Node};
use provscope_trace::program::Program;
use provscope_trace::stream::Ending;
use provscope_trace::walk::{RootOrder, Walker};

use super::names::{Names, Piece};
use crate::export::source::Source;
use crate::parse::Rank;

/// Takes the lines and MPI calls of a trace.
pub trait Reader {
    fn line(&mut self, block: &str, count: u64) -> Result<()>;

    /// `index` is the call's in its log, and `lines` is how many came before it.
    fn mpi_call(&mut self, index: u64, lines: u64, position: &dyn Fn() -> String) -> Result<()>;
}

#[derive(Clone, Copy)]
struct Frame {
    function: FunctionIndex,
    /// The index of its level in the walker's stack.
    depth: usize,
    /// Which of its caller's calls from one piece this is.
    ordinal: u64,
    at: Piece,
    calls: u64,
}

struct Lines<'a, R> {
    names: &'a Names,
    reader: &'a mut R,
    frames: Vec<Frame>,
    /// The frame whose exit is the latest line.
    just_closed: Option<Frame>,
    count: u64,
}

/// Reads the ranks of a run as text traces.
pub struct Tracer<'a> {
    source: &'a Source<'a>,
    pub program: Arc<Program>,
    pub names: Names,
}

impl<'a> Tracer<'a> {
    pub fn new(source: &'a Source) -> Self {
        let program = Arc::new(Program::link([&source.run.modules[..]; 2]));
        Self {
            source,
            names: Names::new(&program),
            program,
        }
    }

    /// Gives how the trace ends.
    pub fn read(&self, rank: &Rank, reader: &mut impl Reader) -> Result<Ending> {
        let Some(blocks) = rank.blocks.clone() else {
            return Ok(Ending::Closed);
        };
        let order = match self.source.run.traces_main {
            true => RootOrder::ByName,
            false => RootOrder::AsRun,
        };
        let mut walker = Walker::new(self.program.clone(), blocks, order);
        let mut lines = Lines {
            names: &self.names,
            reader,
            frames: Vec::new(),
            just_closed: None,
            count: 0,
        };
        while walker.step() {
            let (stack, event) = (walker.state().stack(), walker.event());
            match event.kind {
                LevelKind::Block => lines.block(&walker, event.node)?,
                LevelKind::Return => lines.leave(stack.len())?,
                LevelKind::Mpi => lines.mpi_call(stack, &event)?,
                LevelKind::Foreign => lines.untraced_call(stack, &event)?,
                LevelKind::Spawn | LevelKind::Loop | LevelKind::Frame => {}
            }
            if walker.state().blocks().is_multiple_of(1 << 16) {
                self.source.progress.check()?;
            }
        }
        Ok(walker.state().ended().cloned().unwrap_or(Ending::Killed))
    }
}

impl<R: Reader> Lines<'_, R> {
    fn block(&mut self, walker: &Walker, node: Node) -> Result<()> {
        let (stack, at) = (walker.state().stack(), self.names.piece(node));
        let is_frame = |level: &Level| level.kind == LevelKind::Frame;
        let Some(depth) = stack.iter().rposition(is_frame) else {
            return Ok(());
        };
        let (function, call) = (stack[depth].function, stack[depth].node);
        let own = self.frames.iter().rposition(|frame| frame.depth <= depth);
        let own = own.filter(|&own| {
            at.block > 0 && self.frames[own].depth == depth && self.frames[own].function == function
        });
        match own {
            None => {
                let ordinal = self.call_from(depth, call)?;
                self.frames.push(Frame {
                    function,
                    depth,
                    ordinal,
                    at,
                    calls: 0,
                });
            }
            Some(own) if own + 1 < self.frames.len() => self.unwind_to(own)?,
            Some(own) => {
                let from =
                    &walker.program().function(function).blocks[self.frames[own].at.block as usize];
                if from.exit.successors().contains(&at.block) {
                    self.go_on_to(u32::MAX)?;
                }
            }
        }
        self.go_to(at)
    }

    fn leave(&mut self, depth: usize) -> Result<()> {
        self.go_on_to(u32::MAX)?;
        self.close_from(depth)
    }

    fn mpi_call(&mut self, stack: &[Level], event: &Level) -> Result<()> {
        self.close_from(stack.len())?;
        self.go_on_to(self.names.piece(event.node).piece)?;
        let (names, frames, just_closed) = (self.names, &self.frames, self.just_closed);
        (self.reader).mpi_call(event.mark, self.count, &|| {
            position(names, stack, frames, just_closed)
        })
    }

    /// A call through a pointer to untraced code gets a frame, or two targets would look alike.
    fn untraced_call(&mut self, stack: &[Level], event: &Level) -> Result<()> {
        self.call_from(stack.len(), event.node)?;
        let id = event.key.callee as u32;
        self.write(&format!("untraced.{id}:entry:0"))?;
        self.write(&format!("untraced.{id}:exit:1"))
    }

    /// Brings the caller of the level at `depth` to a call, and gives that call's number.
    fn call_from(&mut self, depth: usize, call: Node) -> Result<u64> {
        self.close_from(depth)?;
        self.go_on_to(self.names.piece(call).piece)?;
        Ok(self.frames.last_mut().map_or(0, |caller| {
            caller.calls += 1;
            caller.calls - 1
        }))
    }

    /// An exception closes frames with no line. A reader takes the next line for the innermost
    /// frame of its function, so only frames that would be mistaken for the catcher get an exit.
    fn unwind_to(&mut self, catcher: usize) -> Result<()> {
        let name = |frame: &Frame| &self.names.of(frame.function).name;
        let (own, inner) = (name(&self.frames[catcher]), &self.frames[catcher + 1..]);
        if let Some(same_name) = inner.iter().find(|frame| name(frame) == own) {
            self.close_from(same_name.depth)?;
        }
        self.frames.truncate(catcher + 1);
        Ok(())
    }

    fn close_from(&mut self, depth: usize) -> Result<()> {
        while let Some(frame) = self.frames.pop_if(|frame| frame.depth >= depth) {
            if let Some(exit) = &self.names.of(frame.function).exit {
                self.write(exit)?;
            }
            self.just_closed = Some(frame);
        }
        Ok(())
    }

    /// Writes the running block's further pieces, up to this one or its last.
    fn go_on_to(&mut self, piece: u32) -> Result<()> {
        let Some(&Frame { function, at, .. }) = self.frames.last() else {
            return Ok(());
        };
        let last = self.names.of(function).blocks[at.block as usize].len() as u32 - 1;
        (at.piece + 1..=piece.min(last)).try_for_each(|piece| self.go_to(Piece { piece, ..at }))
    }

    fn go_to(&mut self, at: Piece) -> Result<()> {
        let Some(frame) = self.frames.last_mut() else {
            return Ok(());
        };
        (frame.at, frame.calls) = (at, 0);
        let name = piece_name(self.names, frame.function, at);
        self.write(name)
    }

    fn write(&mut self, block: &str) -> Result<()> {
        self.just_closed = None;
        self.count += 1;
        self.reader.line(block, self.count - 1)
    }
}

fn piece_name(names: &Names, function: FunctionIndex, at: Piece) -> &str {
    &names.of(function).blocks[at.block as usize][at.piece as usize]
}

/// The position of the latest line: `/0:main:neither:1/0:solve:neither:1:loop:2/0:solve:neither:2`.
fn position(
    names: &Names,
    stack: &[Level],
    frames: &[Frame],
    just_closed: Option<Frame>,
) -> String {
    let mut position = String::new();
    let mut add = |ordinal: u64, name: &dyn Display| _ = write!(position, "/{ordinal}:{name}");
    for frame in frames {
        let mut ordinal = frame.ordinal;
        let inside = stack[frame.depth + 1..].iter();
        for level in inside.take_while(|level| level.kind == LevelKind::Loop) {
            let header = piece_name(names, frame.function, names.piece(level.node));
            add(ordinal, &format_args!("{header}:loop:{}", level.key.count));
            ordinal = 0;
        }
        add(ordinal, &piece_name(names, frame.function, frame.at));
    }
    if let Some(frame) = just_closed {
        let last = piece_name(names, frame.function, frame.at);
        let exit = names.of(frame.function).exit.as_deref();
        add(frame.ordinal, &exit.unwrap_or(last));
    }
    if position.is_empty() {
        position.push('/');
    }
    position
}

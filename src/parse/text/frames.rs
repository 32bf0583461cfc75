//! Recovers the calls and returns that a trace's lines imply.

use provscope_trace::position::MAX_DEPTH;

use super::names::{Block, BlockId, Kind};
use super::trace::Trace;

/// The block that is running between two lines, and how far it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Gap {
    /// `None` in a frame of which no line has been seen yet.
    pub block: Option<BlockId>,
    /// How many calls it has made.
    pub calls: u64,
}

/// What ends a gap.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    /// The gap's block calls the function that starts with this one.
    Enter(BlockId),
    /// The gap's block goes on to this one.
    Jump(BlockId),
    /// An exception or `longjmp` closes frames, and a caller's block goes on to another.
    Unwind {
        from: BlockId,
        to: BlockId,
    },
    /// The first line of a frame that was open before the trace began.
    Join(BlockId),
    End,
}

/// Gives `visit` each gap, with the number of lines before it and the step after it. It stops
/// where frames nest so deep that the aligner will refuse them.
#[inline]
pub(super) fn walk(trace: &Trace, blocks: &[Block], mut visit: impl FnMut(u64, Gap, Step)) {
    let function = |gap: &Gap| gap.block.map(|block| blocks[block as usize].function);
    let outermost = Gap {
        block: None,
        calls: 0,
    };
    let (mut callers, mut gap, mut lines) = (Vec::<Gap>::new(), outermost, 0);
    trace.each_block(|to| {
        let (block, before) = (blocks[to as usize], gap);
        let step = if block.kind == Kind::Entry {
            callers.push(Gap {
                calls: gap.calls + 1,
                ..gap
            });
            Step::Enter(to)
        } else if function(&gap) == Some(block.function) {
            Step::Jump(to)
        } else {
            let is_target = |caller: &Gap| function(caller) == Some(block.function);
            let depth = callers.iter().rposition(is_target);
            let from = depth.and_then(|depth| callers[depth].block);
            callers.truncate(depth.unwrap_or(0));
            from.map(|from| Step::Unwind { from, to })
                .unwrap_or_else(|| {
                    callers.push(outermost);
                    Step::Join(to)
                })
        };
        visit(lines, before, step);
        lines += 1;
        gap = match block.kind {
            Kind::Exit => callers.pop().unwrap_or(outermost),
            _ => Gap {
                block: Some(to),
                calls: 0,
            },
        };
        callers.len() <= MAX_DEPTH
    });
    visit(lines, gap, Step::End);
}

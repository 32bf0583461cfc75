//! Recovers the calls and returns that a trace's lines imply.

use provscope_trace::position::MAX_DEPTH;

use super::names::{Block, BlockId, Kind};
use super::trace::Trace;

/// The time between two lines of a trace, named by the running block and how far that has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Span {
    /// `None` in a frame of which no line has been seen yet.
    pub block: Option<BlockId>,
    /// How many calls it has made.
    pub calls: u64,
}

/// What ends a span.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    /// The span's block calls the function that starts with this one.
    Enter(BlockId),
    /// The span's block goes on to this one.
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

/// Gives `visit` each span, with the number of lines before it and the step after it. It stops
/// where frames nest so deep that the aligner will refuse them.
#[inline]
pub(super) fn walk(trace: &Trace, blocks: &[Block], mut visit: impl FnMut(u64, Span, Step)) {
    let function = |span: &Span| span.block.map(|block| blocks[block as usize].function);
    let outermost = Span::default();
    let (mut callers, mut span, mut lines) = (Vec::<Span>::new(), outermost, 0);
    trace.each_block(|to| {
        let (block, before) = (blocks[to as usize], span);
        let step = if block.kind == Kind::Entry {
            let calls = span.calls + 1;
            callers.push(Span { calls, ..span });
            Step::Enter(to)
        } else if function(&span) == Some(block.function) {
            Step::Jump(to)
        } else {
            let is_target = |caller: &Span| function(caller) == Some(block.function);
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
        span = match block.kind {
            Kind::Exit => callers.pop().unwrap_or(outermost),
            _ => Span {
                block: Some(to),
                calls: 0,
            },
        };
        callers.len() <= MAX_DEPTH
    });
    visit(lines, span, Step::End);
}

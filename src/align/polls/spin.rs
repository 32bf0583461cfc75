//! Recognises a loop that only waits for the clock. Any other loop that reads it does real work
//! for as long as it runs, so its length is no noise.

use provscope_trace::map::{Block, Callee, Exit, Function};
use provscope_trace::position::Level;
use provscope_trace::program::Program;

const CLOCK: &str = "MPI_Wtime";

/// Whether the loop's exit test is the only decision in it and on the `path` of frames from it to
/// the `reading` of the clock.
pub(super) fn only_waits(
    program: &Program,
    the_loop: &Level,
    path: &[Level],
    reading: &Level,
) -> bool {
    let Some(header) = program.spot(the_loop.node) else {
        return false;
    };
    let Some(extent) = header
        .function
        .loops
        .iter()
        .find(|found| found.header == header.block_index)
    else {
        return false;
    };
    let body = &header.function.blocks[extent.header as usize..extent.end as usize];
    let on_path = path.iter().map(|frame| program.function(frame.function));
    let way_down: Vec<_> = (path.iter().chain([reading]))
        .filter_map(|level| Some(&program.spot(level.node)?.call()?.callee))
        .collect();
    let decides = |block: &&Block| matches!(block.exit, Exit::Decide(_));
    let is_plain = |function: &Function| {
        function
            .blocks
            .iter()
            .all(|block| !decides(&block) && block.calls.is_empty())
    };
    let is_harmless = |callee: &Callee| {
        way_down.contains(&callee)
            || match callee {
                Callee::Known(index) => header
                    .module
                    .functions
                    .get(*index as usize)
                    .is_some_and(is_plain),
                Callee::Open(name) => name == CLOCK,
                Callee::Indirect => false,
            }
    };
    let blocks = body
        .iter()
        .chain(on_path.flat_map(|function| &function.blocks));
    blocks.clone().filter(decides).count() == 1
        && blocks
            .flat_map(|block| &block.calls)
            .all(|call| is_harmless(&call.callee))
}

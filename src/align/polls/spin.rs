//! Recognises a loop that only waits for the clock. Any other loop that reads it does real work
//! for as long as it runs, so its length is no noise.

use provscope_trace::map::{Block, Callee, Exit};
use provscope_trace::position::{Level, Node};
use provscope_trace::program::Program;

const CLOCK: &str = "MPI_Wtime";

/// Whether the loop's exit test is the only decision in it and on the `path` of frames from it to
/// the call that reads the `clock`.
pub(super) fn only_waits(program: &Program, the_loop: Node, path: &[Level], clock: &Level) -> bool {
    let Some(header) = program.spot(the_loop) else {
        return false;
    };
    let mut loops = header.function.loops.iter();
    let Some(extent) = loops.find(|it| it.header == header.block_index) else {
        return false;
    };
    let body = &header.function.blocks[extent.header as usize..extent.end as usize];
    let on_path = path.iter().map(|frame| program.function(frame.function));
    let way_down: Vec<_> = (path.iter().chain([clock]))
        .filter_map(|level| Some(&program.spot(level.node)?.call()?.callee))
        .collect();
    let decides = |block: &&Block| matches!(block.exit, Exit::Decide(_));
    let is_plain = |block: &Block| !decides(&block) && block.calls.is_empty();
    let is_harmless = |callee: &Callee| match callee {
        _ if way_down.contains(&callee) => true,
        Callee::Known(index) => (header.module.functions.get(*index as usize))
            .is_some_and(|function| function.blocks.iter().all(is_plain)),
        Callee::Open(name) => name == CLOCK,
        Callee::Indirect => false,
    };
    let blocks = (body.iter()).chain(on_path.flat_map(|function| &function.blocks));
    let mut calls = blocks.clone().flat_map(|block| &block.calls);
    blocks.filter(decides).count() == 1 && calls.all(|call| is_harmless(&call.callee))
}

//! The hooks that cut a work-sharing construct into pieces, which a reader joins in order.
//!
//! Each piece must read as a whole run of the loop. So a thread begins with an empty piece, and
//! at each chunk it leaves the loop and begins another.

use provscope_trace::strands::hook;

use super::decisions::Decisions;
use super::emitter::{Emitter, Order};
use crate::constructs::Construct;
use crate::flow::Graph;
use crate::gimple::Value;
use crate::gimple::build::constant;
use crate::marks::Mark;

pub fn begin(code: &Emitter, graph: &Graph, decisions: &Decisions, construct: &Construct) {
    let (build, pieces) = (&code.build, &graph.body.pieces);
    let start = &pieces[construct.start as usize];
    let entry = start.successors[0].0;
    if construct.kind == Mark::Single {
        return build.on(entry, || {
            _ = tell(code, hook::SINGLE, NOTHING.map(constant))
        });
    }
    let (is_shared, base) = build.on(entry, || {
        let is_shared = tell(code, hook::LOOP, NOTHING.map(constant));
        tell(code, hook::PIECE, NOTHING.map(constant));
        (
            is_shared,
            start.statements[0].operands[1].map(|it| build.word(it)),
        )
    });
    let leave = decisions.last_choice(code, construct.dispatch[0]);
    let begin_piece = |edge, bounds: &dyn Fn() -> [Value; 2]| {
        build.on(edge, || {
            build.if_nonzero(is_shared, || {
                leave();
                tell(code, hook::PIECE, bounds());
            });
        });
    };
    if let Some((chunks, base)) = construct.chunks.as_ref().zip(base) {
        let distance = |value| match chunks.counts_down {
            true => build.subtract(base, build.word(value)),
            false => build.subtract(build.word(value), base),
        };
        let bounds = || {
            [
                distance(chunks.variable),
                build.subtract(distance(chunks.end), constant(1)),
            ]
        };
        return chunks
            .starts
            .iter()
            .for_each(|&edge| begin_piece(edge, &bounds));
    }
    for &(edge, to) in construct
        .dispatch
        .iter()
        .flat_map(|&it| &pieces[it as usize].successors)
    {
        if let Some(section) = construct.bodies.iter().position(|&it| it == to) {
            begin_piece(edge, &|| [constant(section as u64); 2]);
        }
    }
}

/// The construct ends before its barrier, where the thread may run tasks or be killed.
pub fn end(code: &Emitter, graph: &Graph, construct: &Construct) {
    let in_tail = |piece: &u32| construct.tail.contains(piece);
    let outside = (0..).zip(&graph.body.pieces).filter(|it| !in_tail(&it.0));
    for &(edge, _) in outside
        .flat_map(|it| &it.1.successors)
        .filter(|it| in_tail(&it.1))
    {
        code.build
            .on(edge, || tell(code, hook::END, NOTHING.map(constant)));
    }
}

const NOTHING: [u64; 2] = [0; 2];

fn tell(code: &Emitter, event: u64, [first, second]: [Value; 2]) -> Value {
    code.save_cursor(Order::Free);
    let result = code.call_recorder(hook::NAME, &[constant(event), first, second]);
    code.check();
    result
}

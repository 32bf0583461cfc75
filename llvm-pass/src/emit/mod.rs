//! Adds to a function the code that its plan calls for.
//!
//! Adding code splits blocks. So the remaining work is listed by instruction, or by the start of
//! a block, which a split does not change.

mod calls;
mod decisions;
mod emitter;
mod strips;
mod values;

use provscope_plan::graph::distinct;
use provscope_plan::values::Chosen;
use provscope_plan::{Cost, Point};
use provscope_trace::token;

use crate::flow::Plan;
use crate::ir::Instruction;
use crate::runtime::Runtime;
use crate::select::Body;
use crate::values::Number;
use calls::Calls;
use decisions::Decisions;
use emitter::Emitter;
use values::Values;

pub fn function(runtime: &Runtime, body: &Body, plan: &Plan, values: &[Chosen<Number>], id: u64) {
    if plan.cost == Cost::Nothing {
        return;
    }
    let decisions = Decisions::list(plan, values);
    let calls = Calls::list(plan, id);
    let checks = Vec::from_iter(distinct(
        plan.checks.iter().map(|&at| instruction(plan, at)),
    ));
    let values = Values::list(runtime, plan, values);
    let mut entry = body.function.entry().instructions();
    let first = (entry.find(|it| !it.is_alloca())).expect("a block ends with a terminator");
    let counters = decisions.add_counters(runtime, first);
    let code = Emitter::start(runtime, first, !body.private);
    if !body.private {
        code.write_token(token::word(token::ENTRY, id));
    } else if plan.cost == Cost::Unbounded {
        code.check_before(first);
    }
    let frame = calls.save_frame(&code);
    for &check in checks.iter().rev() {
        code.check_before(check);
    }
    calls.emit(&code, frame);
    values.emit(&code);
    decisions.emit(&code, counters);
}

fn instruction(plan: &Plan, point: Point) -> Instruction {
    let block = |node: u32| plan.flow.nodes[node as usize].block;
    match point {
        Point::Start(node) => block(node).start(),
        Point::Call(node, at) => (block(node).calls().nth(at))
            .expect("the plan has this call")
            .instruction(),
        Point::Exit(node) => block(node).terminator(),
    }
}

//! Adds to a function the code that its plan calls for.
//!
//! Adding code splits blocks. So what is still to do is held by instruction, or by a block's
//! start, since those stay what they were.

mod calls;
mod decisions;
mod pen;

use provscope_trace::token;

use crate::plan::{Cost, Plan};
use crate::runtime::Runtime;
use crate::select::Body;
use calls::Calls;
use decisions::Decisions;
use pen::Pen;

pub fn function(runtime: &Runtime, body: &Body, plan: &Plan, id: u64) {
    if plan.cost == Cost::Nothing {
        return;
    }
    let decisions = Decisions::list(plan);
    let calls = Calls::list(plan, id);
    let mut entry = body.function.entry().instructions();
    let first = (entry.find(|it| !it.is_alloca())).expect("a block ends with a terminator");
    let counter = decisions.add_counter(runtime, first);
    let pen = Pen::start(runtime, first, !body.private);
    if !body.private {
        pen.write_token(token::word(token::ENTRY, id));
    } else if plan.cost == Cost::Unbounded {
        pen.check_before(first);
    }
    let frame = calls.note_frame(&pen);
    for &check in plan.checks.iter().rev() {
        pen.check_before(check);
    }
    calls.emit(&pen, frame);
    decisions.emit(&pen, counter);
}

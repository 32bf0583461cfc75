//! The code that hands a value to the recorder.

use provscope_plan::values::Chosen;
use provscope_trace::computed::Kind;
use rustc_hash::FxHashSet;

use super::calls::instruction_after;
use super::emitter::Emitter;
use crate::flow::Plan;
use crate::ir::{Builder, Instruction};
use crate::runtime::Runtime;
use crate::values::Number;

/// Each with the instruction that its code goes before.
pub struct Values<'a>(Vec<(&'a Chosen<Number>, Instruction)>);

impl<'a> Values<'a> {
    pub fn list(runtime: &Runtime, plan: &Plan, chosen: &'a [Chosen<Number>]) -> Self {
        // The copies of a clean-up share their values.
        let mut seen = FxHashSet::default();
        let build = Builder::new(runtime.module);
        let place = |it: &'a Chosen<Number>| match it.value.at.as_call() {
            // A load that nothing uses keeps a place between this call's code and the next one's.
            Some(call) if it.site.kind() == Kind::Fetched => {
                build.before(instruction_after(call));
                (it, build.load(runtime.pointer, runtime.lanes[0].slot))
            }
            _ => (it, it.value.at),
        };
        let alone = (chosen.iter()).filter(|it| plan.flow.has_single_values(it.node));
        let distinct = alone.filter(|it| seen.insert(it.value));
        Self(distinct.map(place).collect())
    }

    pub fn emit(&self, code: &Emitter) {
        for &(chosen, next) in &self.0 {
            code.build.before(next);
            code.write_value(chosen.value.value, chosen.site);
            if chosen.then_check {
                code.check_before(next);
            }
        }
    }
}

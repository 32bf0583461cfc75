//! The code that hands a value to the recorder. It has no branch, since GCC fuses a product and
//! a sum only within a block.

use provscope_plan::values::Chosen;
use rustc_hash::FxHashSet;

use super::emitter::Emitter;
use crate::flow::{Graph, Plan};
use crate::gimple::build::Builder;
use crate::gimple::{Edge, Value};
use crate::values::Made;

/// The values of each statement, with the edge that their code goes on.
pub struct Values<'a>(Vec<(&'a [Chosen<Made<'a>>], Edge)>);

impl<'a> Values<'a> {
    /// Code that is added later comes nearer to the statement, as that around a call must.
    pub fn place(plan: &Plan, chosen: &'a [Chosen<Made<'a>>]) -> Self {
        // The copies of a clean-up share their values.
        let mut seen = FxHashSet::default();
        let statements = chosen.chunk_by(|a, b| a.value.by.handle == b.value.by.handle);
        let alone = statements.filter(|it| plan.flow.has_single_values(it[0].node));
        let distinct = alone.filter(|it| seen.insert(it[0].value.by.handle));
        Self(
            distinct
                .rev()
                .filter_map(|it| Some((it, it[0].value.split()?)))
                .collect(),
        )
    }

    pub fn emit(&self, code: &Emitter, graph: &Graph, plan: &Plan) {
        for &(values, edge) in &self.0 {
            code.build.on(edge, || {
                for Chosen {
                    value,
                    site,
                    then_check,
                    ..
                } in values
                {
                    code.write_value(value.bits(&code.build, false), *site);
                    then_check.then(|| code.check());
                }
            });
        }
        // The plan does not see the loops of an array statement.
        let edges = ((0..).zip(&plan.flow.nodes))
            .filter(|it| plan.flow.has_single_values(it.0))
            .flat_map(|it| graph.back_edges(it.1.block));
        edges.for_each(|edge| code.build.on(edge, || code.check()));
    }
}

impl Made<'_> {
    /// Gives an edge beside its statement, on which the value is known.
    pub(super) fn split(self) -> Option<Edge> {
        match self.number.is_result {
            true => self.by.handle.split_after(),
            false => Some(self.by.handle.split_before()),
        }
    }

    pub(super) fn bits(self, build: &Builder, is_for_strip: bool) -> Value {
        let number = self.number.value.expect("it has parts");
        build.bits(number, self.part, is_for_strip)
    }
}

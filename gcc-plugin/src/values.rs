//! Finds the floating-point values of a function.

use provscope_plan::values::{self, Candidate, Chosen};
use provscope_plan::{CallKind, Flow};
use provscope_trace::computed::Kind;

use crate::flow::Graph;
use crate::gimple::{Number, StatementFacts};

#[derive(Clone, Copy)]
pub struct Made<'a> {
    pub by: &'a StatementFacts,
    pub number: Number,
    /// 1 for the imaginary part of a complex number.
    pub part: u32,
}

pub fn choose<'a>(
    flow: &mut Flow<usize>,
    graph: &Graph<'a>,
    function: &str,
) -> Vec<Chosen<Made<'a>>> {
    let candidates = |group| {
        let calls = Vec::from_iter(graph.calls(group));
        let mut found = Vec::new();
        for by in graph.statements(group) {
            // Code that only computes a temporary often has no place, or another statement's.
            let place = (by
                .place
                .known()
                .filter(|_| !by.sets_ssa_name || by.is("call")))
            .or_else(|| graph.places(group).last());
            let call = calls.iter().find(|it| it.0.handle == by.handle);
            for number in by.handle.numbers() {
                let Some((kind, place)) = kind(by, &number, call.map(|it| it.1)).zip(place) else {
                    continue;
                };
                found.extend((0..number.parts).map(|part| Candidate {
                    value: Made { by, number, part },
                    kind,
                    is_single: number.is_single,
                    place: (place.line, place.column),
                }));
            }
        }
        found
    };
    values::choose(flow, function, candidates, |group| {
        graph.back_edges(group).next().is_some()
    })
}

fn kind(by: &StatementFacts, number: &Number, call: Option<CallKind>) -> Option<Kind> {
    match call {
        Some(call) if values::fetches(call) => Some(Kind::Fetched),
        _ if number.is_compared => Some(Kind::Operand),
        _ if by.is("return") => Some(Kind::Returned),
        _ if by.sets_temporary => None,
        _ => Some(Kind::of_store(number.is_local, number.is_new)),
    }
}

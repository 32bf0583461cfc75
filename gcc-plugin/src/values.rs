//! Finds the floating-point values of a function.

use provscope_plan::library::Reach;
use provscope_plan::values::{self, Candidate, Chosen};
use provscope_plan::{CallKind, Flow};
use provscope_trace::computed::Kind;
use provscope_trace::map::Loop;

use crate::flow::Graph;
use crate::gimple::{Function, Number, StatementFacts};
use crate::rings::Ring;
use crate::select::{Selection, reach_by_name};

#[derive(Clone, Copy)]
pub struct Made<'a> {
    pub by: &'a StatementFacts,
    pub number: Number,
    /// 1 for the imaginary part of a complex number.
    pub part: u32,
}

#[derive(Default)]
pub struct Found<'a> {
    pub chosen: Vec<Chosen<Made<'a>>>,
    pub rings: Vec<Ring>,
}

pub type Callees = values::Callees<Function>;

pub fn callees(selection: &Selection) -> Callees {
    let of = |calls: &[StatementFacts]| {
        calls
            .iter()
            .filter(|it| is_real(it))
            .map(|it| it.callee)
            .collect()
    };
    let own = selection
        .calls
        .iter()
        .filter(|it| !it.0.facts().is_external);
    Callees::new(own.map(|it| (it.0, of(&it.1))).collect(), |it| {
        it.facts().never_returns || reach_by_name(it) == Reach::Pure
    })
}

/// Any other is one of GCC's internal functions.
fn is_real(call: &StatementFacts) -> bool {
    call.callee.is_some() || call.pointer.is_some()
}

pub fn choose<'a>(
    flow: &mut Flow<usize>,
    graph: &Graph<'a>,
    function: &str,
    callees: &Callees,
) -> Found<'a> {
    let candidates = |group| {
        let mut found = Vec::new();
        for by in graph.statements(group) {
            // Code that only computes a temporary often has no place, or another statement's.
            let place = (by
                .place
                .known()
                .filter(|_| !by.sets_ssa_name || by.is("call")))
            .or_else(|| graph.places(group).last());
            let fetches = by.is("call") && is_real(by) && callees.fetches(by.callee);
            for number in by.handle.numbers() {
                let Some((kind, place)) = kind(by, &number, fetches).zip(place) else {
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
    let repeats = |group| graph.back_edges(group).next().is_some();
    let computes = |group| {
        let mut calls = graph
            .calls(group)
            .filter(|it| is_real(it.0) && it.1 != CallKind::Hidden);
        calls.all(|it| callees.only_computes(it.0.callee))
    };
    let mut rings = Vec::new();
    let fits_strips = |flow: &Flow<usize>, found: &Loop| {
        let groups = Vec::from_iter(flow.members(found).iter().map(|it| it.block));
        let ring = Ring::find(*found, &groups, graph);
        ring.map(|it| rings.push(it)).is_some()
    };
    let chosen = values::choose(flow, function, candidates, repeats, computes, fits_strips);
    Found { chosen, rings }
}

fn kind(by: &StatementFacts, number: &Number, fetches: bool) -> Option<Kind> {
    match () {
        _ if fetches => Some(Kind::Fetched),
        _ if number.is_compared => Some(Kind::Operand),
        _ if by.is("return") => Some(Kind::Returned),
        _ if by.sets_temporary => None,
        _ => Some(Kind::of_store(number.is_local, number.is_new)),
    }
}

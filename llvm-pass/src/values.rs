//! Finds the floating-point values of a function, and adds the code that hands them over.

use provscope_plan::library::{self, Reach, is_system_header};
use provscope_plan::values::{self, Candidate, Chosen};
use provscope_trace::computed::Kind;
use provscope_trace::map::Loop;
use rustc_hash::FxHashMap;

use crate::flow::{Flow, Node};
use crate::ir::{Block, Call, Function, Instruction, Module, Value};
use crate::openmp;
use crate::select::Selection;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Number {
    pub value: Value,
    /// What stores, returns or compares it, or the call that gives it.
    pub at: Instruction,
    /// Which operand it is there.
    operand: u32,
}

pub type Callees = values::Callees<Function>;

pub fn callees(module: Module, selection: &Selection) -> Callees {
    // A body that is only there to be inlined is missing without optimisation.
    let own = module
        .definitions()
        .into_iter()
        .filter(|it| !selection.were_external.contains(it));
    let of = |it: Function| {
        (
            it,
            it.calls()
                .filter(|it| !it.is_assembly())
                .map(Call::callee)
                .collect(),
        )
    };
    Callees::new(own.map(of).collect(), |it| {
        let name = it.name();
        it.has_attribute("noreturn")
            || library::reach(&name) == Reach::Pure
            || openmp::is_hidden_call(&name)
    })
}

pub fn choose(flow: &mut Flow, function: &str, callees: &Callees) -> Vec<Chosen<Number>> {
    let mut is_system = FxHashMap::default();
    let candidates = |block: Block| {
        let mut found = Vec::new();
        for at in block.instructions() {
            let Some(place) = at.place() else { continue };
            let path = || is_system_header(&place.file.path());
            if *is_system.entry(place.file).or_insert_with(path) {
                continue;
            }
            for (operand, (value, kind)) in (0..).zip(used_by(at, callees)) {
                found.extend(value.ty().float_bits().map(|bits| Candidate {
                    value: Number { value, at, operand },
                    kind,
                    is_single: bits == 32,
                    place: (place.line, place.column),
                }));
            }
        }
        found
    };
    let computes = |block: Block| {
        (block.calls()).all(|it| it.is_assembly() || callees.only_computes(it.callee()))
    };
    values::choose(flow, function, candidates, |_| false, computes, fits_strips)
}

/// Whether the loop is one ring of blocks, which only its header leaves. That runs again for each
/// strip, so it must do nothing but test.
fn fits_strips(flow: &Flow, found: &Loop) -> bool {
    let [header, body @ ..] = flow.members(found) else {
        return false;
    };
    // The flow leaves out some of the code's edges.
    let goes = |node: &Node, ways: usize| {
        let blocks = node
            .successors
            .iter()
            .map(|&it| flow.nodes[it as usize].block);
        node.successors.len() == ways && blocks.eq(node.block.terminator().successors())
    };
    goes(header, 2)
        && !body.is_empty()
        && body.iter().all(|it| goes(it, 1))
        && !flow.has_single_values(found.header)
        && header.block.terminator().condition().is_some()
        && (header.block.instructions()).all(|it| !it.is_phi() && only_reads(it, 0))
}

/// `depth` counts the calls that lead to it from the loop, as to `size()`.
fn only_reads(at: Instruction, depth: u32) -> bool {
    match at.as_call().and_then(Call::callee) {
        _ if !at.has_effects() => true,
        Some(callee) => {
            let mut all = callee.instructions();
            depth < values::DEEPEST_IN_TEST
                && callee.is_static()
                && all.all(|it| only_reads(it, depth + 1))
        }
        None => depth > 0 && at.is_store() && at.operand(1).is_local(),
    }
}

fn used_by(at: Instruction, callees: &Callees) -> Vec<(Value, Kind)> {
    if at.is_store() {
        // A kernel's locals are not seen, so what comes from one may be new.
        let is_new = (at.operand(0).as_instruction())
            .is_some_and(|it| !it.is_load() || it.operand(0).is_local());
        let is_local = at.operand(1).is_local();
        vec![(at.operand(0), Kind::of_store(is_local, is_new))]
    } else if at.is_float_comparison() {
        [0, 1].map(|it| (at.operand(it), Kind::Operand)).into()
    } else if let Some(value) = at.returned() {
        vec![(value, Kind::Returned)]
    } else {
        let call = at.as_call().filter(|it| !it.is_must_tail());
        let call = call.filter(|it| !it.is_assembly() && callees.fetches(it.callee()));
        Vec::from_iter(call.map(|_| (at.value(), Kind::Fetched)))
    }
}

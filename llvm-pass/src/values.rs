//! Finds the floating-point values of a function, and adds the code that hands them over.

use provscope_plan::library::is_system_header;
use provscope_plan::values::{self, Candidate, Chosen};
use provscope_trace::computed::Kind;
use rustc_hash::FxHashMap;

use crate::flow::Flow;
use crate::ir::{Block, Instruction, Value};
use crate::select::Selection;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Number {
    pub value: Value,
    /// What stores, returns or compares it, or the call that gives it.
    pub at: Instruction,
    /// Which operand it is there.
    operand: u32,
}

pub fn choose(flow: &mut Flow, function: &str, selection: &Selection) -> Vec<Chosen<Number>> {
    let mut is_system = FxHashMap::default();
    let candidates = |block: Block| {
        let mut found = Vec::new();
        for at in block.instructions() {
            let Some(place) = at.place() else { continue };
            let path = || is_system_header(&place.file.path().to_string_lossy());
            if *is_system.entry(place.file).or_insert_with(path) {
                continue;
            }
            for (operand, (value, kind)) in (0..).zip(used_by(at, selection)) {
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
    values::choose(flow, function, candidates, |_| false)
}

fn used_by(at: Instruction, selection: &Selection) -> Vec<(Value, Kind)> {
    if at.is_store() {
        let is_local = |place: Value| place.as_instruction().is_some_and(Instruction::is_alloca);
        // A kernel's locals are not seen, so what comes from one may be new.
        let is_new = (at.operand(0).as_instruction())
            .is_some_and(|it| !it.is_load() || is_local(it.operand(0)));
        let is_local = is_local(at.operand(1));
        vec![(at.operand(0), Kind::of_store(is_local, is_new))]
    } else if at.is_float_comparison() {
        [0, 1].map(|it| (at.operand(it), Kind::Operand)).into()
    } else if let Some(value) = at.returned() {
        vec![(value, Kind::Returned)]
    } else {
        let call = at.as_call().filter(|it| !it.is_must_tail());
        let call = call.filter(|it| values::fetches(selection.kind(*it)));
        Vec::from_iter(call.map(|_| (at.value(), Kind::Fetched)))
    }
}

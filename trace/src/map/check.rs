//! The rules that make a map safe to walk, whoever wrote it.

use super::{Callee, Function, Loop, MAX_LOOP_DEPTH, Module};

const TOO_DEEP: &str = "its loops nest deeper than the limit of 250";
const _: () = assert!(MAX_LOOP_DEPTH == 250);

impl Module {
    pub fn check(&self) -> Result<(), String> {
        self.functions.iter().try_for_each(|function| {
            check_function(function, self.functions.len())
                .map_err(|problem| format!("{}: {problem}", function.name))
        })
    }
}

fn check_function(function: &Function, function_count: usize) -> Result<(), &'static str> {
    let block_count = function.blocks.len() as u32;
    if block_count == 0 {
        return Err("it has no blocks");
    }
    let mut loops = function.loops.iter().peekable();
    let mut open: Vec<&Loop> = Vec::new();
    for (index, block) in (0..).zip(&function.blocks) {
        while open.pop_if(|inner| inner.end <= index).is_some() {}
        if let Some(inner) = loops.next_if(|inner| inner.header == index) {
            let room = open.last().map_or(block_count, |outer| outer.end);
            let in_counted = open.last().is_some_and(|outer| outer.counted);
            if inner.end <= index || inner.end > room || in_counted {
                return Err("its loops do not nest");
            }
            open.push(inner);
        }
        if open.len() > MAX_LOOP_DEPTH {
            return Err(TOO_DEEP);
        }
        for &target in block.exit.successors().iter().chain(&block.landings) {
            let iterates = || open.iter().any(|outer| outer.header == target);
            if target >= block_count || (target <= index && !iterates()) {
                return Err("an edge goes backwards, but not to a loop's header");
            }
        }
        if let Some(counted) = open.last().filter(|inner| inner.counted) {
            let successors = block.exit.successors().iter();
            if successors.filter(|&&to| counted.contains(to)).count() != 1 {
                return Err("a counted loop has a decision inside");
            }
        }
        let missing = |callee: &Callee| matches!(*callee, Callee::Known(index) if index as usize >= function_count);
        if block.calls.iter().any(|call| missing(&call.callee)) {
            return Err("it calls a function that the map lacks");
        }
    }
    match loops.next() {
        Some(_) => Err("its loops are out of order"),
        None => Ok(()),
    }
}

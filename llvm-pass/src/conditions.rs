//! Makes `while (a && b)` branch as `if (a && b)` does.
//!
//! Clang computes a loop's condition as a value: a false `a` goes to a block that merges it with
//! `b`, and only that block leaves the loop. One decision in the source would be recorded as two,
//! so we redirect an edge that carries a constant to the block that the constant selects.

use crate::ir::{Block, Function, Instruction, Value};

pub fn thread_jumps(function: Function) {
    for merge in function.blocks() {
        let Some(phi) = sole_phi(merge) else { continue };
        for (value, from) in phi.incoming() {
            let exit = from.terminator();
            let outcome = value.constant().and_then(|it| outcome(merge, it != 0));
            // The merge must stay reachable, and a branch must keep two different successors.
            if let Some(outcome) = outcome.filter(|to| !exit.successors().contains(to))
                && exit.is_branch()
                && phi.incoming().len() > 1
            {
                exit.redirect_edge(merge, outcome);
            }
        }
    }
}

/// The phi of a block that does nothing but pass one value on, or branch on it.
fn sole_phi(block: Block) -> Option<Instruction> {
    let phi = block.instructions().next().filter(|first| first.is_phi())?;
    let only_branches = phi.next().is_some_and(Instruction::is_branch);
    (only_branches && phi.value().users().count() == 1).then_some(phi)
}

/// Where control goes from `merge` when its phi has the value `holds`.
fn outcome(merge: Block, holds: bool) -> Option<Block> {
    let merged: Value = sole_phi(merge)?.value();
    let exit = merge.terminator();
    let successors = exit.successors();
    match exit.condition() {
        Some(tested) => Some(successors[usize::from(!holds)])
            .filter(|to| tested == merged && !to.instructions().any(Instruction::is_phi)),
        None => {
            let incoming = sole_phi(successors[0])?.incoming();
            (incoming.contains(&(merged, merge))).then(|| outcome(successors[0], holds))?
        }
    }
}

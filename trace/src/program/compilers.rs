//! Whether the block traces of two compilers, or of two settings of GCC's, can be aligned.
//!
//! Clang and GCC make different graphs of one source. GCC's graphs also change with its version
//! and its level, where it folds a branch or drops a call. A function whose branches alone differ
//! is compared by its calls. If its calls can come in another order, nothing under it would have
//! the same position, so the runs share only their MPI calls.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::LoadedModule;
use crate::map::{Block, Exit, Function, Module};

/// The compilers of the two runs, if they make the runs' blocks unlike.
pub fn unalignable(runs: [&[LoadedModule]; 2]) -> Option<[&str; 2]> {
    let all = FxHashSet::from_iter(runs.into_iter().flatten().map(|it| it.map.compiler()));
    (all.len() > 1).then_some(())?;
    let [first, second] = runs.map(versions);
    let in_both = first
        .iter()
        .filter_map(|(identity, own)| Some([own, second.get(identity)?]));
    let unlike = in_both.filter_map(|copies| {
        let [old, new] = [0, 1].map(|side| {
            let is_shared = |own: &Module| {
                copies[1 - side]
                    .iter()
                    .any(|it| it.0.compiler() == own.compiler())
            };
            copies[side].iter().find(|it| !is_shared(it.0))
        });
        let pair = [old?, new?];
        let compilers = pair.map(|it| it.0.compiler());
        let [old, new] = pair.map(|it| move || call_order(it.0, it.1));
        (compilers.contains(&None) || old() != new())
            .then(|| compilers.map(|it| it.unwrap_or("clang")))
    });
    unlike.min()
}

fn versions(modules: &[LoadedModule]) -> FxHashMap<u64, Vec<(&Module, &Function)>> {
    let mut versions: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for module in modules.iter().map(|it| &*it.map) {
        for function in &module.functions {
            versions
                .entry(function.identity())
                .or_default()
                .push((module, function));
        }
    }
    versions
}

/// A call's line and callee. `None` is the function's start or end.
type Step<'a> = Option<(u32, &'a str)>;

/// Each pair of calls that can follow one another.
fn call_order<'a>(module: &'a Module, function: &'a Function) -> BTreeSet<[Step<'a>; 2]> {
    let steps = |block: &'a Block| {
        let calls = block
            .calls
            .iter()
            .map(|it| Some((it.location.line, module.name_of(&it.callee))));
        calls.chain((block.exit == Exit::Return).then_some(None))
    };
    let mut order = BTreeSet::new();
    let mut follow = |step: Step<'a>, from: &[u32]| {
        let (mut work, mut seen) = (from.to_vec(), FxHashSet::default());
        while let Some(index) = work.pop() {
            let block = &function.blocks[index as usize];
            match steps(block).next() {
                Some(next) => _ = order.insert([step, next]),
                None => work.extend(
                    block
                        .exit
                        .successors()
                        .iter()
                        .filter(|&&it| seen.insert(it)),
                ),
            }
        }
    };
    follow(None, &[0]);
    let mut within = Vec::new();
    for block in &function.blocks {
        let steps = Vec::from_iter(steps(block));
        within.extend(steps.windows(2).map(|it| [it[0], it[1]]));
        if let Some(&last) = steps.last() {
            follow(last, &[block.exit.successors(), &block.landings].concat());
        }
    }
    order.extend(within);
    order
}

//! Loops that decide only when to leave. One count stands for all their decisions, so the
//! optimiser can still vectorise them.

use std::hash::Hash;

use provscope_trace::computed::Strip;
use provscope_trace::map::Loop;
use rustc_hash::FxHashMap;

use crate::{Costs, Flow, Node, Terminator};

/// A way out of a counted loop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LoopExit {
    pub node: u32,
    /// Among the node's successors.
    pub choice: u32,
    /// The decision that follows the count, if the loop has several exits.
    pub decision: Option<u32>,
}

pub(crate) fn mark<B: Copy + Eq + Hash>(flow: &mut Flow<B>, costs: &Costs, optimising: bool) {
    let mut copies: FxHashMap<B, u32> = FxHashMap::default();
    let mut sources = vec![Vec::new(); flow.nodes.len()];
    for (index, node) in (0..).zip(&flow.nodes) {
        *copies.entry(node.block).or_default() += 1;
        node.edges().for_each(|to| sources[to as usize].push(index));
    }
    for at in 0..flow.loops.len() {
        let this = flow.loops[at];
        let innermost = (flow.loops.get(at + 1)).is_none_or(|next| next.header >= this.end);
        let mut entries = (this.header + 1..this.end).flat_map(|to| &sources[to as usize]);
        let plain =
            |node: &Node<B>| copies[&node.block] == 1 && decides_only_to_leave(node, &this, costs);
        let mut targets = flow.members(&this).iter().flat_map(|node| &node.successors);
        // A value is placed by the tokens before it, or by its place in a strip.
        let members = this.header as usize..this.end as usize;
        let places_values = match flow.values[members.clone()].iter().sum() {
            0 => true,
            sites => sites <= Strip::MAX_SITES && flow.may_have_strips.contains(&this.header),
        };
        // A loop with no exit writes no count, which tells a reader that it never ends.
        flow.loops[at].counted = innermost
            && places_values
            && (optimising || targets.all(|&to| this.contains(to)))
            && entries.all(|&from| this.contains(from))
            && flow.members(&this).iter().all(plain);
        if flow.loops[at].counted {
            flow.values[members].fill(0);
        }
    }
}

fn decides_only_to_leave<B>(node: &Node<B>, within: &Loop, costs: &Costs) -> bool {
    let inside = node.successors.iter().filter(|&&to| within.contains(to));
    inside.count() == 1
        && matches!(node.terminator, Terminator::Branch | Terminator::Call)
        && !node.landings.iter().any(|&to| within.contains(to))
        && node.calls.iter().all(|&call| costs.is_silent(call))
}

impl<B> Flow<B> {
    pub fn exits(&self, counted: &Loop) -> Vec<LoopExit> {
        let mut ways = Vec::new();
        for (index, node) in (counted.header..).zip(self.members(counted)) {
            let leaving = (0..)
                .zip(&node.successors)
                .filter(|it| !counted.contains(*it.1));
            ways.extend(leaving.map(|(choice, _)| (index, choice)));
        }
        let exit = |(number, &(node, choice))| LoopExit {
            node,
            choice,
            decision: (ways.len() > 1).then_some(number),
        };
        (0..).zip(&ways).map(exit).collect()
    }
}

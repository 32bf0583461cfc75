//! A function's control flow as its author sees it.
//!
//! Clang runs a scope's destructors in one place for all the ways out of it: each `break`,
//! `return` or fall-through stores a number in `cleanup.dest.slot`, and a switch after the
//! destructors branches on that number. That switch decides nothing, and it would pull the code
//! before a `break` into the loop. So a node of this graph is a block together with the number
//! that is pending there, and the switch is a plain jump from each such node.

use provscope_plan::graph::distinct;
use provscope_plan::{CallKind, Terminator};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Block, Function, Instruction, Value};
use crate::select::Selection;

/// If it has several successors, they are the [`choices`] of its block's terminator.
pub type Node = provscope_plan::Node<Block>;
pub type Flow = provscope_plan::Flow<Block>;
pub type Plan = provscope_plan::Plan<Block>;

pub fn of(function: Function, selection: &Selection) -> Flow {
    let headers = split_after_setjmps(function, selection);
    let explore = |cleanups| explore(function, &cleanups, &headers, selection);
    let nodes = (Cleanups::of(function).and_then(explore)).or_else(|| explore(Cleanups::default()));
    Flow::new(nodes.expect("without clean-ups, no switch waits for a number"))
}

/// The distinct blocks that a terminator can go to.
pub fn choices(terminator: Instruction) -> Vec<Block> {
    let mut successors = terminator.successors();
    if let Some(holds) = terminator.condition().and_then(Value::constant) {
        successors = vec![successors[usize::from(holds == 0)]];
    }
    distinct(successors.into_iter().map(past_empty_case)).collect()
}

/// Clang gives `case 1: break;` a block only when it does not optimise.
pub fn past_empty_case(block: Block) -> Block {
    let exit = block.terminator();
    if exit.is_branch()
        && block.instructions().next() == Some(exit)
        && let [next] = exit.successors()[..]
        && block.value().name().starts_with("sw.bb")
        && next.value().name().starts_with("sw.epilog")
    {
        return next;
    }
    block
}

#[derive(Default)]
struct Cleanups {
    slot: Option<Value>,
    /// The blocks at whose start the slot's number is still to be used.
    pending: FxHashSet<Block>,
}

impl Cleanups {
    /// Finds the slot by its name, because a variable of the user's could be used in the same way.
    fn of(function: Function) -> Option<Self> {
        let mut locals = function.entry().instructions().filter(|it| it.is_alloca());
        let slot = locals.find(|local| local.value().name() == "cleanup.dest.slot")?;
        let mut cleanups = Self {
            slot: Some(slot.value()),
            pending: FxHashSet::default(),
        };
        let mut work: Vec<_> = function.blocks().collect();
        work.retain(|&block| cleanups.switches(block));
        while let Some(block) = work.pop() {
            if cleanups.last_store(block).is_none() && cleanups.pending.insert(block) {
                work.extend(block.predecessors());
            }
        }
        Some(cleanups)
    }

    fn switches(&self, block: Block) -> bool {
        let exit = block.terminator();
        let tested = exit.is_switch().then(|| exit.operand(0).as_instruction());
        (tested.flatten()).is_some_and(|it| it.is_load() && Some(it.operand(0)) == self.slot)
    }

    fn last_store(&self, block: Block) -> Option<Value> {
        let slot = self.slot?;
        let stores = (block.instructions()).filter(|it| it.is_store() && it.operand(1) == slot);
        stores.last().map(|store| store.operand(0))
    }
}

/// Finds the nodes. Gives up if a clean-up switch is reached with no number known.
fn explore(
    function: Function,
    cleanups: &Cleanups,
    headers: &[Block],
    selection: &Selection,
) -> Option<Vec<Node>> {
    let mut found = vec![(function.entry(), None)];
    let mut numbers = FxHashMap::from_iter([(found[0], 0)]);
    let mut nodes = Vec::new();
    while let Some(&(block, pending)) = found.get(nodes.len()) {
        let mut node_of = |block: Block, pending: Option<u64>| {
            // A token names where a jump landed, so that block must be one node.
            let matters = cleanups.pending.contains(&block) && !headers.contains(&block);
            let key = (block, pending.filter(|_| matters));
            *numbers.entry(key).or_insert_with(|| {
                found.push(key);
                found.len() as u32 - 1
            })
        };
        let pending = cleanups.last_store(block).map_or(pending, Value::constant);
        let exit = block.terminator();
        let targets = match selection.jumps.get(&block) {
            _ if cleanups.switches(block) => vec![exit.case(pending?)],
            Some(&to) => vec![to],
            None => choices(exit),
        };
        nodes.push(Node {
            block,
            calls: block.calls().map(|call| selection.kind(call)).collect(),
            terminator: match exit {
                _ if exit.is_branch() || exit.is_switch() => Terminator::Branch,
                _ if exit.is_invoke() => Terminator::Call,
                _ if exit.is_return() => Terminator::Return,
                _ => Terminator::Other,
            },
            successors: targets.iter().map(|&to| node_of(to, pending)).collect(),
            landings: Vec::from_iter(exit.landing().map(|pad| node_of(pad, None))),
        });
    }
    Some(nodes)
}

/// Returns the blocks that begin where a `setjmp` returns.
fn split_after_setjmps(function: Function, selection: &Selection) -> Vec<Block> {
    let is_setjmp = |call: &_| selection.kind(*call) == CallKind::SetJump;
    let calls: Vec<_> = function.calls().filter(is_setjmp).collect();
    let header = |call: Instruction| match call.next() {
        Some(next) => next.split_before(),
        None => call.split_edge(call.successors()[0]),
    };
    (calls.iter().map(|call| header(call.instruction()))).collect()
}

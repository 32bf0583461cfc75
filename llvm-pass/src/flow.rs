//! A function's control flow as its author sees it.
//!
//! Clang runs a scope's destructors in one place for all the ways out of it: each `break`,
//! `return` or fall-through stores a number in `cleanup.dest.slot`, and a switch after the
//! destructors branches on that number. That switch decides nothing, and it would pull the code
//! before a `break` into the loop. So a node of this graph is a block together with the number
//! that is pending there, and the switch is a plain jump from each such node.

use provscope_trace::map::{Loop, arrange};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{distinct, reachable};
use crate::ir::{Block, Function, Instruction, Value};
use crate::openmp::Jumps;
use crate::select::{CallKind, Selection};

pub struct Node {
    pub block: Block,
    /// No two are equal. If there are several, they are the [`choices`] of the block's terminator.
    pub successors: Vec<u32>,
    /// Where an exception from the terminator lands, then where a `longjmp` may.
    pub landings: Vec<u32>,
}

/// The nodes and loops have the order and the numbers that they have in the map.
pub struct Flow {
    pub nodes: Vec<Node>,
    pub loops: Vec<Loop>,
}

impl Flow {
    pub fn of(function: Function, selection: &Selection) -> Self {
        let headers = split_after_setjmps(function, selection);
        let explore = |cleanups| explore(function, &cleanups, &headers, &selection.jumps);
        let nodes =
            (Cleanups::of(function).and_then(explore)).or_else(|| explore(Cleanups::default()));
        let mut nodes = nodes.expect("without clean-ups, no switch waits for a number");
        add_longjmp_landings(&mut nodes, &headers, selection);
        Self::arranged(&nodes)
    }

    fn arranged(nodes: &[Node]) -> Self {
        let edges: Vec<_> = nodes.iter().map(|node| node.edges().collect()).collect();
        let arrangement = arrange(&edges, &[0]);
        let mut numbers = vec![0; nodes.len()];
        for (new, &old) in (0..).zip(&arrangement.order) {
            numbers[old as usize] = new;
        }
        let renumber = |old: &[u32]| old.iter().map(|&old| numbers[old as usize]).collect();
        let order = arrangement.order.iter().map(|&old| &nodes[old as usize]);
        let nodes = order.map(|node| Node {
            block: node.block,
            successors: renumber(&node.successors),
            landings: renumber(&node.landings),
        });
        Self {
            nodes: nodes.collect(),
            loops: arrangement.loops,
        }
    }

    pub fn members(&self, of: &Loop) -> &[Node] {
        &self.nodes[of.header as usize..of.end as usize]
    }
}

impl Node {
    pub fn edges(&self) -> impl Iterator<Item = u32> {
        self.successors.iter().chain(&self.landings).copied()
    }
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
    jumps: &Jumps,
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
        let targets = match jumps.get(&block) {
            _ if cleanups.switches(block) => vec![exit.case(pending?)],
            Some(&to) => vec![to],
            None => choices(exit),
        };
        nodes.push(Node {
            block,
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

/// Any call that follows a `setjmp` may come back to it, which makes it a loop's header.
fn add_longjmp_landings(nodes: &mut [Node], headers: &[Block], selection: &Selection) {
    let may_jump = |call| {
        use CallKind::{Indirect, Known, Open};
        matches!(selection.kind(call), Known(_) | Open | Indirect)
    };
    let mut landings = Vec::new();
    let numbered = (0..).zip(nodes.iter());
    for (header, _) in numbered.filter(|(_, node)| headers.contains(&node.block)) {
        let later = reachable([header], |index| nodes[index as usize].edges());
        landings.extend(later.into_iter().map(|index| (index as usize, header)));
    }
    for (index, header) in landings {
        if nodes[index].block.calls().any(may_jump) {
            nodes[index].landings.push(header);
        }
    }
}

//! What each function will write, and where it must check that the buffer has room.
//!
//! Tokens are stored with no bounds check, because the buffer has slack past its limit. The plan
//! tracks the most bytes that can have been written since the last check, and adds checks at a
//! function's start, at back edges, before a return that would pass on too many, and wherever the
//! slack would run out. A small private function checks nothing: its callers allow for it.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use provscope_trace::hooks::MAX_OVERRUN;
use provscope_trace::map::Loop;
use provscope_trace::token::{self, MAX_DECISION};
use rustc_hash::FxHashMap;

use crate::flow::{Flow, Node};
use crate::graph::{distinct, reachable};
use crate::ir::{Block, Call, Instruction};
use crate::select::{Body, CallKind, Selection};

/// The most unchecked bytes that a function leaves behind when it returns.
const MAX_AT_RETURN: usize = 64;
/// The most that leaving a block writes: a count and a wide decision.
const MAX_AT_EXIT: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cost {
    /// It writes nothing and calls nothing that might, so it is left as it is.
    Nothing,
    /// It writes at most this much, and never checks.
    AtMost(usize),
    Unbounded,
}

pub struct Plan {
    pub flow: Flow,
    pub cost: Cost,
    /// The nodes that can run. This leaves out the landing pads of calls that never throw.
    pub live: Vec<u32>,
    /// The calls in those nodes that need code around them.
    pub calls: Vec<(Call, CallKind)>,
    /// The bound is checked before these instructions.
    pub checks: Vec<Instruction>,
}

/// One plan for each body. Callees are planned first.
pub fn plan_all(selection: &Selection, optimising: bool) -> Vec<Plan> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = (selection.bodies.iter().map(|_| graph.add_node(()))).collect();
    for (body, &caller) in selection.bodies.iter().zip(&nodes) {
        for call in body.function.calls() {
            if let CallKind::Known(callee) = selection.kind(call) {
                graph.add_edge(caller, nodes[callee], ());
            }
        }
    }
    let mut planner = Planner {
        selection,
        optimising,
        costs: vec![Cost::Unbounded; nodes.len()],
    };
    let mut plans = Vec::new();
    for at in kosaraju_scc(&graph).into_iter().flatten() {
        let plan = planner.plan(&selection.bodies[at.index()]);
        planner.costs[at.index()] = plan.cost;
        plans.push((at, plan));
    }
    plans.sort_unstable_by_key(|(at, _)| *at);
    plans.into_iter().map(|(_, plan)| plan).collect()
}

struct Planner<'a> {
    selection: &'a Selection,
    optimising: bool,
    /// The cost of each body. A callee that is not planned yet is part of a recursion.
    costs: Vec<Cost>,
}

/// The state of the walk that places checks.
#[derive(Default)]
struct Budget {
    checks: Vec<Instruction>,
    /// The bytes written since the last check, and the most that this has been.
    unchecked: usize,
    most: usize,
    bounded: bool,
}

impl Budget {
    fn check_before(&mut self, instruction: Instruction) {
        self.checks.push(instruction);
        (self.unchecked, self.bounded) = (0, false);
    }

    fn write(&mut self, bytes: usize, at: Instruction) {
        if self.unchecked + bytes + MAX_AT_EXIT > MAX_OVERRUN {
            self.check_before(at);
        }
        self.unchecked += bytes;
        self.most = self.most.max(self.unchecked);
    }
}

impl Planner<'_> {
    fn plan(&self, body: &Body) -> Plan {
        let mut flow = Flow::of(body.function, self.selection);
        self.mark_counted_loops(&mut flow);
        let live = self.live_nodes(&flow);
        let blocks = live.iter().map(|&index| flow.nodes[index as usize].block);
        let calls = distinct(blocks).flat_map(Block::calls);
        let calls: Vec<_> = (calls.filter(|&call| !self.is_silent(call)))
            .map(|call| (call, self.selection.kind(call)))
            .collect();
        let budget = self.place_checks(&flow, &live, body);
        let cost = match budget.most {
            _ if !budget.bounded => Cost::Unbounded,
            0 if calls.is_empty() => Cost::Nothing,
            most @ ..=MAX_AT_RETURN => Cost::AtMost(most),
            _ => Cost::Unbounded,
        };
        Plan {
            flow,
            cost,
            live,
            calls,
            checks: distinct(budget.checks).collect(),
        }
    }

    /// Whether the call neither records, throws nor blocks.
    fn is_silent(&self, call: Call) -> bool {
        match self.selection.kind(call) {
            CallKind::Known(callee) => self.costs[callee] == Cost::Nothing,
            kind => kind == CallKind::Pure,
        }
    }

    fn live_nodes(&self, flow: &Flow) -> Vec<u32> {
        let live = reachable([0], |index| {
            let node = &flow.nodes[index as usize];
            let last_call = node.block.terminator().as_call();
            let throws = last_call.is_some_and(|call| !self.is_silent(call));
            let landing = node.landings.first().filter(|_| throws);
            node.successors.iter().chain(landing).copied()
        });
        Vec::from_iter((0..flow.nodes.len() as u32).filter(|index| live.contains(index)))
    }

    fn mark_counted_loops(&self, flow: &mut Flow) {
        let mut copies: FxHashMap<Block, u32> = FxHashMap::default();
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
                |node: &Node| copies[&node.block] == 1 && self.decides_only_to_leave(node, &this);
            let mut targets = flow.members(&this).iter().flat_map(|node| &node.successors);
            // A loop with no exit writes no count, which tells a reader that it never ends.
            flow.loops[at].counted = innermost
                && (self.optimising || targets.all(|&to| this.contains(to)))
                && entries.all(|&from| this.contains(from))
                && flow.members(&this).iter().all(plain);
        }
    }

    fn decides_only_to_leave(&self, node: &Node, within: &Loop) -> bool {
        let exit = node.block.terminator();
        let inside = node.successors.iter().filter(|&&to| within.contains(to));
        inside.count() == 1
            && (exit.is_branch() || exit.is_switch() || exit.is_invoke())
            && !node.landings.iter().any(|&to| within.contains(to))
            && node.block.calls().all(|call| self.is_silent(call))
    }

    fn place_checks(&self, flow: &Flow, live: &[u32], body: &Body) -> Budget {
        let mut budget = Budget {
            bounded: body.private,
            ..Budget::default()
        };
        let mut on_arrival = vec![0; flow.nodes.len()];
        on_arrival[0] = usize::from(!body.private) * token::len(token::ENTRY);
        let mut loops = flow.loops.iter().peekable();
        let mut counted: Option<&Loop> = None;
        for &index in live {
            let node = &flow.nodes[index as usize];
            budget.unchecked = on_arrival[index as usize];
            while let Some(next) = loops.next_if(|next| next.header <= index) {
                counted = Some(next).filter(|next| next.counted);
                // The back edges check, then write their own decision.
                if !next.counted {
                    budget.unchecked = budget.unchecked.max(MAX_AT_EXIT);
                }
            }
            budget.write(0, node.block.start());
            for call in node.block.calls() {
                self.allow_for(call, &mut budget);
            }
            let within = counted.filter(|counted| counted.contains(index));
            check_exit(flow, index, within, &mut budget);
            for &to in node.successors.iter().filter(|&&to| to > index) {
                let unchecked = budget.unchecked + bytes_on_edge(node, to, within);
                on_arrival[to as usize] = on_arrival[to as usize].max(unchecked);
            }
        }
        budget
    }

    fn allow_for(&self, call: Call, budget: &mut Budget) {
        let at = call.instruction();
        let cost = match self.selection.kind(call) {
            CallKind::Pure => Cost::Nothing,
            CallKind::Muted => Cost::AtMost(0),
            CallKind::Known(callee) => self.costs[callee],
            CallKind::Open | CallKind::Indirect => {
                // Untraced code checks nothing.
                budget.unchecked = budget.unchecked.max(MAX_AT_RETURN);
                budget.bounded = false;
                return budget.write(token::len(token::RETURNED), at);
            }
            CallKind::SetJump | CallKind::Vfork | CallKind::Hidden => Cost::Unbounded,
        };
        match cost {
            Cost::Nothing => {}
            Cost::AtMost(bytes) => budget.write(bytes, at),
            Cost::Unbounded => (budget.unchecked, budget.bounded) = (MAX_AT_RETURN, false),
        }
    }
}

/// Checks the bound on the way back to the header of a loop that is not counted, or out.
fn check_exit(flow: &Flow, index: u32, counted: Option<&Loop>, budget: &mut Budget) {
    let node = &flow.nodes[index as usize];
    let exit = node.block.terminator();
    let repeats = |&&to: &&u32| to <= index && counted.is_none_or(|it| it.header != to);
    for &header in node.successors.iter().filter(repeats) {
        // Before the branch is best: a header that only tests lets LLVM rotate the loop.
        if exit.is_invoke() || counted.is_some() {
            let start = flow.nodes[header as usize].block.start();
            budget.checks.push(start);
            budget.bounded = false;
        } else {
            budget.check_before(exit);
        }
    }
    if exit.is_return() && budget.unchecked > MAX_AT_RETURN {
        budget.check_before(exit);
    }
}

fn bytes_on_edge(node: &Node, to: u32, counted: Option<&Loop>) -> usize {
    match (counted, node.successors.len()) {
        (Some(counted), _) if counted.contains(to) => 0,
        (Some(_), _) => MAX_AT_EXIT,
        (None, 1) => 0,
        (None, choices) if choices <= MAX_DECISION.into() => 1,
        (None, _) => token::len(token::WIDE_DECISION),
    }
}

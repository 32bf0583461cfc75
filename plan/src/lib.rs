//! What instrumented code writes, decided on a plain graph. The LLVM pass and the GCC plugin read
//! their compiler's code into that graph, and emit what is planned here.
//!
//! ```text
//! filter, library   which functions are traced, and how far a call to any other can lead
//! statements        which branches are the user's decisions, where the compiler has added its own
//! flow              a function's graph, with its loops
//! counting          which loops are recorded as one count
//! budget            where the buffer's bound is checked
//! values            which floating-point values are handed over, with `--values`
//! sources           the list and the copies of what was compiled
//! ```

mod budget;
mod counting;
pub mod filter;
mod flow;
pub mod graph;
pub mod library;
pub mod sources;
pub mod statements;
#[cfg(test)]
mod tests;
pub mod values;

use std::hash::Hash;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use provscope_trace::map::Module;
use provscope_trace::token::RESUME_BLOCK_BITS;

pub use budget::Point;
pub use counting::LoopExit;
pub use flow::{CallKind, Flow, Node, Terminator};

/// A function that gets instrumented. `B` names a block of the compiler's.
pub struct Body<B> {
    pub flow: Flow<B>,
    /// Only this module's traced code calls it, and by name. The map predicts those calls.
    pub private: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// It writes nothing and calls nothing that might, so it is left as it is.
    Nothing,
    /// It writes at most this much, and never checks.
    AtMost(usize),
    Unbounded,
}

pub struct Plan<B> {
    pub flow: Flow<B>,
    pub cost: Cost,
    /// The nodes that can run. This leaves out the landing pads of calls that never throw.
    pub live: Vec<u32>,
    /// The calls in those nodes that need code around them, each by its node and its index there.
    pub calls: Vec<(u32, usize)>,
    pub checks: Vec<Point>,
}

/// The cost of each body. A callee that is not planned yet is part of a recursion.
struct Costs(Vec<Cost>);

/// One plan for each body. Without optimisation, no loop that can end is counted.
pub fn plan_all<B: Copy + Eq + Hash>(bodies: Vec<Body<B>>, optimising: bool) -> Vec<Plan<B>> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes = Vec::from_iter(bodies.iter().map(|_| graph.add_node(())));
    for (body, &caller) in bodies.iter().zip(&nodes) {
        for call in body.flow.nodes.iter().flat_map(|node| &node.calls) {
            if let CallKind::Known(callee) = *call {
                graph.add_edge(caller, nodes[callee], ());
            }
        }
    }
    let mut costs = Costs(vec![Cost::Unbounded; nodes.len()]);
    let mut bodies = Vec::from_iter(bodies.into_iter().map(Some));
    let mut plans = Vec::new();
    // Callees come first.
    for at in kosaraju_scc(&graph).into_iter().flatten() {
        let body = bodies[at.index()].take().expect("each body comes once");
        let plan = costs.plan(body, optimising);
        costs.0[at.index()] = plan.cost;
        plans.push((at, plan));
    }
    plans.sort_unstable_by_key(|(at, _)| *at);
    plans.into_iter().map(|(_, plan)| plan).collect()
}

impl Costs {
    fn plan<B: Copy + Eq + Hash>(&self, body: Body<B>, optimising: bool) -> Plan<B> {
        let Body { mut flow, private } = body;
        counting::mark(&mut flow, self, optimising);
        let live = self.live_nodes(&flow);
        let mut calls = Vec::new();
        for &index in &live {
            let numbered = flow.nodes[index as usize].calls.iter().enumerate();
            let audible = numbered.filter(|(_, call)| !self.is_silent(**call));
            calls.extend(audible.map(|(at, _)| (index, at)));
        }
        let (checks, most) = budget::place_checks(&flow, &live, private, self);
        let cost = match most {
            Some(0) if calls.is_empty() => Cost::Nothing,
            Some(most) => Cost::AtMost(most),
            None => Cost::Unbounded,
        };
        Plan {
            flow,
            cost,
            live,
            calls,
            checks,
        }
    }

    /// Whether the call neither records, throws nor blocks.
    fn is_silent(&self, call: CallKind) -> bool {
        match call {
            CallKind::Known(callee) => self.0[callee] == Cost::Nothing,
            kind => kind == CallKind::Pure,
        }
    }

    fn live_nodes<B>(&self, flow: &Flow<B>) -> Vec<u32> {
        let live = graph::reachable([0], |index| {
            let node = &flow.nodes[index as usize];
            let throws = match node.terminator {
                Terminator::Call => node.calls.last().is_some_and(|&it| !self.is_silent(it)),
                terminator => terminator == Terminator::Throw,
            };
            let landing = node.landings.first().filter(|_| throws);
            node.successors.iter().chain(landing).copied()
        });
        Vec::from_iter((0..flow.nodes.len() as u32).filter(|index| live.contains(index)))
    }
}

/// Encodes a map, or says which function is past a limit of the format, and what to do.
pub fn encode(map: &Module) -> Result<Vec<u8>, String> {
    let most = 1 << RESUME_BLOCK_BITS;
    let checked = match map.functions.iter().find(|it| it.blocks.len() > most) {
        Some(huge) => Err(format!("{}: it has more than {most} blocks", huge.name)),
        None => map.check(),
    };
    checked.map_err(|problem| {
        format!("provscope cannot trace {problem}; leave it out with --exclude-function")
    })?;
    sources::keep(map.sources());
    Ok(map.encode())
}

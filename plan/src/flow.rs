//! A function's control flow, as its map will have it.

use provscope_trace::map::{Exit, Loop, arrange};

use crate::graph::reachable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallKind {
    /// It only computes.
    Pure,
    /// Nothing is recorded while it runs.
    Muted,
    /// It may write tokens of its own, but is no part of the map.
    Hidden,
    /// A call to the private body with this index.
    Known(usize),
    Open,
    Indirect,
    SetJump,
    Vfork,
}

impl CallKind {
    pub fn is_in_map(self) -> bool {
        matches!(self, Self::Known(_) | Self::Open | Self::Indirect)
    }
}

/// What ends a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terminator {
    /// A jump, branch or switch, whose edges can take code.
    Branch,
    /// Its last call, which may throw to its first landing.
    Call,
    /// An exception goes on to its first landing.
    Throw,
    Return,
    Other,
}

#[derive(Clone, Debug)]
pub struct Node<B> {
    /// Several nodes may be copies of one block, each on another way through it.
    pub block: B,
    pub calls: Vec<CallKind>,
    pub terminator: Terminator,
    /// No two are equal.
    pub successors: Vec<u32>,
    /// Where an exception from the terminator lands, then where a `longjmp` may.
    pub landings: Vec<u32>,
}

/// The nodes and loops have the order and the numbers that they have in the map.
pub struct Flow<B> {
    pub nodes: Vec<Node<B>>,
    pub loops: Vec<Loop>,
    /// For each node, the most values that it hands over between two checks.
    pub values: Vec<usize>,
    /// The headers of the loops whose values the compiler can write as strips.
    pub may_have_strips: Vec<u32>,
}

impl<B: Copy> Flow<B> {
    /// The function starts at node 0. A `setjmp` must be the last thing in its node.
    pub fn new(mut nodes: Vec<Node<B>>) -> Self {
        add_longjmp_landings(&mut nodes);
        let edges = Vec::from_iter(nodes.iter().map(|node| node.edges().collect()));
        let arrangement = arrange(&edges, &[0]);
        let mut numbers = vec![0; nodes.len()];
        for (new, &old) in (0..).zip(&arrangement.order) {
            numbers[old as usize] = new;
        }
        let renumber = |old: &[u32]| old.iter().map(|&old| numbers[old as usize]).collect();
        let order = arrangement.order.iter().map(|&old| &nodes[old as usize]);
        let nodes = order.map(|node| Node {
            successors: renumber(&node.successors),
            landings: renumber(&node.landings),
            calls: node.calls.clone(),
            ..*node
        });
        Self {
            values: vec![0; arrangement.order.len()],
            may_have_strips: Vec::new(),
            nodes: nodes.collect(),
            loops: arrangement.loops,
        }
    }
}

impl<B> Flow<B> {
    /// Whether a node hands over values one by one. Those of a counted loop go into strips.
    pub fn has_single_values(&self, node: u32) -> bool {
        self.values[node as usize] > 0
    }

    pub fn members(&self, of: &Loop) -> &[Node<B>] {
        &self.nodes[of.header as usize..of.end as usize]
    }
}

impl<B> Node<B> {
    pub fn edges(&self) -> impl Iterator<Item = u32> {
        self.successors.iter().chain(&self.landings).copied()
    }

    pub fn exit(&self) -> Exit {
        match self.successors[..] {
            [] if self.terminator == Terminator::Return => Exit::Return,
            [] => Exit::Abandon,
            [next] => Exit::Jump(next),
            _ => Exit::Decide(self.successors.clone()),
        }
    }
}

/// Any call that follows a `setjmp` may come back to it, which makes what follows a loop's header.
fn add_longjmp_landings<B>(nodes: &mut [Node<B>]) {
    let setjmps = nodes
        .iter()
        .filter(|it| it.calls.contains(&CallKind::SetJump));
    let mut headers = Vec::from_iter(setjmps.filter_map(|it| it.successors.first().copied()));
    headers.sort_unstable();
    headers.dedup();
    let mut landings = Vec::new();
    for header in headers {
        let later = reachable([header], |index| nodes[index as usize].edges());
        landings.extend(later.into_iter().map(|index| (index as usize, header)));
    }
    for (index, header) in landings {
        if nodes[index].calls.iter().any(|call| call.is_in_map()) {
            nodes[index].landings.push(header);
        }
    }
}

//! Emits the tokens of branches and counted loops, and saves the cursor where control leaves.

use provscope_plan::{Node, Terminator};
use provscope_trace::token::{self, decision};
use rustc_hash::{FxHashMap, FxHashSet};

use super::emitter::{Emitter, Order};
use crate::flow::{Graph, Plan};
use crate::gimple::build::{Test, constant};
use crate::gimple::{StatementFacts, Value};

/// What is done on the way from a node to one of its successors.
#[derive(Clone, Copy)]
enum Action {
    Decide(u32),
    /// A counted loop goes round again.
    Repeat,
    /// A counted loop ends. The decision says by which of several exits.
    Count(Option<u32>),
    /// The same, where the last iteration is in the count already.
    WriteCount(Option<u32>),
}

pub struct Decisions<'a> {
    graph: &'a Graph<'a>,
    plan: &'a Plan,
    /// By node and choice.
    actions: FxHashMap<(u32, u32), Action>,
    /// For each node, the nodes and choices that lead to it.
    arrivals: Vec<Vec<(u32, u32)>>,
    /// The tests at the bottom of counted loops. An iteration is counted before its test: with code
    /// after it, GCC would peel off the first iteration, and round otherwise than in the plain build.
    bottom_tests: Vec<&'a StatementFacts>,
}

impl<'a> Decisions<'a> {
    pub fn new(graph: &'a Graph<'a>, plan: &'a Plan) -> Self {
        let flow = &plan.flow;
        let (mut actions, mut arrivals) =
            (FxHashMap::default(), vec![Vec::new(); flow.nodes.len()]);
        for &node in &plan.live {
            let successors = &flow.nodes[node as usize].successors;
            for (choice, &to) in (0..).zip(successors) {
                arrivals[to as usize].push((node, choice));
                actions.extend(
                    (successors.len() > 1).then_some(((node, choice), Action::Decide(choice))),
                );
            }
        }
        let mut bottom_tests = Vec::new();
        for counted in flow.loops.iter().filter(|it| it.counted) {
            for to in counted.header..counted.end {
                for way in arrivals[to as usize]
                    .iter()
                    .filter(|it| counted.contains(it.0))
                {
                    actions.remove(way);
                    actions.extend((to == counted.header).then_some((*way, Action::Repeat)));
                }
            }
            for exit in flow.exits(counted) {
                let (node, other) = (
                    &flow.nodes[exit.node as usize],
                    (exit.node, exit.choice ^ 1),
                );
                let action = match (graph.only_test(node.block), actions.get(&other)) {
                    (Some(test), Some(Action::Repeat)) => {
                        actions.remove(&other);
                        bottom_tests.push(test);
                        Action::WriteCount(exit.decision)
                    }
                    _ => Action::Count(exit.decision),
                };
                actions.insert((exit.node, exit.choice), action);
            }
        }
        Self {
            graph,
            plan,
            actions,
            arrivals,
            bottom_tests,
        }
    }

    fn node(&self, node: u32) -> &'a Node<usize> {
        &self.plan.flow.nodes[node as usize]
    }

    fn on_way(&self, code: &Emitter, (node, choice): (u32, u32), work: impl Fn()) {
        let edges = self.graph.edges(self.node(node).block, choice as usize);
        edges.for_each(|edge| code.build.on(edge, &work));
    }

    pub fn on_entering(&self, code: &Emitter, node: u32, work: impl Fn()) {
        (self.arrivals[node as usize].iter()).for_each(|&way| self.on_way(code, way, &work));
    }

    pub fn on_leaving(&self, code: &Emitter, index: u32, work: impl Fn()) {
        let node = self.node(index);
        match self.graph.last(node.block) {
            Some(last) if node.terminator == Terminator::Return => code.before(last, work),
            _ => (0..node.successors.len() as u32)
                .for_each(|it| self.on_way(code, (index, it), &work)),
        }
    }

    pub fn emit(&self, code: &Emitter) {
        // The copies of a clean-up share their tests and edges.
        let mut seen = FxHashSet::default();
        for test in self.bottom_tests.iter().filter(|it| seen.insert(it.handle)) {
            code.before(test, || self.act(code, Action::Repeat));
        }
        let mut done = FxHashSet::default();
        for &index in &self.plan.live {
            let node = self.node(index);
            let leaves = matches!(node.terminator, Terminator::Return | Terminator::Throw);
            if let Some(last) = self
                .graph
                .last(node.block)
                .filter(|it| leaves || it.is("resx"))
            {
                code.before(last, || code.save_cursor(Order::Free));
            }
            for way in (0..node.successors.len() as u32).map(|choice| (index, choice)) {
                if let Some(&action) = self.actions.get(&way) {
                    let edges = self.graph.edges(node.block, way.1 as usize);
                    for edge in edges.filter(|&edge| done.insert(edge)) {
                        code.build.on(edge, || self.act(code, action));
                    }
                }
            }
        }
    }

    /// Gives what writes the tokens of the last choice of the node that has this piece.
    pub fn last_choice(&self, code: &Emitter, piece: u32) -> impl Fn() {
        let has_piece = |&&it: &&u32| {
            self.graph.groups[self.node(it).block]
                .pieces
                .contains(&piece)
        };
        let node = self.plan.live.iter().find(has_piece);
        let action = node.and_then(|&it| {
            self.actions
                .get(&(it, self.node(it).successors.len() as u32 - 1))
        });
        move || action.into_iter().for_each(|&it| self.act(code, it))
    }

    fn act(&self, code: &Emitter, action: Action) {
        let build = &code.build;
        match action {
            Action::Decide(choice) => code.write_token(decision(choice)),
            Action::Repeat => build.assign(code.repeats, build.add(code.repeats, constant(1))),
            Action::Count(exit) => {
                self.act(code, Action::Repeat);
                self.act(code, Action::WriteCount(exit));
            }
            Action::WriteCount(exit) => {
                write_count(code, code.repeats);
                build.assign(code.repeats, constant(0));
                exit.into_iter()
                    .for_each(|it| code.write_token(decision(it)));
            }
        }
    }
}

fn write_count(code: &Emitter, count: Value) {
    let long = || {
        code.build.expect_rarely();
        code.store_ahead(0, constant(token::COUNT.into()), 1);
        code.store_ahead(1, count, 8);
        code.advance(token::len(token::COUNT));
    };
    let short = || {
        code.store_ahead(
            0,
            code.build.add(count, constant(token::MAX_DECISION.into())),
            1,
        );
        code.advance(1);
    };
    let least_long = constant(u64::from(token::MAX_SHORT_COUNT) + 1);
    code.build
        .branch(Test::AtLeast(count, least_long), long, short);
}

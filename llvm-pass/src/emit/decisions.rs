//! Emits the tokens of branches and counted loops, and saves the cursor at each return.

use provscope_plan::graph::distinct;
use provscope_plan::values::Chosen;
use provscope_trace::map::Loop;
use provscope_trace::token::{self, decision};
use rustc_hash::{FxHashMap, FxHashSet};

use super::emitter::Emitter;
use super::strips::Strips;
use crate::flow::{Flow, Node, Plan, choices, past_empty_case};
use crate::ir::{Block, Builder, Instruction, Value};
use crate::runtime::Runtime;
use crate::values::Number;

/// A way out of a block, and the index that its token holds.
struct Edge {
    exit: Instruction,
    target: Block,
    choice: u32,
}

struct CountedLoop<'a> {
    header: Block,
    strips: Option<Strips<'a>>,
    /// Each with the decision that follows the count.
    exits: Vec<(Edge, Option<u32>)>,
}

#[derive(Default)]
pub struct Decisions<'a> {
    returns: Vec<Instruction>,
    /// Branches, with their conditions, that write their token first. LLVM may then remove them.
    branches: Vec<(Instruction, Value)>,
    /// The edges of all other decisions. A token that is written on an edge is a constant.
    edges: Vec<Edge>,
    loops: Vec<CountedLoop<'a>>,
}

impl<'a> Decisions<'a> {
    pub fn list(plan: &Plan, values: &'a [Chosen<Number>]) -> Self {
        let flow = &plan.flow;
        let mut decisions = Self::default();
        let mut done = FxHashSet::default();
        for counted in flow.loops.iter().filter(|it| it.counted) {
            done.extend(flow.members(counted).iter().map(|node| node.block));
            decisions.loops.push(counted_loop(flow, counted, values));
        }
        decisions.loops.retain(|counted| !counted.exits.is_empty());
        let live = plan.live.iter().map(|&index| &flow.nodes[index as usize]);
        for node in live.filter(|node| done.insert(node.block)) {
            let exit = node.block.terminator();
            match exit.condition() {
                _ if exit.is_return() => decisions.returns.push(exit),
                _ if node.successors.len() < 2 => {}
                Some(condition) if may_become_select(flow, node) => {
                    decisions.branches.push((exit, condition));
                }
                _ => decisions.edges.extend(edges(exit)),
            }
        }
        decisions
    }

    /// Counted loops do not nest, so they share their counters: of the loop, which is zero outside
    /// them, and of its strip.
    pub fn add_counters(&self, runtime: &Runtime, first: Instruction) -> Option<[Value; 2]> {
        self.loops.first()?;
        let (build, word) = (Builder::new(runtime.module), runtime.module.int(64));
        build.before(first);
        let counters = [(); 2].map(|()| build.local(word));
        build.store(word.zero(), counters[0]);
        Some(counters)
    }

    pub fn emit(&self, code: &Emitter, counters: Option<[Value; 2]>) {
        for &exit in &self.returns {
            code.build.before(exit);
            code.save_cursor();
        }
        let byte = code.runtime.module.int(8);
        for &(exit, condition) in &self.branches {
            code.build.before(exit);
            let [yes, no] = [0, 1].map(|choice| byte.constant(decision(choice)));
            code.write(code.build.select(condition, yes, no), code.word.constant(1));
        }
        for edge in &self.edges {
            if edge.exit.is_switch() || edge.exit.is_branch() {
                edge.enter(code);
                code.write_token(decision(edge.choice));
            } else {
                edge.write_on_arrival(code);
            }
        }
        if let Some(counters) = counters {
            (self.loops.iter()).for_each(|counted| counted.emit(code, counters));
        }
    }
}

/// Whether the two ways meet again after a block each at most, which only computes,
/// as in `x > 0 ? x : 0`.
fn may_become_select(flow: &Flow, node: &Node) -> bool {
    let onward = |index: u32| {
        let arm = &flow.nodes[index as usize];
        match arm.successors[..] {
            [next] if !arm.block.instructions().any(stores_through_pointer) => next,
            _ => index,
        }
    };
    let [yes, no] = [node.successors[0], node.successors[1]];
    onward(yes) == no || onward(no) == yes || onward(yes) == onward(no)
}

fn stores_through_pointer(instruction: Instruction) -> bool {
    instruction.is_store() && !instruction.operand(1).is_local()
}

fn edges(exit: Instruction) -> Vec<Edge> {
    let numbers: FxHashMap<_, _> = choices(exit).into_iter().zip(0..).collect();
    let edge = |target| {
        let choice = *numbers.get(&past_empty_case(target))?;
        Some(Edge {
            exit,
            target,
            choice,
        })
    };
    distinct(exit.successors()).filter_map(edge).collect()
}

fn counted_loop<'a>(flow: &Flow, counted: &Loop, values: &'a [Chosen<Number>]) -> CountedLoop<'a> {
    let mut exits = Vec::new();
    for of_node in flow.exits(counted).chunk_by(|a, b| a.node == b.node) {
        let decisions = FxHashMap::from_iter(of_node.iter().map(|it| (it.choice, it.decision)));
        let all = edges(flow.nodes[of_node[0].node as usize].block.terminator());
        exits.extend(
            (all.into_iter()).filter_map(|edge| decisions.get(&edge.choice).map(|&it| (edge, it))),
        );
    }
    CountedLoop {
        header: flow.members(counted)[0].block,
        strips: Strips::of(flow, counted, values),
        exits,
    }
}

impl Edge {
    /// Moves the builder to a new block on this edge, and returns that block's terminator.
    fn enter(&self, code: &Emitter) -> Instruction {
        let end = self.exit.split_edge(self.target).terminator();
        code.build.before(end);
        end
    }

    /// The edge of a computed `goto` cannot be split, so its target writes the token. The token
    /// is empty when control comes from another block.
    fn write_on_arrival(&self, code: &Emitter) {
        let token = decision(self.choice);
        let first = self.target.instructions().next();
        code.build.before(first.expect("a block is never empty"));
        let [bytes, len] = [token, token::len(token as u8) as u64].map(|value| {
            let from_here = |from| u64::from(from == self.exit.block());
            let arrival = |from| (code.word.constant(value * from_here(from)), from);
            (code.build).phi(code.word, self.target.predecessors().map(arrival))
        });
        code.build.before(self.target.start());
        code.write(bytes, len);
    }
}

impl CountedLoop<'_> {
    fn emit(&self, code: &Emitter, counters: [Value; 2]) {
        let (build, word, counter) = (&code.build, code.word, counters[0]);
        if self.strips.is_none() {
            build.before(self.header.start());
            let count = build.load(word, counter).value();
            build.store(build.add(count, word.constant(1)), counter);
        }
        for (edge, number) in &self.exits {
            let next = edge.enter(code);
            if let Some(strips) = &self.strips {
                strips.emit(code, counters, next);
            }
            write_count(code, build.load(word, counter).value(), next);
            build.store(word.zero(), counter);
            if let Some(number) = number {
                code.write_token(decision(*number));
            }
        }
    }
}

/// Branches on the count's length, because every later store would have to wait for a `select`.
fn write_count(code: &Emitter, count: Value, next: Instruction) {
    let (build, byte) = (&code.build, code.runtime.module.int(8));
    let write = |tag: Value, len: usize| code.write(tag, code.word.constant(len as u64));
    let long = || {
        // Shifting the count into one word with its tag would cost the loop a second counter.
        code.store_ahead(1, count);
        write(byte.constant(token::COUNT.into()), token::len(token::COUNT));
    };
    let short = || {
        let tag = build.add(count, code.word.constant(token::MAX_DECISION.into()));
        write(build.truncate(tag, byte), 1);
    };
    let least_long = code.word.constant(u64::from(token::MAX_SHORT_COUNT) + 1);
    build.if_unlikely_else(build.at_least(count, least_long), next, long, short);
}

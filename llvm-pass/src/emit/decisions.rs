//! Tokens for branches and counted loops, and the handing over of the cursor at a return.

use provscope_trace::map::Loop;
use provscope_trace::token;
use rustc_hash::{FxHashMap, FxHashSet};

use super::pen::Pen;
use crate::flow::{Flow, Node, choices, past_empty_case};
use crate::ir::{Block, Builder, Instruction, Value};
use crate::plan::Plan;
use crate::runtime::Runtime;

/// A way out of a block, and the index that its token holds.
struct Edge {
    exit: Instruction,
    target: Block,
    choice: u32,
}

struct CountedLoop {
    header: Block,
    exits: Vec<Edge>,
}

#[derive(Default)]
pub struct Decisions {
    returns: Vec<Instruction>,
    /// With their conditions. A token ahead of the branch leaves LLVM free to remove the branch.
    branches: Vec<(Instruction, Value)>,
    /// Of all other decisions. On its edge, a token is a constant.
    edges: Vec<Edge>,
    loops: Vec<CountedLoop>,
}

impl Decisions {
    pub fn list(plan: &Plan) -> Self {
        let flow = &plan.flow;
        let mut decisions = Self::default();
        let mut done = FxHashSet::default();
        for counted in flow.loops.iter().filter(|it| it.counted) {
            done.extend(flow.members(counted).iter().map(|node| node.block));
            decisions.loops.push(counted_loop(flow, counted));
        }
        decisions.loops.retain(|counted| !counted.exits.is_empty());
        let live = plan.live.iter().map(|&index| &flow.nodes[index as usize]);
        for node in live.filter(|node| done.insert(node.block)) {
            let exit = node.block.terminator();
            match exit.condition() {
                _ if exit.is_return() => decisions.returns.push(exit),
                _ if node.successors.len() < 2 => {}
                Some(condition) if may_become_a_move(flow, node) => {
                    decisions.branches.push((exit, condition));
                }
                _ => decisions.edges.extend(edges(exit)),
            }
        }
        decisions
    }

    /// Counted loops do not nest, so they share a counter, which is zero outside them.
    pub fn add_counter(&self, runtime: &Runtime, first: Instruction) -> Option<Value> {
        self.loops.first()?;
        let (build, word) = (Builder::new(runtime.module), runtime.module.int(64));
        build.before(first);
        let counter = build.local(word);
        build.store(word.zero(), counter);
        Some(counter)
    }

    pub fn emit(&self, pen: &Pen, counter: Option<Value>) {
        for &exit in &self.returns {
            pen.build.before(exit);
            pen.hand_over();
        }
        let byte = pen.runtime.module.int(8);
        for &(exit, condition) in &self.branches {
            pen.build.before(exit);
            let [yes, no] = [0, 1].map(|choice| byte.constant(decision(choice)));
            pen.write(pen.build.select(condition, yes, no), pen.word.constant(1));
        }
        for edge in &self.edges {
            if edge.exit.is_switch() || edge.exit.is_branch() {
                edge.enter(pen);
                pen.write_token(decision(edge.choice));
            } else {
                edge.write_on_arrival(pen);
            }
        }
        if let Some(counter) = counter {
            (self.loops.iter()).for_each(|counted| counted.emit(pen, counter));
        }
    }
}

fn decision(choice: u32) -> u64 {
    match choice < token::MAX_DECISION.into() {
        true => u64::from(choice) + 1,
        false => token::word(token::WIDE_DECISION, choice.into()),
    }
}

/// Whether the two ways meet again after a block each at most, which only computes,
/// as in `x > 0 ? x : 0`.
fn may_become_a_move(flow: &Flow, node: &Node) -> bool {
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
    let is_local = |place: Value| place.as_instruction().is_some_and(Instruction::is_alloca);
    instruction.is_store() && !is_local(instruction.operand(1))
}

fn edges(exit: Instruction) -> Vec<Edge> {
    let numbers: FxHashMap<_, _> = choices(exit).into_iter().zip(0..).collect();
    let mut seen = FxHashSet::default();
    let targets = (exit.successors().into_iter()).filter(|&target| seen.insert(target));
    let edge = |target| {
        let choice = *numbers.get(&past_empty_case(target))?;
        Some(Edge {
            exit,
            target,
            choice,
        })
    };
    targets.filter_map(edge).collect()
}

fn counted_loop(flow: &Flow, counted: &Loop) -> CountedLoop {
    let members = flow.members(counted);
    let mut exits = Vec::new();
    let mut earlier = 0;
    for node in members.iter().filter(|node| node.successors.len() > 1) {
        let stay = node.successors.iter().position(|&to| counted.contains(to));
        let stay = stay.expect("each block of a loop leads on in it") as u32;
        let leaving = edges(node.block.terminator()).into_iter();
        exits.extend(leaving.filter(|edge| edge.choice != stay).map(|edge| Edge {
            choice: earlier + edge.choice - u32::from(edge.choice > stay),
            ..edge
        }));
        earlier += node.successors.len() as u32 - 1;
    }
    CountedLoop {
        header: members[0].block,
        exits,
    }
}

impl Edge {
    /// Moves the pen to a new block on this edge, and gives that block's end.
    fn enter(&self, pen: &Pen) -> Instruction {
        let end = self.exit.split_edge(self.target).terminator();
        pen.build.before(end);
        end
    }

    /// The edge of a computed `goto` has no place for a block. So its target writes the token,
    /// which is empty for whoever else comes there.
    fn write_on_arrival(&self, pen: &Pen) {
        let token = decision(self.choice);
        let first = self.target.instructions().next();
        pen.build.before(first.expect("a block is never empty"));
        let [bytes, len] = [token, token::len(token as u8) as u64].map(|value| {
            let from_here = |from| u64::from(from == self.exit.block());
            let arrival = |from| (pen.word.constant(value * from_here(from)), from);
            (pen.build).phi(pen.word, self.target.predecessors().map(arrival))
        });
        pen.build.before(self.target.start());
        pen.write(bytes, len);
    }
}

impl CountedLoop {
    fn emit(&self, pen: &Pen, counter: Value) {
        let (build, word) = (&pen.build, pen.word);
        build.before(self.header.start());
        let count = build.load(word, counter).value();
        build.store(build.add(count, word.constant(1)), counter);
        let several_exits = self.exits.iter().any(|edge| edge.choice > 0);
        for edge in &self.exits {
            let next = edge.enter(pen);
            write_count(pen, build.load(word, counter).value(), next);
            build.store(word.zero(), counter);
            if several_exits {
                pen.write_token(decision(edge.choice));
            }
        }
    }
}

/// A branch costs less than choosing the length without one, on which every later token would wait.
fn write_count(pen: &Pen, count: Value, next: Instruction) {
    let (build, byte) = (&pen.build, pen.runtime.module.int(8));
    let write = |tag: Value, len: usize| pen.write(tag, pen.word.constant(len as u64));
    let long = || {
        // Shifting the count into one word with its tag would cost the loop a second counter.
        pen.store_ahead(1, count);
        write(byte.constant(token::COUNT.into()), token::len(token::COUNT));
    };
    let short = || {
        let tag = build.add(count, pen.word.constant(token::MAX_DECISION.into()));
        write(build.truncate(tag, byte), 1);
    };
    let least_long = pen.word.constant(u64::from(token::MAX_SHORT_COUNT) + 1);
    build.rarely_or(build.at_least(count, least_long), next, long, short);
}

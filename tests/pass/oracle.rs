//! Finds divergences by brute force, with none of the product's code.
//!
//! It runs a generated program's graphs, writes down the whole position of every decision, and
//! looks each one up in the other run.

use std::collections::{BTreeSet, HashMap};

use provscope::align::Kind;

use crate::support::Divergence;

pub const FUEL: i32 = 60;
pub const MULTIPLIER: u32 = 1_664_525;
/// They follow the program's own functions in its table.
pub const FOREIGN_TARGETS: [&str; 2] = ["sched_yield", "getpid"];

#[derive(Clone)]
pub enum Condition {
    Bits {
        shift: u32,
        one_in: u32,
    },
    /// It burns some.
    Fuel,
    HasFuel,
    Below(usize),
    Both(Box<Self>, Box<Self>),
    Either(Box<Self>, Box<Self>),
}

impl Condition {
    pub fn with_fuel(self) -> Self {
        Self::Both(self.into(), Self::Fuel.into())
    }
}

#[derive(Default)]
pub enum Action {
    #[default]
    Nothing,
    Stir(u32),
    Reset(u32),
    AddInput,
    StartCounter {
        counter: usize,
        most: u32,
    },
    Count(usize),
    Call(usize),
    CallThroughTable,
    Branch(Condition),
    /// To the default, case 0 or case 1.
    Switch,
    Burn,
}

/// One with no `next` returns.
#[derive(Default)]
pub struct Node {
    pub action: Action,
    pub line: u32,
    pub next: Vec<usize>,
}

pub type Graph = Vec<Node>;

pub struct Program {
    pub functions: Vec<Graph>,
    pub table: Vec<usize>,
    /// Whether a search takes choices in the order of the source, as under GCC.
    pub goes_by_lines: bool,
}

struct Loop {
    header: usize,
    members: BTreeSet<usize>,
}

/// The nodes that `from` leads to, in one step or more, without leaving `within`.
fn reached(graph: &Graph, within: &BTreeSet<usize>, from: usize) -> BTreeSet<usize> {
    let (mut seen, mut work) = (BTreeSet::new(), vec![from]);
    while let Some(node) = work.pop() {
        let next = graph[node].next.iter();
        work.extend(next.filter(|&&to| within.contains(&to) && seen.insert(to)));
    }
    seen
}

fn depth_first(graph: &Graph, node: usize, by_lines: bool, order: &mut Vec<usize>) {
    if !order.contains(&node) {
        order.push(node);
        let mut next = graph[node].next.clone();
        if by_lines {
            // A node with no line returns.
            let line = |to: usize| graph[to].line.wrapping_sub(1);
            next.sort_by_key(|&to| (line(to) < line(node), line(to)));
        }
        (next.into_iter()).for_each(|next| depth_first(graph, next, by_lines, order));
    }
}

/// Outer loops first. A node heads the cycles through it that avoid every node found before it.
fn loops(graph: &Graph, by_lines: bool) -> Vec<Loop> {
    let mut order = Vec::new();
    depth_first(graph, 0, by_lines, &mut order);
    let mut within: BTreeSet<_> = order.iter().copied().collect();
    let mut loops = Vec::new();
    for header in order {
        let mut members = reached(graph, &within, header);
        if members.contains(&header) {
            members.retain(|&node| reached(graph, &within, node).contains(&header));
            loops.push(Loop { header, members });
        }
        within.remove(&header);
    }
    loops
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Level {
    Call { node: usize, callee: usize },
    Iteration(u64),
    Decision(usize),
}

struct Decision {
    position: Vec<Level>,
    line: u32,
    outcome: usize,
    /// How many of the function's loops it stays in. `None` for a call.
    stays_in: Option<usize>,
}

pub struct Run {
    decisions: Vec<Decision>,
    pub printed: u32,
}

struct Machine<'a> {
    program: &'a Program,
    loops: Vec<Vec<Loop>>,
    input: u32,
    s: u32,
    fuel: i32,
    decisions: Vec<Decision>,
}

impl Program {
    pub fn run(&self, input: u32) -> Run {
        let mut machine = Machine {
            program: self,
            loops: self
                .functions
                .iter()
                .map(|it| loops(it, self.goes_by_lines))
                .collect(),
            input,
            s: input,
            fuel: 0,
            decisions: Vec::new(),
        };
        for callee in 0..self.functions.len() {
            machine.fuel = FUEL;
            machine.call(&[], 0, callee);
        }
        Run {
            decisions: machine.decisions,
            printed: machine.s,
        }
    }
}

impl Machine<'_> {
    fn call(&mut self, caller: &[Level], node: usize, callee: usize) {
        let frame = [caller, &[Level::Call { node, callee }]].concat();
        let mut iterations = vec![None; self.loops[callee].len()];
        let mut counters = HashMap::new();
        let mut node = 0;
        loop {
            for (iteration, it) in iterations.iter_mut().zip(&self.loops[callee]) {
                let count = iteration.unwrap_or(0) + u64::from(node == it.header);
                *iteration = it.members.contains(&node).then_some(count);
            }
            let mut position = frame.clone();
            position.extend(iterations.iter().flatten().copied().map(Level::Iteration));
            match self.step(callee, node, position, &mut counters) {
                Some(next) => node = next,
                None => return,
            }
        }
    }

    fn step(
        &mut self,
        function: usize,
        node: usize,
        position: Vec<Level>,
        counters: &mut HashMap<usize, (u32, u32)>,
    ) -> Option<usize> {
        let Node { action, line, next } = &self.program.functions[function][node];
        let decision = |outcome, stays_in| Decision {
            position: [&position[..], &[Level::Decision(node)]].concat(),
            line: *line,
            outcome,
            stays_in,
        };
        let mut choice = 0;
        match *action {
            Action::Nothing => {}
            Action::Stir(added) => self.s = self.s.wrapping_mul(MULTIPLIER).wrapping_add(added),
            Action::Reset(to) => self.s = to,
            Action::AddInput => self.s = self.s.wrapping_add(self.input.wrapping_mul(0x9e37_79b9)),
            Action::StartCounter { counter, most } => {
                counters.insert(counter, (0, (self.s >> 10) % most));
            }
            Action::Count(counter) => counters.entry(counter).or_default().0 += 1,
            Action::Call(callee) => self.call(&position, node, callee),
            Action::CallThroughTable => {
                let slot = (self.s >> 20) as usize % 5;
                let callee = self.program.table.get(slot).copied();
                (self.decisions).push(decision(callee.unwrap_or(usize::MAX - slot), None));
                callee.inspect(|&callee| self.call(&position, node, callee));
            }
            Action::Burn => self.fuel -= 1,
            Action::Branch(ref condition) => choice = usize::from(!self.holds(condition, counters)),
            Action::Switch => choice = [1, 2, 0, 0][(self.s >> 12) as usize % 4],
        }
        if next.len() > 1 {
            let stays = |it: &&Loop| {
                [node, next[choice]]
                    .iter()
                    .all(|at| it.members.contains(at))
            };
            let stays_in = self.loops[function].iter().filter(stays).count();
            self.decisions.push(decision(choice, Some(stays_in)));
        }
        next.get(choice).copied()
    }

    fn holds(&mut self, condition: &Condition, counters: &HashMap<usize, (u32, u32)>) -> bool {
        match *condition {
            Condition::Both(ref a, ref b) => self.holds(a, counters) && self.holds(b, counters),
            Condition::Either(ref a, ref b) => self.holds(a, counters) || self.holds(b, counters),
            Condition::HasFuel => self.fuel > 0,
            Condition::Bits { shift, one_in } => (self.s >> shift).is_multiple_of(one_in),
            Condition::Below(counter) => counters.get(&counter).is_some_and(|(i, n)| i < n),
            Condition::Fuel => {
                self.fuel -= 1;
                self.fuel >= 0
            }
        }
    }
}

pub fn divergences(first: &Run, second: &Run) -> Vec<Divergence> {
    let theirs: HashMap<_, _> = (second.decisions.iter().map(|it| (&it.position, it))).collect();
    assert_eq!(theirs.len(), second.decisions.len(), "positions repeat");
    let diverges = |ours: &Decision| {
        let theirs = theirs.get(&ours.position)?;
        let iteration = |level: &Level| match level {
            Level::Iteration(count) => Some(*count),
            _ => None,
        };
        (ours.outcome != theirs.outcome).then(|| Divergence {
            line: ours.line,
            kind: match ours.stays_in {
                None => Kind::Call,
                stays_in if stays_in == theirs.stays_in => Kind::Branch,
                Some(_) => Kind::Loop,
            },
            iterations: ours.position.iter().filter_map(iteration).collect(),
        })
    };
    first.decisions.iter().filter_map(diverges).collect()
}

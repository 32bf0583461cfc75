//! Pairs the instructions of two builds that do the same, so that two walkers can move in lockstep
//! through code that was compiled twice. In an edited function, that is what the edit left alone.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Edge, LoopInfo, Op, Program};
use crate::position::{FunctionIndex, Level, LevelKind, Node};

/// No fast move passes it.
const BARRIER: Op = Op::Abandon;
/// The longest row of blocks that are no events which a move passes.
const MAX_HIDDEN: usize = 8;

/// Each table leads from the first run's code to the second's. What both runs have is its own twin.
pub(crate) struct Twins {
    /// The program, with a barrier in place of each instruction whose twin would do something else.
    pub code: Program,
    nodes: Vec<u32>,
    functions: Vec<FunctionIndex>,
    originals: FxHashMap<FunctionIndex, FunctionIndex>,
    /// For the functions that can be entered in lockstep.
    ids: FxHashMap<u64, u64>,
    /// Of those, the ones that are the same throughout, with all that they call with no token.
    whole: FxHashMap<u64, u64>,
}

impl Twins {
    pub(super) fn of(program: &Program) -> Self {
        let pairs = function_pairs(program);
        let mut twins = Self {
            code: program.clone(),
            nodes: (0..program.node_count()).collect(),
            functions: program.functions().collect(),
            originals: pairs.iter().map(|&[own, other]| (other, own)).collect(),
            ids: FxHashMap::default(),
            whole: FxHashMap::default(),
        };
        for &pair in &pairs {
            twins.functions[pair[0].0 as usize] = pair[1];
            for [own, other] in block_pairs(program, pair) {
                let len = block_len(program, own);
                (0..len).for_each(|at| twins.nodes[(own + at) as usize] = other + at);
            }
        }
        let rebuilt = Vec::from_iter(program.functions().filter(|it| !program.is_in_run(*it, 1)));
        for node in rebuilt.iter().flat_map(|it| program.extent(*it).0) {
            if !twins.does_the_same(program, node as u32) {
                twins.code.ops[node] = BARRIER;
            }
        }
        let edited = twins.with_barriers(program, &rebuilt);
        for found in program.loops.iter().filter(|it| it.counted) {
            if twins.node(found.header) != found.header
                && !twins.counts_the_same(program, found.header, &edited)
            {
                twins.code.ops[found.header as usize] = BARRIER;
            }
        }
        twins.code.fuse_edges();
        let edited = twins.with_barriers(program, &rebuilt);
        for pair in pairs {
            if twins.enters_the_same(program, pair) {
                let [own, other] = pair.map(|it| program.id(it));
                twins.ids.insert(own, other);
                (twins.whole).extend((!edited.contains(&pair[0])).then_some((own, other)));
            }
        }
        twins
    }

    /// Whether equal tokens mean the same in the functions with these ids.
    #[inline]
    pub fn are_whole(&self, [own, other]: [u64; 2]) -> bool {
        self.whole.get(&own) == Some(&other)
    }

    #[inline]
    pub fn node(&self, node: u32) -> u32 {
        self.nodes[node as usize]
    }

    /// Of the function with this id.
    #[inline]
    pub fn id(&self, id: u64) -> Option<u64> {
        self.ids.get(&id).copied()
    }

    /// The function whose twin this is.
    pub fn original(&self, function: FunctionIndex) -> FunctionIndex {
        self.originals.get(&function).copied().unwrap_or(function)
    }

    #[inline]
    pub fn level(&self, level: Level) -> Level {
        let function = self.functions.get(level.function.0 as usize);
        let has_function = matches!(level.kind, LevelKind::Frame | LevelKind::Return);
        Level {
            node: Node(self.node(level.node.0)),
            function: *function.filter(|_| has_function).unwrap_or(&level.function),
            ..level
        }
    }

    #[inline]
    pub fn is_barrier(&self, node: u32) -> bool {
        self.code.ops[node as usize] == BARRIER
    }

    /// Of a way out of the counted loop with this header, which must be no barrier.
    pub fn exit(&self, header: u32, exit: (u32, u32)) -> Option<(u32, u32)> {
        let [own, other] = [header, self.node(header)].map(|it| counted_loop(&self.code, it));
        let nth = own?.exits.iter().position(|it| *it == exit)?;
        other?.exits.get(nth).copied()
    }

    fn does_the_same(&self, program: &Program, node: u32) -> bool {
        let same = |own, other| self.leads_the_same(program, [own, other]);
        let twin = self.node(node);
        twin != node
            && match (program.ops[node as usize], program.ops[twin as usize]) {
                (Op::Start { .. }, Op::Start { .. }) | (Op::EndProgram, Op::EndProgram) => true,
                (Op::Known(own), Op::Known(other)) => self.enters_the_same(program, [own, other]),
                (Op::Open { returns: own }, Op::Open { returns }) => own == returns,
                (Op::Return { loops: own }, Op::Return { loops }) => own == loops,
                (Op::Jump(own), Op::Jump(other)) | (Op::Stay(own), Op::Stay(other)) => {
                    same(own, other)
                }
                (
                    Op::Decide {
                        first_edge: own,
                        edges: count,
                    },
                    Op::Decide { first_edge, edges },
                ) => count == edges && (0..edges).all(|at| same(own + at, first_edge + at)),
                _ => false,
            }
    }

    fn enters_the_same(&self, program: &Program, pair: [FunctionIndex; 2]) -> bool {
        self.functions[pair[0].0 as usize] == pair[1]
            && self.leads_the_same(
                program,
                pair.map(|it| program.functions[it.0 as usize].entry),
            )
    }

    /// A move must end on an event, so a block that is none may only jump on.
    fn leads_the_same(&self, program: &Program, mut edges: [u32; 2]) -> bool {
        for _ in 0..MAX_HIDDEN {
            let [own, other] = edges.map(|it| program.edges[it as usize]);
            match [own, other].map(|it| program.ops[it.next as usize]) {
                _ if !self.have_one_effect(program, own, other) => break,
                _ if !own.hidden => return true,
                [Op::Jump(own), Op::Jump(other)] => edges = [own, other],
                _ => break,
            }
        }
        false
    }

    fn have_one_effect(&self, program: &Program, own: Edge, other: Edge) -> bool {
        let effect = |it: Edge| {
            (
                it.next - it.to,
                it.leaves,
                it.enters,
                it.iterates,
                it.hidden,
            )
        };
        let entered = |it: Edge| {
            let loops = program.nest(Some(it.innermost)).take(it.enters.into());
            loops.map(|it| program.loops[it as usize].header)
        };
        let point = |node: u32| program.points[node as usize];
        self.node(own.to) == other.to
            && effect(own) == effect(other)
            && (entered(own).zip(entered(other)))
                .all(|(a, b)| self.node(a) == b && point(a) == point(b))
    }

    /// The functions that have a barrier or a hidden block, or reach one through calls that write no token.
    fn with_barriers(
        &self,
        program: &Program,
        rebuilt: &[FunctionIndex],
    ) -> FxHashSet<FunctionIndex> {
        let (mut callers, mut work) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for &function in rebuilt {
            for node in program.extent(function).0 {
                match (program.ops[node], self.code.ops[node]) {
                    (_, Op::Known(callee)) => callers.entry(callee).or_default().push(function),
                    (Op::Abandon, _) => {}
                    (_, BARRIER) => work.push(function),
                    _ if program.is_hidden(Node(node as u32)) => work.push(function),
                    _ => {}
                }
            }
        }
        let mut found = FxHashSet::default();
        while let Some(function) = work.pop() {
            found.insert(function);
            work.extend(callers.remove(&function).into_iter().flatten());
        }
        found
    }

    /// Iterations are skipped unseen, so all of one must be the same, and be events.
    fn counts_the_same(
        &self,
        program: &Program,
        header: u32,
        edited: &FxHashSet<FunctionIndex>,
    ) -> bool {
        let twin = self.node(header);
        let [Some(own), Some(other)] = [header, twin].map(|it| counted_loop(program, it)) else {
            return false;
        };
        let is_same = |node: Node| match self.code.ops[node.0 as usize] {
            Op::Known(callee) => !edited.contains(&callee),
            op => op != BARRIER && !program.is_hidden(node),
        };
        let mut exits = own.exits.iter().zip(&other.exits);
        (own.weight, own.exits.len()) == (other.weight, other.exits.len())
            && exits.all(|(a, b)| self.node(a.0) == b.0 && self.leads_the_same(program, [a.1, b.1]))
            && (own.weight == 0 || program.iteration(Node(header)).all(is_same))
    }
}

fn counted_loop(program: &Program, header: u32) -> Option<&LoopInfo> {
    let at = program.loops.binary_search_by_key(&header, |it| it.header);
    Some(&program.loops[at.ok()?]).filter(|it| it.counted)
}

/// An inline function has a copy in each module, which its module's first file tells from the others.
fn function_pairs(program: &Program) -> Vec<[FunctionIndex; 2]> {
    let only_in = |side: usize| {
        program
            .functions()
            .filter(move |it| !program.is_in_run(*it, 1 - side))
    };
    let name = |function: FunctionIndex| {
        let file = program.module_of(function).files.first();
        let file = file.and_then(|it| it.name.rsplit('/').next());
        (program.functions[function.0 as usize].key, file)
    };
    let mut waiting: FxHashMap<_, VecDeque<_>> = FxHashMap::default();
    only_in(1).for_each(|it| waiting.entry(name(it)).or_default().push_back(it));
    let pair = |own| Some([own, waiting.get_mut(&name(own))?.pop_front()?]);
    only_in(0).filter_map(pair).collect()
}

/// How many nodes the block has that starts here.
fn block_len(program: &Program, start: u32) -> u32 {
    (start + 1..)
        .take_while(|it| program.is_call(Node(*it)))
        .count() as u32
        + 2
}

/// The starts of the blocks that are at one point and make their calls at the same points.
fn block_pairs(program: &Program, pair: [FunctionIndex; 2]) -> Vec<[u32; 2]> {
    let [own, other] = pair.map(|it| Vec::from_iter(program.blocks(it).map(|it| it.0.0)));
    if !program.is_changed(pair[0]) {
        return own.into_iter().zip(other).map(Into::into).collect();
    }
    let point = |node: u32| program.points[node as usize];
    let numbered = other.iter().filter(|it| point(**it) != u32::MAX);
    let by_point = FxHashMap::from_iter(numbered.map(|it| (point(*it), *it)));
    let matched = own
        .iter()
        .filter_map(|it| Some([*it, *by_point.get(&point(*it))?]));
    let mut pairs = Vec::from_iter(matched);
    let mut taken = FxHashSet::from_iter(pairs.iter().flatten().copied());
    // A block that is no event has no point to go by, so it is paired by what leads to it.
    let mut done = 0;
    while let Some(&starts) = pairs.get(done) {
        let [first, second] = [(starts[0], &own), (starts[1], &other)].map(|(start, all)| {
            let block = program.spot(Node(start)).map(|it| it.block());
            let next = block.into_iter().flat_map(|it| it.exit.successors());
            next.map(|it| all[*it as usize])
        });
        for next in first.zip(second).map(<[u32; 2]>::from) {
            if next
                .iter()
                .all(|it| program.is_hidden(Node(*it)) && !taken.contains(it))
            {
                taken.extend(next);
                pairs.push(next);
            }
        }
        done += 1;
    }
    let calls = |start: u32| (start + 1..start + block_len(program, start) - 1).map(point);
    pairs.retain(|&[own, other]| calls(own).eq(calls(other)));
    pairs
}

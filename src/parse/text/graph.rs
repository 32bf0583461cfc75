//! Makes the program map that text runs lack, from the edges seen in any of them.
//!
//! Every block decides among the successors that it was seen to have, so a walker never passes the
//! end of a trace. A block that was seen to call has one indirect call, whose callbacks are all
//! its calls.

use anyhow::{Result, anyhow};
use itertools::Itertools;
use provscope_trace::map::{self, CallSite, Callee, Exit, Function, Location, Module};
use provscope_trace::token;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::loops::{Loops, Members};
use super::names::{BlockId, Kind, Names};
use super::nesting::Forest;
use super::survey::Survey;

const MAX_BLOCKS: usize = 1 << token::RESUME_BLOCK_BITS;

/// Where a block is in the map.
#[derive(Clone, Default)]
pub(super) struct Mapped {
    function: u32,
    /// What stands for the function in a block stream.
    pub function_id: u64,
    pub block: u32,
    /// The decision that leads to each of [`super::survey::Seen::successors`].
    pub decisions: SmallVec<[u32; 4]>,
}

#[derive(Default)]
pub(super) struct Graph {
    pub module: Module,
    pub hash: u64,
    /// By [`BlockId`].
    pub mapped: Vec<Mapped>,
    /// The first function whose loops were inferred since those given contradict the traces.
    pub contradicted: Option<String>,
}

impl Graph {
    pub fn new(names: &Names, survey: &Survey, loops: &Loops) -> Result<Self> {
        let mut functions: Vec<_> =
            (names.functions.iter().map(|name| (name, Vec::new()))).collect();
        for (id, block) in (0..).zip(&names.blocks) {
            functions[block.function as usize].1.push(id);
        }
        functions.sort_unstable();
        let mut graph = Self {
            mapped: vec![Mapped::default(); names.blocks.len()],
            ..Self::default()
        };
        for (name, ids) in functions {
            let given = loops.0.get(name).map_or(&[][..], Vec::as_slice);
            let draft = Draft::new(name, &ids, names, survey, given);
            let (function, numbers) = (draft.finish(given))
                .or_else(|_| {
                    graph.contradicted.get_or_insert_with(|| name.clone());
                    draft.finish(&[])
                })
                .map_err(|problem| anyhow!("the traces show no usable program: {problem}"))?;
            graph.add(function, &draft, &numbers);
        }
        graph.hash = map::module_hash(&graph.module.encode());
        for block in &mut graph.mapped {
            block.function_id = map::function_id(graph.hash, block.function);
        }
        Ok(graph)
    }

    fn add(&mut self, function: Function, draft: &Draft, numbers: &[u32]) {
        for (node, &number) in draft.nodes.iter().zip(numbers) {
            let Some(id) = node.id else { continue };
            let choices = function.blocks[number as usize].exit.successors();
            let decision =
                |&to: &u32| choices.partition_point(|&it| it < numbers[to as usize]) as u32;
            let mapped = &mut self.mapped[id as usize];
            (mapped.function, mapped.block) = (self.module.functions.len() as u32, number);
            mapped.decisions = node.successors.iter().map(decision).collect();
        }
        self.module.functions.push(function);
    }
}

struct Node {
    name: (Kind, u32),
    /// `None` for an entry or a loop's header that never ran.
    id: Option<BlockId>,
    has_calls: bool,
    /// In the order of [`super::survey::Seen::successors`].
    successors: Vec<u32>,
}

/// One function's blocks in the order of their names, so the entry is the first.
struct Draft<'a> {
    name: &'a str,
    nodes: Vec<Node>,
    index: FxHashMap<(Kind, u32), u32>,
}

impl<'a> Draft<'a> {
    fn new(
        name: &'a str,
        ids: &[BlockId],
        names: &Names,
        survey: &Survey,
        given: &[Members],
    ) -> Self {
        let name_of = |id: BlockId| (names.blocks[id as usize].kind, names.blocks[id as usize].id);
        let mut blocks: std::collections::BTreeMap<_, _> =
            ids.iter().map(|&id| (name_of(id), Some(id))).collect();
        if blocks.keys().all(|name| name.0 != Kind::Entry) {
            blocks.insert((Kind::Entry, 0), None);
        }
        for members in given {
            blocks.entry(members[0]).or_default();
        }
        let index: FxHashMap<_, _> = blocks.keys().copied().zip(0..).collect();
        let node = |(name, id): (_, Option<BlockId>)| {
            let seen = id.map(|id| &survey.0[id as usize]);
            let successors = seen.into_iter().flat_map(|seen| &seen.successors);
            Node {
                name,
                id,
                has_calls: seen.is_some_and(|seen| seen.has_calls()),
                successors: successors.map(|&to| index[&name_of(to)]).collect(),
            }
        };
        let nodes = blocks.into_iter().map(node).collect();
        Self { name, nodes, index }
    }

    /// The function, and the number that each node has in it.
    fn finish(&self, given: &[Members]) -> Result<(Function, Vec<u32>), String> {
        let problem = |what: &str| format!("{}: {what}", self.name);
        if self.nodes.len() > MAX_BLOCKS {
            let what = format!("it is over the limit of {MAX_BLOCKS} blocks");
            return Err(problem(&what));
        }
        let node = |name| self.index.get(name).copied();
        let loops = given.iter().map(|it| it.iter().filter_map(node).collect());
        let forest = Forest::new(self.nodes.len(), &loops.collect_vec());
        let forest = forest.ok_or_else(|| problem("its loops do not nest"))?;
        let edges = self.nodes.iter().map(|node| &node.successors[..]);
        let arrangement = map::arrange(&forest.impose_on(edges), &[0]);
        let mut numbers = vec![0; self.nodes.len()];
        for (number, &node) in (0..).zip(&arrangement.order) {
            numbers[node as usize] = number;
        }
        let block = |&node: &u32| self.block(&self.nodes[node as usize], &numbers);
        let function = Function {
            name: self.name.to_owned(),
            blocks: arrangement.order.iter().map(block).collect(),
            loops: arrangement.loops,
            ..Function::default()
        };
        let mut alone = Module {
            files: Vec::new(),
            functions: vec![function],
        };
        alone.check()?;
        Ok((alone.functions.remove(0), numbers))
    }

    fn block(&self, node: &Node, numbers: &[u32]) -> map::Block {
        let (kind, id) = node.name;
        let call = CallSite {
            callee: Callee::Indirect,
            location: Location::default(),
        };
        let choices = node.successors.iter().map(|&to| numbers[to as usize]);
        map::Block {
            name: Some(kind.name(self.name, id).to_string()),
            calls: node.has_calls.then_some(call).into_iter().collect(),
            exit: match kind {
                Kind::Exit => Exit::Return,
                _ => Exit::Decide(choices.sorted_unstable().collect()),
            },
            ..map::Block::default()
        }
    }
}

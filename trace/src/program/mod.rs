//! The maps of two runs, linked into one table of instructions that a walker can execute.
//!
//! Each block becomes consecutive nodes: its start, each call, its exit. A node's *point* is its
//! number within its function, so two builds of one shape have the same points. Functions whose
//! shape changed get common points from [`reconcile`].

pub mod compilers;
mod fused;
mod lower;
mod reconcile;
mod statements;
mod statics;
mod twins;
mod weigh;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::map::{self, Block, CallSite, Function, Location, Module, SourceFile};
use crate::position::{FunctionIndex, Node};

pub(crate) use lower::{Edge, LoopInfo, Op};
pub(crate) use twins::Twins;
pub(crate) use weigh::MAX_IDLE_BLOCKS;

/// Stands for the caller of `main`, of constructors and of exit handlers.
pub const ROOT: Node = Node(0);

/// Gives the text that the first (0) or the second (1) run has of the file at a path.
pub type Sources<'a> = &'a dyn Fn(usize, &str) -> Option<String>;

/// A checked map and its [`map::module_hash`].
#[derive(Clone, Debug)]
pub struct LoadedModule {
    pub hash: u64,
    pub map: Arc<Module>,
}

impl LoadedModule {
    pub fn decode(encoded: &[u8]) -> Result<Self, String> {
        Ok(Self {
            hash: map::module_hash(encoded),
            map: Arc::new(Module::decode(encoded)?),
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct FunctionInfo {
    module: u32,
    index: u32,
    first_block: u32,
    first_node: u32,
    /// Which of the two runs have this version.
    in_run: [bool; 2],
    changed: bool,
    /// Which function this is, in any build.
    identity: u64,
    /// Equal for the versions of a function that can be aligned.
    pub key: u64,
    pub entry: u32,
}

#[derive(Clone, Default)]
pub struct Program {
    /// Whether walkers pass over the calls on files and windows, which one of the runs cannot have.
    pub skips_accesses: bool,
    modules: Vec<LoadedModule>,
    by_id: FxHashMap<u64, FunctionIndex>,
    changed: Vec<[FunctionIndex; 2]>,
    lacks_sources: bool,
    refolded: Vec<[FunctionIndex; 2]>,
    hidden: FxHashSet<u32>,
    one_build: bool,
    /// The start node of every block of every function.
    block_nodes: Vec<u32>,
    /// The innermost loop of every block.
    block_loops: Vec<Option<u32>>,
    pub(crate) functions: Vec<FunctionInfo>,
    pub(crate) ops: Vec<Op>,
    pub(crate) points: Vec<u32>,
    pub(crate) edges: Vec<Edge>,
    /// One for each edge.
    pub(crate) fused_edges: Vec<fused::FusedEdge>,
    pub(crate) loops: Vec<LoopInfo>,
    /// Worked out when they are first needed.
    twins: OnceLock<Arc<Twins>>,
}

/// Which part of its block a node is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Start,
    Call(u32),
    Exit,
}

/// A node in the terms of its map.
#[derive(Clone, Copy, Debug)]
pub struct Spot<'a> {
    pub function_index: FunctionIndex,
    pub module: &'a Module,
    pub function: &'a Function,
    pub block_index: u32,
    pub part: Part,
}

impl<'a> Spot<'a> {
    pub fn block(&self) -> &'a Block {
        &self.function.blocks[self.block_index as usize]
    }

    pub fn call(&self) -> Option<&'a CallSite> {
        match self.part {
            Part::Call(index) => self.block().calls.get(index as usize),
            Part::Start | Part::Exit => None,
        }
    }

    /// The instruction's own place, or else the nearest one that is known.
    pub fn location(&self) -> Option<(&'a SourceFile, Location)> {
        let block = self.block();
        let (first, last) = (block.lines.first(), block.lines.last());
        let (own, nearest) = match self.part {
            Part::Start => (first, Some(&block.exit_location)),
            Part::Call(_) => (self.call().map(|call| &call.location), last),
            Part::Exit => (Some(&block.exit_location), last),
        };
        let places = [own, nearest, Some(&self.function.location)];
        let location = *places.into_iter().flatten().find(|it| it.line != 0)?;
        Some((self.module.files.get(location.file as usize)?, location))
    }

    /// `function:kind:number`, as text runs name blocks.
    pub fn block_name(&self) -> String {
        let kind = match self.block_index {
            0 => "entry",
            _ => "neither",
        };
        let numbered = || format!("{}:{kind}:{}", self.function.name, self.block_index);
        self.block().name.clone().unwrap_or_else(numbered)
    }
}

impl Program {
    /// Links the modules of two runs. Nodes of the modules given earlier do not depend on later ones.
    pub fn link(runs: [&[LoadedModule]; 2]) -> Self {
        Self::link_with(runs, &|_, _| None)
    }

    /// The same, with the sources through which the blocks of edited functions are matched.
    pub fn link_with(runs: [&[LoadedModule]; 2], sources: Sources) -> Self {
        let mut program = Self::default();
        program.ops.push(Op::Root);
        program.points.push(0);
        let mut members: FxHashMap<u64, [bool; 2]> = FxHashMap::default();
        for (side, modules) in runs.into_iter().enumerate() {
            for module in modules {
                let in_run = members.entry(module.hash).or_insert_with(|| {
                    program.modules.push(module.clone());
                    [false; 2]
                });
                in_run[side] = true;
            }
        }
        program.one_build = members.values().all(|in_run| *in_run == [true; 2]);
        for index in 0..program.modules.len() {
            let module = program.modules[index].clone();
            program.lower_module(index as u32, &module, members[&module.hash]);
        }
        program.tell_statics_apart();
        if !program.one_build {
            program.reconcile(sources);
        }
        program.weigh_counted_loops();
        program.fuse_edges();
        program
    }

    /// `None` for one build.
    #[inline]
    pub(crate) fn twins(&self) -> Option<&Twins> {
        (!self.one_build).then(|| &**self.twins.get_or_init(|| Arc::new(Twins::of(self))))
    }

    pub fn function(&self, function: FunctionIndex) -> &Function {
        &self.module_of(function).functions[self.functions[function.0 as usize].index as usize]
    }

    pub fn module_of(&self, function: FunctionIndex) -> &Module {
        &self.modules[self.functions[function.0 as usize].module as usize].map
    }

    /// The functions that the first (0) or the second (1) run has.
    pub fn functions_of(&self, side: usize) -> impl Iterator<Item = FunctionIndex> + '_ {
        let numbered = (0..).map(FunctionIndex).zip(&self.functions);
        numbered.filter_map(move |(index, info)| info.in_run[side].then_some(index))
    }

    /// The two versions of each function whose shape an edit changed.
    pub fn changed(&self) -> &[[FunctionIndex; 2]] {
        &self.changed
    }

    /// The same for those that GCC compiled with other settings. Only their calls are compared.
    pub fn refolded(&self) -> &[[FunctionIndex; 2]] {
        &self.refolded
    }

    /// Whether a changed function has no source, so that only its calls are compared.
    pub fn lacks_sources(&self) -> bool {
        self.lacks_sources
    }

    /// Whether a block of a changed function has no counterpart, and so is no event.
    pub fn is_hidden(&self, start: Node) -> bool {
        self.hidden.contains(&start.0)
    }

    pub fn is_in_run(&self, function: FunctionIndex, side: usize) -> bool {
        self.functions[function.0 as usize].in_run[side]
    }

    pub fn is_changed(&self, function: FunctionIndex) -> bool {
        self.functions[function.0 as usize].changed
    }

    /// Whether both runs have the very same modules.
    pub fn is_one_build(&self) -> bool {
        self.one_build
    }

    /// How many nodes there are, [`ROOT`] included.
    pub fn node_count(&self) -> u32 {
        self.ops.len() as u32
    }

    /// Every version of every function.
    pub fn functions(&self) -> impl Iterator<Item = FunctionIndex> + use<> {
        (0..self.functions.len() as u32).map(FunctionIndex)
    }

    /// A function's blocks, each with its start. The nodes of its calls follow that.
    pub fn blocks(&self, function: FunctionIndex) -> impl Iterator<Item = (Node, &Block)> {
        let starts = &self.block_nodes[self.functions[function.0 as usize].first_block as usize..];
        (starts.iter().copied().map(Node)).zip(&self.function(function).blocks)
    }

    /// The start of a function's first block.
    pub fn entry(&self, function: FunctionIndex) -> Node {
        Node(self.functions[function.0 as usize].first_node)
    }

    /// `None` for [`ROOT`].
    pub fn spot(&self, node: Node) -> Option<Spot<'_>> {
        let function = self.functions.partition_point(|it| it.first_node <= node.0);
        let function_index = FunctionIndex(function.checked_sub(1)? as u32);
        let info = &self.functions[function_index.0 as usize];
        let block = self.block_nodes.partition_point(|&start| start <= node.0) - 1;
        let mut spot = Spot {
            function_index,
            module: self.module_of(function_index),
            function: self.function(function_index),
            block_index: block as u32 - info.first_block,
            part: Part::Start,
        };
        spot.part = match (node.0 - self.block_nodes[block]).checked_sub(1) {
            None => Part::Start,
            Some(call) if (call as usize) < spot.block().calls.len() => Part::Call(call),
            Some(_) => Part::Exit,
        };
        Some(spot)
    }

    /// The node that is to `function` what `node` is to its own version of that function.
    pub fn counterpart(&self, node: Node, function: FunctionIndex) -> Option<Node> {
        let own = self.spot(node)?.function_index;
        let same_shape = own == function
            || (!self.is_changed(own)
                && self.functions[own.0 as usize].key == self.functions[function.0 as usize].key);
        same_shape.then(|| Node(node.0 - self.entry(own).0 + self.entry(function).0))
    }

    /// A function's nodes and edges.
    pub(crate) fn extent(&self, function: FunctionIndex) -> (Range<usize>, Range<usize>) {
        let own = &self.functions[function.0 as usize];
        let (node_end, edge_end) = match self.functions.get(function.0 as usize + 1) {
            Some(next) => (next.first_node as usize, next.entry as usize),
            None => (self.ops.len(), self.edges.len()),
        };
        let nodes = own.first_node as usize..node_end;
        (nodes, own.entry as usize..edge_end)
    }

    pub(crate) fn is_call(&self, node: Node) -> bool {
        let op = self.ops[node.0 as usize];
        matches!(
            op,
            Op::Root | Op::Known(_) | Op::Open { .. } | Op::EndProgram
        )
    }

    fn id(&self, function: FunctionIndex) -> u64 {
        let info = &self.functions[function.0 as usize];
        map::function_id(self.modules[info.module as usize].hash, info.index)
    }

    pub(crate) fn by_id(&self, id: u64) -> Option<FunctionIndex> {
        self.by_id.get(&id).copied()
    }

    /// A block's start node and innermost loop.
    pub(crate) fn block(&self, function: FunctionIndex, block: u32) -> Option<(u32, Option<u32>)> {
        self.function(function).blocks.get(block as usize)?;
        let global = (self.functions[function.0 as usize].first_block + block) as usize;
        Some((self.block_nodes[global], self.block_loops[global]))
    }

    /// A loop and those around it, innermost first.
    pub(crate) fn nest(&self, innermost: Option<u32>) -> impl Iterator<Item = u32> + '_ {
        std::iter::successors(innermost, |&inner| self.loops[inner as usize].parent)
    }
}

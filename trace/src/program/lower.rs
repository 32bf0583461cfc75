//! Turns a module's map into instructions, with all that an edge does to the loops worked out.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{FunctionInfo, LoadedModule, Program};
use crate::map::{self, Callee, Exit, Function};
use crate::position::FunctionIndex;

/// What runs after these is a root, not a callback.
const ENDS_THE_PROGRAM: [&str; 2] = ["exit", "quick_exit"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Root,
    /// The start of a block. Edges step over it, unless they enter the counted loop that it heads.
    Start {
        counted_loop: u32,
    },
    Known(FunctionIndex),
    Open {
        returns: bool,
    },
    EndProgram,
    Jump(u32),
    Decide {
        first_edge: u32,
        edges: u32,
    },
    /// A decision in a counted loop: this edge, until the count runs out.
    Stay(u32),
    Return {
        loops: u8,
    },
    Abandon,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub to: u32,
    /// The node to execute next.
    pub next: u32,
    /// The innermost loop of the target.
    pub innermost: u32,
    pub leaves: u8,
    pub enters: u8,
    pub iterates: bool,
    /// The target is in a changed function and has no counterpart, so it is no event.
    pub hidden: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct LoopInfo {
    pub header: u32,
    pub parent: Option<u32>,
    pub counted: bool,
    /// Of a counted loop: each way out, as its deciding node and its edge.
    pub exits: Vec<(u32, u32)>,
    /// Of a counted loop: the blocks of one iteration, callees' included. 0 if unknown.
    pub weight: u64,
    /// It has a weight, lies in a changed function and calls nothing.
    pub is_eventless: bool,
}

pub(super) fn callee_key(identity: u64, shape: u64) -> u64 {
    // The top bit is left for keys that must sort after every function.
    xxh3_64_with_seed(&shape.to_le_bytes(), identity) >> 1
}

impl Program {
    pub(super) fn lower_module(&mut self, position: u32, module: &LoadedModule, in_run: [bool; 2]) {
        let first_function = self.functions.len() as u32;
        for (index, function) in (0..).zip(&module.map.functions) {
            let id = map::function_id(module.hash, index);
            self.by_id.insert(id, FunctionIndex(first_function + index));
            self.functions.push(FunctionInfo {
                module: position,
                index,
                first_block: self.block_nodes.len() as u32,
                first_node: self.ops.len() as u32,
                in_run,
                changed: false,
                identity: function.identity(),
                key: callee_key(function.identity(), function.shape()),
                entry: self.edges.len() as u32,
            });
            self.lower_function(function, first_function);
        }
    }

    fn lower_function(&mut self, function: &Function, first_function: u32) {
        let (first_block, first_node) = (self.block_nodes.len(), self.ops.len());
        self.number_blocks(function);
        self.add_edge(None, first_block);
        for (index, block) in function.blocks.iter().enumerate() {
            let innermost = self.block_loops[first_block + index];
            self.ops.push(Op::Start {
                counted_loop: innermost.unwrap_or(0),
            });
            for (nth, call) in (1..).zip(&block.calls) {
                self.ops.push(match &call.callee {
                    Callee::Known(index) => Op::Known(FunctionIndex(first_function + index)),
                    Callee::Open(name) if ENDS_THE_PROGRAM.contains(&name.as_str()) => {
                        Op::EndProgram
                    }
                    Callee::Open(_) | Callee::Indirect => Op::Open {
                        returns: nth < block.calls.len() || block.exit != Exit::Abandon,
                    },
                });
            }
            let first_edge = self.edges.len() as u32;
            for &target in block.exit.successors() {
                self.add_edge(innermost, first_block + target as usize);
            }
            let exit = self.lower_exit(&block.exit, innermost, first_edge);
            self.ops.push(exit);
        }
        self.points.extend(0..(self.ops.len() - first_node) as u32);
    }

    fn number_blocks(&mut self, function: &Function) {
        let mut node = self.ops.len() as u32;
        let mut loops = function.loops.iter().peekable();
        let mut open: Vec<(u32, u32)> = Vec::new();
        for (index, block) in (0..).zip(&function.blocks) {
            while open.pop_if(|(_, end)| *end <= index).is_some() {}
            if let Some(found) = loops.next_if(|found| found.header == index) {
                self.loops.push(LoopInfo {
                    header: node,
                    parent: open.last().map(|(outer, _)| *outer),
                    counted: found.counted,
                    exits: Vec::new(),
                    weight: 0,
                    is_eventless: false,
                });
                open.push((self.loops.len() as u32 - 1, found.end));
            }
            self.block_nodes.push(node);
            self.block_loops.push(open.last().map(|(inner, _)| *inner));
            node += block.calls.len() as u32 + 2;
        }
    }

    fn lower_exit(&mut self, exit: &Exit, innermost: Option<u32>, first_edge: u32) -> Op {
        let counted = innermost.filter(|&inner| self.loops[inner as usize].counted);
        match (exit, counted) {
            (Exit::Jump(_), _) => Op::Jump(first_edge),
            (Exit::Abandon, _) => Op::Abandon,
            (Exit::Return, _) => Op::Return {
                loops: self.nest(innermost).count() as u8,
            },
            (Exit::Decide(choices), None) => Op::Decide {
                first_edge,
                edges: choices.len() as u32,
            },
            (Exit::Decide(_), Some(counted)) => {
                let mut stay = first_edge;
                for edge in first_edge..self.edges.len() as u32 {
                    match self.edges[edge as usize].leaves {
                        0 => stay = edge,
                        _ => {
                            (self.loops[counted as usize].exits).push((self.ops.len() as u32, edge))
                        }
                    }
                }
                Op::Stay(stay)
            }
        }
    }

    fn add_edge(&mut self, from: Option<u32>, to_block: usize) {
        let edge = self.edge(from, self.block_nodes[to_block], self.block_loops[to_block]);
        self.edges.push(edge);
    }

    /// The edge from a block whose innermost loop is `from` to the node `to`, in the loop `into`.
    pub(crate) fn edge(&self, from: Option<u32>, to: u32, into: Option<u32>) -> Edge {
        let (mut left, mut entered) = (from, into);
        let (mut leaves, mut enters) = (0, 0);
        // An inner loop has a higher index than those around it.
        while left != entered {
            let (inner, crossed) = match left > entered {
                true => (&mut left, &mut leaves),
                false => (&mut entered, &mut enters),
            };
            *inner = inner.and_then(|inner| self.loops[inner as usize].parent);
            *crossed += 1;
        }
        let headed = into.map(|inner| &self.loops[inner as usize]);
        let headed = headed.filter(|inner| inner.header == to);
        let needs_count = enters > 0 && headed.is_some_and(|inner| inner.counted);
        Edge {
            to,
            next: to + u32::from(!needs_count),
            innermost: into.unwrap_or(0),
            leaves,
            enters,
            iterates: enters == 0 && headed.is_some(),
            hidden: false,
        }
    }
}

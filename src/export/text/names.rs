//! The text names of a program's blocks.
//!
//! A text run can only number the calls from one block in order. After a call that may call back
//! any number of times, such as `qsort`, the numbers of the block's later calls would shift, and
//! they would no longer align. So such a block is written as several pieces. That depends on the
//! map alone, and both runs of a pair are cut alike.

use itertools::{Itertools, chain, izip};
use provscope_trace::map::{Block, Callee, Function};
use provscope_trace::position::{FunctionIndex, Node};
use provscope_trace::program::{Part, Program};
use rustc_hash::FxHashSet;

use crate::parse::text::{Kind, Name};

/// Parts of the names of the functions by which a program asks MPI to call it back.
const REGISTRATIONS: [&str; 5] = [
    "_Op_create",
    "_keyval",
    "_Keyval_",
    "_errhandler",
    "_Grequest_",
];

pub struct FunctionNames {
    pub name: String,
    /// The pieces of each block.
    pub blocks: Vec<Vec<String>>,
    /// `None` in a text run, whose exits are blocks.
    pub exit: Option<String>,
}

/// The block that an instruction is in, and which piece of it.
#[derive(Clone, Copy, Default)]
pub struct Piece {
    pub block: u32,
    pub piece: u32,
}

pub struct Names {
    functions: Vec<FunctionNames>,
    /// By node.
    pieces: Vec<Piece>,
    /// How many blocks have several pieces.
    pub split: u64,
}

impl Names {
    pub fn new(program: &Program) -> Self {
        let all = Vec::from_iter(program.functions_of(0).map(|it| program.function(it)));
        let callees = Callees::new(&all);
        let pieces = |block: &Block| callees.pieces(block);
        let of_calls = |function: &&Function| function.blocks.iter().map(pieces).collect();
        let of_calls: Vec<Vec<Vec<u32>>> = all.iter().map(of_calls).collect();
        let piece = |node| {
            let spot = program.spot(Node(node))?;
            let block = spot.block_index;
            let calls = &of_calls[spot.function_index.0 as usize][block as usize];
            let piece = match spot.part {
                Part::Call(nth) => calls[nth as usize],
                _ => 0,
            };
            Some(Piece { block, piece })
        };
        let functions = izip!(&all, unique_names(&all), &of_calls)
            .map(|(function, name, calls)| FunctionNames::new(function, name, calls))
            .collect_vec();
        let blocks = functions.iter().flat_map(|function| &function.blocks);
        Self {
            split: blocks.filter(|pieces| pieces.len() > 1).count() as u64,
            pieces: (0..program.node_count())
                .map(|node| piece(node).unwrap_or_default())
                .collect(),
            functions,
        }
    }

    pub fn of(&self, function: FunctionIndex) -> &FunctionNames {
        &self.functions[function.0 as usize]
    }

    pub fn piece(&self, node: Node) -> Piece {
        self.pieces[node.0 as usize]
    }
}

impl FunctionNames {
    /// A block keeps its number for its first piece. The exit and the other pieces get new ones.
    fn new(function: &Function, name: String, pieces_of_calls: &[Vec<u32>]) -> Self {
        let named = |kind: Kind, id| kind.name(&name, id).to_string();
        let is_text = function.blocks[0].name.is_some();
        let exit = function.blocks.len() as u32;
        let mut spare = exit + 1..;
        let blocks = izip!(0.., &function.blocks, pieces_of_calls).map(|(id, block, calls)| {
            let first = match block.name.as_deref().and_then(Name::parse) {
                Some(given) => named(given.kind, given.id),
                None => named(if id == 0 { Kind::Entry } else { Kind::Neither }, id),
            };
            let count = calls.last().map_or(0, |&last| last as usize);
            let others = spare.by_ref().take(count);
            chain([first], others.map(|id| named(Kind::Neither, id))).collect()
        });
        Self {
            blocks: blocks.collect(),
            exit: (!is_text).then(|| named(Kind::Exit, exit)),
            name,
        }
    }
}

/// Different functions of one name, as static ones may be, get a suffix as from a linker.
fn unique_names(functions: &[&Function]) -> Vec<String> {
    let plain = |function: &Function| {
        let is_odd = |c: char| c.is_control() || c.is_whitespace() || ":|/\"\\{}".contains(c);
        if function.name.is_empty() {
            "_".into()
        } else {
            function.name.replace(is_odd, "_")
        }
    };
    let key = |function: &Function| (function.identity() ^ function.shape()) as u32;
    let versions = functions.iter().map(|it| (plain(it), key(it))).unique();
    let versions = versions.counts_by(|(name, _)| name);
    let unique = |function: &&Function| match plain(function) {
        name if versions[&name] > 1 => format!("{name}.{}", key(function)),
        name => name,
    };
    functions.iter().map(unique).collect()
}

/// How many traced calls a call instruction leads to.
#[derive(PartialEq)]
enum Calls {
    None,
    One,
    Any,
}

struct Callees<'a> {
    traced: FxHashSet<&'a str>,
    mpi_calls_back: bool,
}

impl<'a> Callees<'a> {
    fn new(functions: &[&'a Function]) -> Self {
        let visible = functions.iter().filter(|it| it.static_in.is_none());
        let blocks = functions.iter().flat_map(|function| &function.blocks);
        let mut calls = blocks.flat_map(|block| &block.calls);
        let registers =
            |name: &str| is_mpi(name) && REGISTRATIONS.iter().any(|part| name.contains(part));
        Self {
            traced: visible.map(|function| function.name.as_str()).collect(),
            mpi_calls_back: calls
                .any(|call| matches!(&call.callee, Callee::Open(name) if registers(name))),
        }
    }

    fn calls(&self, callee: &Callee) -> Calls {
        match callee {
            Callee::Known(_) => Calls::One,
            Callee::Open(name) if self.traced.contains(name.as_str()) => Calls::One,
            Callee::Open(name) if is_mpi(name) && !self.mpi_calls_back => Calls::None,
            Callee::Open(_) | Callee::Indirect => Calls::Any,
        }
    }

    /// The piece that each call of a block is in.
    fn pieces(&self, block: &Block) -> Vec<u32> {
        let (mut piece, mut has_shifted) = (0, false);
        let pieces = block.calls.iter().map(|call| {
            let calls = self.calls(&call.callee);
            if calls != Calls::None {
                piece += u32::from(has_shifted);
                has_shifted = calls == Calls::Any;
            }
            piece
        });
        pieces.collect()
    }
}

fn is_mpi(name: &str) -> bool {
    name.starts_with("MPI_") || name.starts_with("PMPI_")
}

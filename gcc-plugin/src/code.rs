//! A function's blocks, cut so that each belongs to one statement of the source.

use provscope_plan::library::is_setjmp;
use rustc_hash::FxHashMap;

use crate::gimple::{self, Block, Edge, Function, Place, StatementFacts};
use crate::marks::Mark;

#[derive(Clone)]
pub struct Piece {
    pub block: Block,
    pub statements: Vec<StatementFacts>,
    /// If that is all that it holds.
    pub mark: Option<Mark>,
    /// It is never more of the statement before it.
    pub must_start: bool,
    /// The true edge is first.
    pub successors: Vec<(Edge, u32)>,
    pub landing: Option<u32>,
}

/// Reads the function that is being edited. Piece 0 is its entry. `None` if control can arrive
/// where no code can be added.
pub fn read() -> Option<Vec<Piece>> {
    gimple::blocks()
        .into_iter()
        .all(is_traceable)
        .then_some(())?;
    gimple::blocks().into_iter().for_each(split);
    let blocks = gimple::blocks();
    let numbers: FxHashMap<Block, u32> = blocks.iter().copied().zip(0..).collect();
    let piece = |&block: &Block| {
        let statements = block.statements();
        let successors = successors(block).into_iter();
        Piece {
            block,
            mark: statements.first().and_then(Mark::of),
            must_start: false,
            statements,
            successors: successors.map(|(edge, to)| (edge, numbers[&to])).collect(),
            landing: landing(block).map(|pad| numbers[&pad]),
        }
    };
    Some(blocks.iter().map(piece).collect())
}

fn is_traceable(block: Block) -> bool {
    let statements = block.statements();
    let is_abnormal = |edge: &Edge| edge.facts().is_abnormal;
    let callee = statements
        .first()
        .and_then(|it| it.callee)
        .map(Function::symbol);
    let returns_twice = callee.is_some_and(|name| is_setjmp(&name) || name == "vfork");
    let only_dispatches = block.outgoing().iter().all(is_abnormal);
    (returns_twice || only_dispatches || !block.incoming().iter().any(is_abnormal))
        && !statements.iter().any(|it| it.is("goto") || it.is_must_tail)
}

/// The place by which a statement of Fortran's is known. Code that only computes a temporary
/// often has the place of another statement.
pub fn key_place(statement: &StatementFacts) -> Option<Place> {
    let only_computes = statement.sets_ssa_name && statement.is("assign");
    statement
        .place
        .known()
        .filter(|_| !(only_computes && gimple::is_fortran()))
}

fn split(block: Block) {
    let statements = block.statements();
    let (mut starts, mut key, mut end_of_key) = (Vec::new(), None, 0);
    for (at, statement) in statements.iter().enumerate() {
        if Mark::of(statement).is_some() {
            starts.extend([at, at + 1]);
        }
        starts.extend(statement.is("resx").then_some(at));
        if let Some(place) = key_place(statement).filter(|_| gimple::is_fortran()) {
            starts.extend(
                key.replace(place)
                    .filter(|old| *old != place)
                    .map(|_| end_of_key),
            );
            end_of_key = at + 1;
        }
    }
    starts.sort_unstable();
    starts.dedup();
    // Go backwards, because splitting a block takes time for each statement after the split.
    for &at in starts.iter().rev().filter(|&&at| at > 0) {
        statements[at - 1].handle.split_after();
    }
}

fn successors(block: Block) -> Vec<(Edge, Block)> {
    let mut edges = block.outgoing();
    edges.retain(|it| !it.facts().is_abnormal && !it.facts().is_exception);
    edges.sort_by_key(|it| !it.facts().is_true);
    let targets = edges.into_iter().map(|it| Some((it, it.facts().to?)));
    targets.flatten().collect()
}

/// Passes over a pad that does nothing but throw again, which GCC will remove.
fn landing(block: Block) -> Option<Block> {
    let exceptional = block
        .outgoing()
        .into_iter()
        .map(Edge::facts)
        .find(|it| it.is_exception);
    let pad = exceptional?.to?;
    let mut seen = vec![pad];
    loop {
        let here = *seen.last()?;
        match (&here.statements()[..], &successors(here)[..]) {
            ([only], _) if only.is("resx") => return landing(here),
            ([], [(_, next)]) if !seen.contains(next) => seen.push(*next),
            _ => return Some(pad),
        }
    }
}

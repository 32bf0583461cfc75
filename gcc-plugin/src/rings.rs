//! Finds the loops that can write their values as strips.

use provscope_trace::map::Loop;
use rustc_hash::FxHashSet;

use crate::code::Piece;
use crate::flow::Graph;
use crate::gimple::{self, Edge, Function, Statement, StatementFacts};

/// One cycle of pieces, with one way in and one test.
pub struct Ring {
    /// The loop that it runs the iterations of. With OpenMP, that also has the code that fetches chunks.
    pub of: Loop,
    pub test: Statement,
    pub tests_last: bool,
    pub stay: Edge,
    pub exit: Edge,
    pub back: Edge,
}

impl Ring {
    /// `groups` are those of the loop's nodes.
    pub fn find(of: Loop, groups: &[usize], graph: &Graph) -> Option<Self> {
        let pieces = &graph.body.pieces;
        let own = Vec::from_iter(groups.iter().flat_map(|&it| graph.own_pieces(it)));
        let tester = &pieces[*chain(pieces, *own.last()?).last()?];
        let test = tester.statements.last().filter(|it| it.is("cond"))?;
        // One way from the test leads through all of the loop, and back to the test.
        let goes_round = |first: u32| {
            let ring = chain(pieces, first as usize);
            let members = FxHashSet::from_iter(&ring);
            let is_whole = own.iter().all(|it| members.contains(it));
            (is_whole && pieces[*ring.last()?].block == tester.block).then_some(ring)
        };
        let [first, second] = <[_; 2]>::try_from(&tester.successors[..]).ok()?;
        let (mut ring, stay, exit) = [(first, second), (second, first)]
            .iter()
            .find_map(|(stay, exit)| Some((goes_round(stay.1)?, stay.0, exit.0)))?;
        let is_entered = |it: &usize| pieces[*it].block.incoming().len() > 1;
        let entry = ring.iter().position(is_entered)?;
        let (after_test, until_test) = ring.split_at(entry);
        let statements =
            |part: &'_ [usize]| Vec::from_iter(part.iter().flat_map(|&it| &pieces[it].statements));
        let tests_last = statements(after_test).is_empty();
        // A test at the top runs again for each strip.
        let may_repeat = || (statements(until_test).iter()).all(|it| only_reads(it, 0));
        let back = after_test
            .last()
            .map_or(stay, |&it| pieces[it].successors[0].0);
        let fits = tests_last || may_repeat();
        ring.retain(is_entered);
        (fits && ring.len() == 1).then_some(Self {
            of,
            test: test.handle,
            tests_last,
            stay,
            exit,
            back,
        })
    }
}

/// The pieces that run from this one on, until one has a choice.
fn chain(pieces: &[Piece], first: usize) -> Vec<usize> {
    let next = |&at: &usize| match pieces[at].successors[..] {
        [(_, only)] => Some(only as usize),
        _ => None,
    };
    let all = std::iter::successors(Some(first), next);
    all.take(pieces.len()).collect()
}

/// `depth` counts the calls that lead to it from the loop, as to `size()`.
fn only_reads(it: &StatementFacts, depth: u32) -> bool {
    let body_only_reads = |callee: Function| {
        let blocks = callee.edit(gimple::blocks);
        let mut all = blocks.into_iter().flat_map(|it| it.statements());
        all.all(|it| only_reads(&it, depth + 1))
    };
    let sets_nothing_else = it.target.is_none() || it.sets_temporary;
    let is_harmless = match it.callee {
        Some(callee) if callee.facts().has_body && !callee.facts().is_interposable => {
            depth < provscope_plan::values::DEEPEST_IN_TEST && body_only_reads(callee)
        }
        _ => ["assign", "cond", "return"].iter().any(|kind| it.is(kind)),
    };
    sets_nothing_else && is_harmless && !it.is_volatile && it.handle.numbers().next().is_none()
}

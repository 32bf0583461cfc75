//! What the open rank printed in both runs, and between which of its MPI calls.

use std::ops::Range;

use super::keys::Direction;
use super::selection::Selection;
use crate::align::notes::LinePair;
use crate::findings::QuotedLine;
use crate::findings::words::quote::{Quote, unindented};

pub struct Printout {
    pub pairs: Vec<LinePair>,
    pub selection: Selection,
    /// The pairs that differ with no excuse.
    pub differing: Vec<usize>,
    /// For each run, the pairs that it has.
    of_run: [Vec<usize>; 2],
}

impl Printout {
    /// The first pair that differs is selected.
    pub fn new(pairs: Vec<LinePair>) -> Self {
        let those = |holds: &dyn Fn(&LinePair) -> bool| {
            Vec::from_iter((0..pairs.len()).filter(|at| holds(&pairs[*at])))
        };
        let differing = those(&|it| it.differs && it.excuse.is_none());
        let has_words = |at: &usize| {
            pairs[*at]
                .lines
                .iter()
                .flatten()
                .any(|it| !it.text.trim().is_empty())
        };
        Self {
            selection: Selection::new(
                pairs.len(),
                differing.iter().copied().find(has_words).unwrap_or(0),
            ),
            of_run: [0, 1].map(|side| those(&|it| it.lines[side].is_some())),
            differing,
            pairs,
        }
    }

    pub fn current(&self) -> Option<&LinePair> {
        self.pairs.get(self.selection.at)
    }

    pub fn next_difference(&self, direction: Direction) -> Option<usize> {
        let (at, mut all) = (self.selection.at, self.differing.iter().copied());
        match direction {
            Direction::Forward => all.find(|it| *it > at),
            Direction::Back => all.rfind(|it| *it < at),
        }
    }

    /// The pairs that a run printed just before some of its calls.
    pub fn before(&self, side: usize, calls: &Range<u64>) -> &[usize] {
        let own = &self.of_run[side];
        let is_before = |at: &usize, call| {
            self.pairs[*at].lines[side]
                .as_ref()
                .is_some_and(|it| it.calls < call)
        };
        let [from, to] =
            [calls.start, calls.end].map(|call| own.partition_point(|at| is_before(at, call)));
        &own[from..to.max(from)]
    }

    /// Of some pairs in order, the first that differs.
    pub fn first_differing(&self, pairs: &[usize]) -> Option<usize> {
        let from = self
            .differing
            .partition_point(|it| Some(it) < pairs.first());
        self.differing
            .get(from)
            .copied()
            .filter(|it| Some(it) <= pairs.last())
    }

    pub fn quotes(&self, at: usize) -> Vec<Quote> {
        let line = |run: usize| {
            Some(QuotedLine::whole(
                run,
                &self.pairs[at].lines[run].as_ref()?.text,
            ))
        };
        unindented(&Vec::from_iter((0..2).filter_map(line)), 1, 0)
    }

    pub fn text(&self, at: usize) -> &str {
        let mut lines = self.pairs[at].lines.iter().flatten();
        lines.next_back().map_or("", |it| &it.text)
    }
}

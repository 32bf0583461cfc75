//! Counted loops that an edit has changed, so that the runs cannot move through them in lockstep.
//!
//! All iterations of a counted loop are alike in each run, so they are alike in the merge too,
//! whatever was edited. One is stepped through, and its counts are multiplied.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Divergence, Kind, Merge};
use crate::position::Node;

/// By this iteration each divergence of the loop has been given once, with its position.
const FIRST_PASSED: u64 = 3;
/// Into how many parts [`Repeated::places`] resolves the run so far.
pub const RESOLUTION: u64 = 128;

/// The divergences in iterations that a move has passed. Their sites have all been met before.
#[derive(Debug, Default)]
pub struct Repeats {
    pub divergences: Vec<Repeated>,
    pub iterations: u64,
    /// The blocks of one iteration, in the two runs together.
    pub length: u64,
}

/// One site's divergences in the first of those iterations.
#[derive(Debug)]
pub struct Repeated {
    pub kind: Kind,
    pub site: [Node; 2],
    pub count: u64,
    /// Where they are, each as a [`Merge::length`]. There may be millions, so close ones are thinned.
    pub places: Vec<u64>,
}

impl Repeated {
    fn add(&mut self, place: u64, close: u64) {
        self.count += 1;
        match &mut self.places[..] {
            [.., before, last] if place - *before <= close => *last = place,
            _ => self.places.push(place),
        }
    }
}

impl Merge {
    /// The divergences that the last move passed without stopping.
    #[inline]
    pub fn repeats(&self) -> &Repeats {
        &self.repeats
    }

    /// Passes the iterations of a counted loop that both runs have left, if that saves any steps.
    #[inline]
    pub(super) fn pass_iterations(
        &mut self,
        budget: u64,
        repeated: &mut dyn FnMut(&Divergence),
    ) -> bool {
        let Some((weights, iterations)) = self.iterations_to_pass(budget) else {
            return false;
        };
        let (aligned, earlier) = (self.aligned, self.divergences);
        let divergences = self.step_through_iteration(weights, repeated);
        // The moves before may have skipped a call that nests too deep for single steps.
        let iterations = if self.has_both_runs() { iterations } else { 1 };
        for walker in &mut self.walkers {
            walker.skip(iterations - 1);
        }
        self.aligned += (self.aligned - aligned) * (iterations - 1);
        self.divergences += (self.divergences - earlier) * (iterations - 1);
        self.repeats = Repeats {
            divergences,
            iterations,
            length: weights[0] + weights[1],
        };
        self.compare();
        true
    }

    fn has_both_runs(&self) -> bool {
        self.walkers.iter().all(|it| it.state().ended().is_none())
    }

    /// The blocks of one iteration in each run, and how many iterations can be passed.
    #[inline]
    fn iterations_to_pass(&self, budget: u64) -> Option<([u64; 2], u64)> {
        let [first, second] = &self.walkers;
        let (depth, first_weight) = first.counted_loop()?;
        let (second_depth, second_weight) = second.counted_loop()?;
        if depth != second_depth || self.common < depth {
            return None;
        }
        let keys = [first.key(depth), second.key(depth)];
        let is_one_loop = keys[0].point == keys[1].point;
        let iterations = first.skippable(budget).min(second.skippable(budget));
        (is_one_loop && keys.iter().all(|key| key.count >= FIRST_PASSED) && iterations > 1)
            .then_some(([first_weight, second_weight], iterations))
    }

    fn step_through_iteration(
        &mut self,
        weights: [u64; 2],
        repeated: &mut dyn FnMut(&Divergence),
    ) -> Vec<Repeated> {
        // Between two blocks of such a loop there are only returns.
        let place = |merge: &Self, side: usize, blocks_on: u64| {
            let state = merge.walkers[side].state();
            (state.blocks() + blocks_on, Reverse(state.depth()))
        };
        let goals = [0, 1].map(|side| place(self, side, weights[side]));
        let (mut sites, close) = (FxHashMap::default(), self.length() / RESOLUTION);
        while self.has_both_runs() && (0..2).any(|side| place(self, side, 0) < goals[side]) {
            if let Some(found) = self.step() {
                repeated(&found);
                let (kind, site) = (found.kind, found.site);
                let none = || Repeated {
                    kind,
                    site,
                    count: 0,
                    places: Vec::new(),
                };
                let own = sites.entry((kind, site)).or_insert_with(none);
                own.add(found.blocks[0] + found.blocks[1], close);
            }
        }
        sites.into_values().collect()
    }
}

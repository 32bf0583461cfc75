//! Which instructions each run executed in one call or iteration, its inner loops included and its
//! callees not. That may take a long walk, so it is done a slice at a time.

use std::sync::Arc;

use provscope_trace::position::{self, Level, LevelKind, Node};
use provscope_trace::walk::{self, Walker};
use rustc_hash::FxHashSet;

use super::{Navigator, Target};
use crate::align::RankAlignment;

/// Blocks of a callee that one move passes.
const STRIDE: u64 = 1 << 14;
/// A slice is this many blocks, which takes about a millisecond.
const SLICE: u64 = 1 << 17;
const BLOCKS_PER_STEP: u64 = 16;

pub struct Coverage {
    /// For each run, the block starts and calls that it has been seen to execute.
    pub nodes: [FxHashSet<Node>; 2],
    rank: Arc<RankAlignment>,
    /// Of the runs that are still inside.
    walkers: [Option<Walker>; 2],
    depth: usize,
    /// The innermost levels of the call or iteration in each run, which tell it from any other.
    signatures: [Vec<Level>; 2],
}

impl Navigator {
    /// Starts on the call or iteration that is the last of `levels`.
    pub fn coverage(&mut self, levels: &[Level]) -> Coverage {
        self.seek(&Target::at(levels));
        let walkers = [0, 1].map(|side| {
            let walker = self.merge.walker(side);
            let around = walker.state().stack().get(..levels.len())?;
            (walker.state().ended().is_none() && position::compare(around, levels).is_eq())
                .then(|| walker.clone())
        });
        let frame = levels.iter().rposition(|it| it.kind == LevelKind::Frame);
        let signature = |walker: &Walker| {
            walker.state().stack()[frame.unwrap_or(0).saturating_sub(1)..levels.len()].to_vec()
        };
        Coverage {
            nodes: Default::default(),
            rank: self.rank.clone(),
            signatures: (walkers.each_ref()).map(|it| it.as_ref().map_or(Vec::new(), signature)),
            walkers,
            depth: levels.len(),
        }
    }
}

impl Coverage {
    pub fn is_complete(&self) -> bool {
        self.walkers.iter().all(Option::is_none)
    }

    pub fn walk_a_slice(&mut self) {
        for side in 0..2 {
            let mut effort = 0;
            while let Some(mut walker) = self.walkers[side].take_if(|_| effort < SLICE) {
                effort += self.move_on(side, &mut walker);
                self.walkers[side] = self.is_inside(side, walker.state()).then_some(walker);
            }
        }
    }

    /// Notes where the walker is and moves it. Gives the cost, in blocks.
    fn move_on(&mut self, side: usize, walker: &mut Walker) -> u64 {
        let inner = &walker.state().stack()[self.depth..];
        let Some(loops) = inner.iter().position(|it| it.kind == LevelKind::Frame) else {
            self.nodes[side].insert(walker.event().node);
            walker.step();
            return BLOCKS_PER_STEP;
        };
        self.nodes[side].insert(inner[loops].node);
        let callee = self.depth + loops;
        if let Some(state) = self.last_checkpoint_in(side, walker.state(), callee) {
            walker.restore(state);
        }
        let before = walker.state().blocks();
        walker.leave(callee, false, STRIDE);
        BLOCKS_PER_STEP + walker.state().blocks() - before
    }

    /// The last checkpoint after `now` that is still in its frame at `depth`.
    fn last_checkpoint_in(
        &self,
        side: usize,
        now: &walk::State,
        depth: usize,
    ) -> Option<&walk::State> {
        let all = &self.rank.checkpoints;
        let later = &all[all.partition_point(|it| it.walkers[side].blocks() <= now.blocks())..];
        let frame = &now.stack()[..=depth];
        let inside = later.partition_point(|it| it.walkers[side].stack().starts_with(frame));
        Some(&later[..inside].last()?.walkers[side])
    }

    fn is_inside(&self, side: usize, state: &walk::State) -> bool {
        let around = state.stack().get(..self.depth);
        state.ended().is_none() && around.is_some_and(|it| it.ends_with(&self.signatures[side]))
    }
}

//! One pass over a rank's two block streams, which keeps what the rest needs of them.

use std::sync::Arc;

use provscope_trace::calls::CallLog;
use provscope_trace::merge::{CheckpointList, Merge, Presence};
use provscope_trace::position::LevelKind;
use provscope_trace::walk::Walker;

use super::polls::Classifier;
use super::{Pairing, RANK_UNITS, RankAlignment, Seeker};
use crate::os::progress::{Cancelled, Progress};

/// Walking this many blocks, or making this many moves, takes a millisecond or two.
const CHECKPOINT_BLOCKS: u64 = 1 << 19;
const CHECKPOINT_MOVES: u64 = 1 << 13;
/// Packing this many new levels of a stack takes as long.
const CHECKPOINT_LEVELS: usize = 1 << 14;
/// When a rank's checkpoints take more memory than this, every second one is dropped.
const MAX_CHECKPOINT_BYTES: usize = 48 << 20;

pub(super) fn align(
    walkers: [Walker; 2],
    logs: Option<[&CallLog; 2]>,
    result: &mut RankAlignment,
    progress: &Progress,
) -> Result<(), Cancelled> {
    let (mut merge, mut divergence) = Merge::start(walkers);
    let mut classifier = Classifier::new(logs);
    let mut checkpoints = Checkpoints::default();
    let mut stretches = Vec::new();
    let mut reported = 0;
    loop {
        classifier.observe(&merge, divergence);
        let Some(leader) = merge.leader() else { break };
        if merge.presence() == Presence::Both && leader.event().kind == LevelKind::Mpi {
            let calls = [0, 1].map(|side| merge.walker(side).event().mark);
            Pairing::push(&mut stretches, calls, 1);
        }
        if checkpoints.offer(&mut merge) {
            let walked = (merge.walker(0).fraction() + merge.walker(1).fraction()) / 2.0;
            let units = ((walked * RANK_UNITS as f64) as u64).clamp(reported, RANK_UNITS);
            progress.advance(units - std::mem::replace(&mut reported, units))?;
        }
        divergence = merge.advance(u64::MAX);
    }
    for side in 0..2 {
        let own = merge.walker(side).state().ended().cloned();
        for ending in own.into_iter().chain(classifier.damage(side)) {
            result.note_ending(side, ending);
        }
    }
    (result.sites, result.polls) = classifier.finish(merge.walker(0).program());
    result.blocks = Some([0, 1].map(|side| merge.walker(side).state().blocks()));
    (result.aligned, result.divergences) = (merge.aligned(), merge.divergences());
    result.pairing = Pairing::new(stretches);
    checkpoints.list.extend_to(&mut merge);
    result.checkpoints = Arc::new(checkpoints.list);
    progress.advance(RANK_UNITS - reported)
}

/// For streams that are no part of a comparison, such as two ranks of one run.
pub fn seeker_of(walkers: [Walker; 2]) -> Seeker {
    let ((mut merge, _), mut checkpoints) = (Merge::start(walkers.clone()), Checkpoints::default());
    while merge.leader().is_some() {
        checkpoints.offer(&mut merge);
        merge.advance(u64::MAX);
    }
    checkpoints.list.extend_to(&mut merge);
    Seeker::new(walkers, checkpoints.list.into())
}

#[derive(Default)]
struct Checkpoints {
    list: CheckpointList,
    /// How often the distance between checkpoints has doubled.
    thinned: u32,
    moves: u64,
    blocks_at_last: u64,
    depth_at_last: usize,
}

impl Checkpoints {
    /// Keeps the merge's state if enough work lies behind the last one, and says whether it did.
    #[inline]
    fn offer(&mut self, merge: &mut Merge) -> bool {
        let states = [merge.walker(0).state(), merge.walker(1).state()];
        let blocks = states[0].blocks().max(states[1].blocks());
        let depth = states[0].stack().len().max(states[1].stack().len());
        self.moves += 1;
        let due = self.moves >= CHECKPOINT_MOVES << self.thinned
            || blocks - self.blocks_at_last >= CHECKPOINT_BLOCKS << self.thinned
            || depth >= self.depth_at_last + (CHECKPOINT_LEVELS << self.thinned);
        if !due {
            return false;
        }
        (self.moves, self.blocks_at_last, self.depth_at_last) = (0, blocks, depth);
        self.list.extend_to(merge);
        if self.list.bytes() > MAX_CHECKPOINT_BYTES {
            self.list.thin();
            self.thinned += 1;
        }
        true
    }
}

//! Takes a rank's merge back to any event, from the checkpoints that aligning it left.
//!
//! Streams decode only forwards. So the search starts from the nearest snapshot before the event,
//! and makes moves that double until one goes too far, then halve. They double only up to a small
//! part of the way between two checkpoints, so that little is walked twice.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;

use provscope_trace::merge::{CheckpointList, Merge, Presence, Snapshot};
use provscope_trace::position::{LevelKind, Position};
use provscope_trace::program::Program;
use provscope_trace::walk::Walker;

use super::Target;
use crate::findings::Event;

/// A move costs about as much as walking this many blocks.
const BLOCKS_PER_MOVE: u64 = 32;
/// Into how many parts the largest moves cut the way between two checkpoints.
const PARTS: u64 = 32;
/// The end of a move of this much effort is remembered, so that it is not made twice.
const REMEMBERED_EFFORT: u64 = 1 << 8;
const MAX_REMEMBERED: usize = 256;

pub struct Seeker {
    pub program: Arc<Program>,
    pub merge: Merge,
    pub start: Snapshot,
    /// The last is at the end.
    pub checkpoints: Arc<CheckpointList>,
    /// Places that recent searches passed, since the next is usually for something near.
    remembered: VecDeque<Snapshot>,
}

impl Seeker {
    /// Takes fresh walkers of the two streams that the checkpoints were made from.
    pub(super) fn new(walkers: [Walker; 2], checkpoints: Arc<CheckpointList>) -> Self {
        let program = walkers[0].program().clone();
        let (mut merge, _) = Merge::start(walkers);
        Self {
            program,
            start: merge.snapshot(),
            merge,
            checkpoints,
            remembered: VecDeque::new(),
        }
    }

    /// The position in each run. It is empty in a run that lacks the current event.
    pub fn positions(&mut self) -> [Position; 2] {
        let here = self.merge.snapshot();
        [0, 1].map(|side| {
            let walker = here.presence.includes(side).then(|| &here.walkers[side]);
            (walker.and_then(|walker| walker.position(&self.program))).unwrap_or_default()
        })
    }

    /// Goes to the first event after `target`, or to the end.
    pub fn go_to(&mut self, target: &Target) {
        let program = self.program.clone();
        self.go_to_first(|at| target.is_passed_by(at, &program));
    }

    /// Says whether the run has the event. A divergence is at the event after which it happens, or
    /// at the first event if the runs differ from the start.
    pub fn go_to_event(&mut self, side: usize, event: Event) -> bool {
        match event {
            Event::Divergence(ordinal) => {
                self.go_to_last_before(|at| at.divergences > ordinal);
                true
            }
            Event::Call(index) => self.go_to_call(side, index),
            Event::Block { count, depth } => self.go_to_last_before(|at| {
                let own = &at.walkers[side];
                (own.blocks(), Reverse(own.stack().len())) > (count, Reverse(depth))
            }),
            Event::End => self.go_to_last_before(|at| at.walkers[side].has_ended()),
        }
    }

    fn go_to_call(&mut self, side: usize, index: u64) -> bool {
        let is_the_call = |merge: &Merge| {
            let event = merge.walker(side).event();
            merge.presence().includes(side) && event.kind == LevelKind::Mpi && event.mark == index
        };
        // A run reaches a call as soon as it leaves the event before, while the other may lag.
        self.go_to_first(|at| at.walkers[side].calls() > index);
        self.catch_up_with(side);
        // Where threads made calls, the indices do not rise along the merge.
        if !is_the_call(&self.merge) {
            self.merge.restore(&self.start);
        }
        while !is_the_call(&self.merge) && self.merge.leader().is_some() {
            self.merge.advance(u64::MAX);
        }
        is_the_call(&self.merge)
    }

    /// Goes on to the event at which one run's walker waits.
    pub fn catch_up_with(&mut self, side: usize) {
        if !self.merge.presence().includes(side) {
            let own = Target::at_walker(&self.merge.snapshot().walkers[side], &self.program);
            self.go_to(&own);
        }
    }

    /// Goes to the first event at which `reached` is true, or to the end.
    pub fn go_to_first(&mut self, reached: impl Fn(&Snapshot) -> bool) {
        if self.go_to_last_before(reached) {
            self.merge.step();
        }
    }

    /// Goes to the last event at which `reached` is false. If there is none, goes to the start.
    pub fn go_to_last_before(&mut self, reached: impl Fn(&Snapshot) -> bool) -> bool {
        let reached = |at: &Snapshot| at.presence == Presence::Neither || reached(at);
        let (mut best, most_effort) = self.nearest_before(reached);
        self.merge.restore(&best);
        if reached(&best) {
            return false;
        }
        let (mut effort, mut too_far) = (1, u64::MAX);
        loop {
            advance(&mut self.merge, effort);
            let now = self.merge.snapshot();
            if reached(&now) {
                self.merge.restore(&best);
                if effort == 1 {
                    return true;
                }
                (effort, too_far) = (effort / 2, too_far.min(now.length()));
                continue;
            }
            if effort >= REMEMBERED_EFFORT {
                self.remembered.truncate(MAX_REMEMBERED - 1);
                self.remembered.push_front(now.clone());
            }
            // The index of an MPI call falls again where threads made calls.
            if now.length() > too_far {
                too_far = u64::MAX;
            }
            // A large move may pass whole iterations where two of half its size only walk.
            let (gained, left) = (now.length() - best.length(), too_far - now.length());
            effort = match left / 4 > gained {
                true => (effort * 2).min(most_effort),
                false => (effort / 2).max(1),
            };
            best = now;
        }
    }

    /// The latest snapshot that has not `reached`, or else the start; and the effort for the
    /// largest moves from there.
    fn nearest_before(&mut self, reached: impl Fn(&Snapshot) -> bool) -> (Snapshot, u64) {
        let all = self.checkpoints.checkpoints();
        let (before, after) = all.split_at(all.partition_point(|at| !reached(at)));
        let checkpoint = before.last().unwrap_or(&self.start);
        let limit = after.first().map_or(0, Snapshot::length);
        let here = self.merge.snapshot();
        let nearest = (self.remembered.iter().chain([&here])).fold(checkpoint, |nearest, at| {
            let is_nearer = (nearest.length()..=limit).contains(&at.length()) && !reached(at);
            if is_nearer { at } else { nearest }
        });
        let part = limit.saturating_sub(checkpoint.length()) / PARTS;
        (nearest.clone(), part.max(REMEMBERED_EFFORT))
    }
}

/// Moves on by about `effort` blocks' worth of work: at 1, by exactly one event.
fn advance(merge: &mut Merge, effort: u64) {
    if effort < BLOCKS_PER_MOVE {
        return (0..effort).for_each(|_| _ = merge.step());
    }
    let goal = merge.length() + effort;
    for _ in 0..effort / BLOCKS_PER_MOVE {
        let left = goal.saturating_sub(merge.length());
        // What is left after whole iterations may be small, and still long to walk.
        if left <= effort / PARTS || merge.leader().is_none() {
            break;
        }
        merge.advance(left.div_ceil(2));
    }
}

//! Finds the event at which something becomes true.
//!
//! Streams decode only forwards. So the search starts from the nearest snapshot before the event,
//! and makes moves that double until one goes too far, then halve. They double only up to a small
//! part of the way between two checkpoints, so that little is walked twice.

use provscope_trace::merge::{Merge, Presence, Snapshot};

use super::Navigator;

/// A move costs about as much as walking this many blocks.
const BLOCKS_PER_MOVE: u64 = 32;
/// Into how many parts the largest moves cut the way between two checkpoints.
const PARTS: u64 = 32;
/// A move of this effort is worth not making twice.
const REMEMBERED_EFFORT: u64 = 1 << 8;
const MAX_REMEMBERED: usize = 256;

impl Navigator {
    /// Goes to the first event at which `reached` is true, or to the end.
    pub(super) fn go_to_first(&mut self, reached: impl Fn(&Snapshot) -> bool) {
        if self.go_to_last_before(reached) {
            self.merge.step();
        }
    }

    /// Goes to the last event at which `reached` is false. If there is none, goes to the start.
    pub(super) fn go_to_last_before(&mut self, reached: impl Fn(&Snapshot) -> bool) -> bool {
        let reached = |at: &Snapshot| at.presence == Presence::Neither || reached(at);
        let (mut best, most_effort) = self.nearest_before(reached);
        self.merge.restore(&best);
        if reached(&best) {
            return false;
        }
        let (mut effort, mut overshot) = (1, false);
        loop {
            spend(&mut self.merge, effort);
            let now = self.merge.snapshot();
            if reached(&now) {
                self.merge.restore(&best);
                if effort == 1 {
                    return true;
                }
                (effort, overshot) = (effort / 2, true);
                continue;
            }
            if effort >= REMEMBERED_EFFORT {
                self.remembered.truncate(MAX_REMEMBERED - 1);
                self.remembered.push_front(now.clone());
            }
            best = now;
            effort = match overshot {
                true => (effort / 2).max(1),
                false => (effort * 2).min(most_effort),
            };
        }
    }

    /// The latest snapshot that has not `reached`, or else the start; and the effort for the
    /// largest moves from there.
    fn nearest_before(&mut self, reached: impl Fn(&Snapshot) -> bool) -> (Snapshot, u64) {
        let all = &self.checkpoints.0;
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

/// The blocks that the two runs together have executed.
pub(super) fn length(merge: &Merge) -> u64 {
    merge.walker(0).state().blocks() + merge.walker(1).state().blocks()
}

/// Moves on by about `effort` blocks' worth of work: at 1, by exactly one event.
fn spend(merge: &mut Merge, effort: u64) {
    if effort < BLOCKS_PER_MOVE {
        return (0..effort).for_each(|_| _ = merge.step());
    }
    let goal = length(merge) + effort;
    for _ in 0..effort / BLOCKS_PER_MOVE {
        let left = goal.saturating_sub(length(merge));
        if left == 0 || merge.leader().is_none() {
            break;
        }
        merge.advance(left.div_ceil(2));
    }
}

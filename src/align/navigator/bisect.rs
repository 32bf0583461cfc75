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
        let (mut effort, mut too_far) = (1, u64::MAX);
        loop {
            spend(&mut self.merge, effort);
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
fn spend(merge: &mut Merge, effort: u64) {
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

//! Compares the work that follows a message in two runs that found it in different iterations.

use std::collections::VecDeque;

use provscope_trace::merge::{Divergence, Merge};
use provscope_trace::position::{self, Level};
use provscope_trace::walk::Walker;

/// Each holds on to a piece of its stream.
const MAX_WAITING: usize = 4096;

/// The successful polls of one run that the other has yet to reach.
#[derive(Default)]
pub(super) struct Unmatched {
    side: usize,
    /// With what each found. A poll in an inner loop has no walker, and only keeps the order.
    polls: VecDeque<(u64, Option<Walker>)>,
    pub has_overflowed: bool,
}

impl Unmatched {
    pub fn is_empty(&self) -> bool {
        self.polls.is_empty()
    }

    /// Gives both runs' walkers if this poll found what the other run's next one did.
    pub fn pair(
        &mut self,
        side: usize,
        found: u64,
        walker: Option<&Walker>,
    ) -> Option<[Walker; 2]> {
        self.has_overflowed |= self.polls.len() >= MAX_WAITING;
        (!self.has_overflowed).then_some(())?;
        if side == self.side || self.is_empty() {
            self.side = side;
            self.polls.push_back((found, walker.cloned()));
            return None;
        }
        let (_, other) = self.polls.pop_front().filter(|other| other.0 == found)?;
        let mut walkers = [other?, walker?.clone()];
        walkers.rotate_left(self.side);
        Some(walkers)
    }
}

/// Gives `see` each divergence up to the next poll, or to the end of the loop's iteration.
pub(super) fn compare(
    walkers: [Walker; 2],
    depth: usize,
    mut see: impl FnMut(Divergence, &[Level]),
) {
    let around = walkers[0].state().stack()[..=depth].to_vec();
    let is_inside = |position: &[Level]| {
        (position.get(..=depth)).is_some_and(|start| position::compare(start, &around).is_eq())
    };
    let Some(mut merge) = Merge::across_iterations(walkers, depth) else {
        return;
    };
    loop {
        let divergence = merge.advance(u64::MAX);
        if let Some(divergence) = divergence.filter(|_| is_inside(merge.parted_at())) {
            see(divergence, merge.parted_at());
        }
        let goes_on = |walker: &Walker| {
            let is_poll = (walker.event().mpi_function()).is_some_and(|it| it.is_poll());
            is_inside(walker.state().stack()) && !is_poll
        };
        if !merge.leader().is_some_and(goes_on) {
            return;
        }
    }
}

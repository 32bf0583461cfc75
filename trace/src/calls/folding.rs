//! Finds the cycle in a row of empty polls.
//!
//! A repeat says "the next n calls equal the calls `period` before them", as LZ77 does. When one
//! breaks, the period that explains the longest stretch of the recent past is tried next, so a
//! cycle such as A A B settles on 3 and not on 1.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Call;

/// The longest cycle that folds.
pub(super) const MAX_PERIOD: usize = 256;

/// The latest calls, newest first, back to the last one that was not an empty poll. Equal polls
/// share one allocation.
#[derive(Clone, Default)]
pub(super) struct RecentPolls(VecDeque<Arc<Call>>);

impl RecentPolls {
    #[inline]
    pub fn clear(&mut self) {
        if !self.0.is_empty() {
            self.0.clear();
        }
    }

    pub fn push(&mut self, poll: Arc<Call>) {
        self.0.truncate(2 * MAX_PERIOD);
        self.0.push_front(poll);
    }

    /// Adds `poll` if it equals the one `period` before it.
    pub fn continues(&mut self, poll: &Call, period: usize) -> bool {
        let earlier = self.0.get(period - 1).filter(|earlier| same(earlier, poll));
        earlier.cloned().map(|earlier| self.push(earlier)).is_some()
    }

    /// Adds `poll`, and gives the best period with which it repeats an earlier one.
    pub fn add(&mut self, poll: &Call) -> Option<usize> {
        let known = self.0.iter().find(|earlier| same(earlier, poll)).cloned();
        self.push(known.unwrap_or_else(|| Arc::new(bare(poll))));
        let explained = |period: usize| {
            let pairs = self.0.iter().zip(self.0.range(period..));
            pairs.take_while(|(a, b)| Arc::ptr_eq(a, b)).count()
        };
        let periods = 1..self.0.len().min(MAX_PERIOD + 1);
        let scored = periods.rev().map(|period| (explained(period), period));
        let best = scored.max_by_key(|&(explained, _)| explained)?;
        (best.0 > 0).then_some(best.1)
    }

    /// Adds `count` calls that repeat with `period`, and gives their first cycle.
    pub fn repeat(&mut self, period: usize, count: u64) -> Option<Vec<Arc<Call>>> {
        if period == 0 || period > self.0.len().min(MAX_PERIOD) {
            return None;
        }
        let mut cycle: Vec<_> = self.0.range(..period).rev().cloned().collect();
        for index in count.saturating_sub(MAX_PERIOD as u64)..count {
            self.push(cycle[(index % period as u64) as usize].clone());
        }
        cycle.truncate(count.min(period as u64) as usize);
        Some(cycle)
    }
}

/// A poll without what its repeats do not share.
pub(super) fn bare(poll: &Call) -> Call {
    Call {
        time: None,
        counters: Vec::new(),
        ..poll.clone()
    }
}

fn same(a: &Call, b: &Call) -> bool {
    (a.site, a.function, a.thread, a.released) == (b.site, b.function, b.thread, b.released)
        && (&a.given, a.arguments, a.stack) == (&b.given, b.arguments, b.stack)
        && a.started == b.started
}

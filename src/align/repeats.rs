//! Rows of vain polls, which are compared without a step for each of them.

use provscope_trace::calls::Entry;

/// Calls of two logs that both lie in a row of repeats.
pub(super) struct Overlap {
    pub len: u64,
    /// If this many agree, all do: two cycles that agree for both their lengths together agree
    /// for ever (Fine and Wilf).
    pub telling: u64,
}

/// From the index `next` of each log on, for at most `limit` calls.
pub(super) fn overlap(entries: [&Entry; 2], next: [u64; 2], limit: u64) -> Option<Overlap> {
    let [Entry::Repeat(first), Entry::Repeat(second)] = entries else {
        return None;
    };
    let left = |side: usize| entries[side].indices().end - next[side];
    let len = limit.min(left(0)).min(left(1));
    let telling = len.min((first.cycle.len() + second.cycle.len()) as u64);
    Some(Overlap { len, telling })
}

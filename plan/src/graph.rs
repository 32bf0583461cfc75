//! Two small walks that the analyses share.

use std::hash::Hash;

use rustc_hash::FxHashSet;

/// `starts`, and all that `next` leads to from them.
pub fn reachable<T: Copy + Eq + Hash, I: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    next: impl Fn(T) -> I,
) -> FxHashSet<T> {
    let (mut work, mut seen) = (Vec::from_iter(starts), FxHashSet::default());
    while let Some(item) = work.pop() {
        if seen.insert(item) {
            work.extend(next(item));
        }
    }
    seen
}

/// Drops repeats, and keeps the order.
pub fn distinct<T: Copy + Eq + Hash>(
    items: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = T> {
    let mut seen = FxHashSet::default();
    items.into_iter().filter(move |&item| seen.insert(item))
}

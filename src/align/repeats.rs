//! Rows of empty polls, which are compared without a step for each of them.

use provscope_trace::calls::Entry;

/// Calls of two logs that both lie in a row of repeats.
pub(super) struct Overlap {
    pub len: u64,
    /// Only this many need be compared. Two cycles that agree for the sum of their lengths agree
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use fastrand::Rng;
    use provscope_trace::calls::{Call, Entry, Function, Repeat};

    use super::{Overlap, overlap};

    fn random_repeat(rng: &mut Rng) -> Entry {
        let functions = [Function::Test, Function::Iprobe];
        let cycle = (0..rng.usize(1..6)).map(|_| Arc::new(Call::new(functions[rng.usize(..2)])));
        Entry::Repeat(Repeat {
            cycle: cycle.collect(),
            first: rng.u64(..9),
            count: rng.u64(1..40),
            time: None,
        })
    }

    #[test]
    fn the_telling_calls_hold_the_first_difference_of_all() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..5000 {
            let entries = [random_repeat(&mut rng), random_repeat(&mut rng)];
            let next = entries.each_ref().map(|entry| rng.u64(entry.indices()));
            let limit = rng.u64(1..40);
            let rest = |side: usize| {
                let entry = &entries[side];
                (next[side]..entry.indices().end).map(move |index| entry.call(index))
            };
            let pairs = rest(0).zip(rest(1)).take(limit as usize);
            let differ: Vec<_> = pairs.map(|(first, second)| first != second).collect();
            let Overlap { len, telling } = overlap(entries.each_ref(), next, limit).unwrap();
            assert_eq!(len, differ.len() as u64);
            assert_eq!(
                differ[..telling as usize].contains(&true),
                differ.contains(&true)
            );
        }
    }
}

//! A set of numbers that can be counted and searched within a range.
//!
//! It holds the indices of calls or divergences, which come in long runs or in fine patterns, such
//! as every other one. A run of any length is one entry, and so is any pattern of up to 64.

use std::ops::Range;

use serde::{Deserialize, Serialize};

const WIDTH: u64 = u64::BITS as u64;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Numbers {
    /// Rising and apart.
    entries: Vec<Entry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    /// From its first number to past its last.
    span: Range<u64>,
    /// A bit for each number that the span lacks. None unless it is at most [`WIDTH`] long.
    holes: u64,
    /// How many numbers come before it.
    before: u64,
}

/// The bits below this one.
fn low_bits(count: u64) -> u64 {
    if count < WIDTH {
        (1 << count) - 1
    } else {
        u64::MAX
    }
}

impl Entry {
    fn ranges(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        let (Range { mut start, end }, mut holes) = (self.span.clone(), self.holes);
        std::iter::from_fn(move || {
            let range = match holes {
                0 => std::mem::replace(&mut start, end)..end,
                _ => {
                    let (first, len) = (start, holes.trailing_zeros());
                    let passed = len + (holes >> len).trailing_ones();
                    (start, holes) = (start + u64::from(passed), holes >> passed);
                    first..first + u64::from(len)
                }
            };
            (!range.is_empty()).then_some(range)
        })
    }
}

impl Numbers {
    /// Takes ranges in any order.
    pub fn new(ranges: impl IntoIterator<Item = Range<u64>>) -> Self {
        let mut sorted: Vec<_> = ranges.into_iter().collect();
        sorted.sort_by_key(|range| range.start);
        let mut numbers = Self::default();
        sorted.into_iter().for_each(|range| numbers.push(range));
        numbers
    }

    /// Adds the part of a range that lies past all numbers so far.
    pub fn push(&mut self, range: Range<u64>) {
        let past = self.entries.last().map_or(0, |last| last.span.end);
        let span = range.start.max(past)..range.end;
        match self.entries.last_mut() {
            _ if span.is_empty() => {}
            Some(last) if last.holes == 0 && past == span.start => last.span.end = span.end,
            Some(last) if span.end - last.span.start <= WIDTH => {
                last.holes |= low_bits(span.start - past) << (past - last.span.start);
                last.span.end = span.end;
            }
            _ => {
                let (holes, before) = (0, self.count_all());
                self.entries.push(Entry {
                    span,
                    holes,
                    before,
                });
            }
        }
    }

    pub fn push_one(&mut self, number: u64) {
        self.push(number..number + 1);
    }

    /// The numbers below `limit` that are not in the set.
    pub fn complement(&self, limit: u64) -> Self {
        let (mut others, mut start) = (Self::default(), 0);
        for range in self.ranges_in(0..limit) {
            others.push(start..range.start);
            start = range.end;
        }
        others.push(start..limit);
        others
    }

    /// How many are below `limit`.
    pub fn below(&self, limit: u64) -> u64 {
        let begun = (self.entries).partition_point(|entry| entry.span.start < limit);
        self.entries[..begun].last().map_or(0, |entry| {
            let len = entry.span.end.min(limit) - entry.span.start;
            entry.before + len - u64::from((entry.holes & low_bits(len)).count_ones())
        })
    }

    pub fn count_all(&self) -> u64 {
        self.below(u64::MAX)
    }

    pub fn count(&self, within: &Range<u64>) -> u64 {
        self.below(within.end)
            .saturating_sub(self.below(within.start))
    }

    pub fn contains(&self, number: u64) -> bool {
        self.count(&(number..number.saturating_add(1))) > 0
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> + '_ {
        self.entries.iter().flat_map(Entry::ranges)
    }

    pub fn ranges_in(&self, within: Range<u64>) -> impl Iterator<Item = Range<u64>> + '_ {
        let Range { start, end } = within;
        let over = (self.entries).partition_point(|entry| entry.span.end <= start);
        (self.entries[over..].iter().flat_map(Entry::ranges))
            .take_while(move |range| range.start < end)
            .map(move |range| range.start.max(start)..range.end.min(end))
            .filter(|range| !range.is_empty())
    }

    pub fn first_in(&self, within: &Range<u64>) -> Option<u64> {
        Some(self.ranges_in(within.clone()).next()?.start)
    }

    pub fn last_in(&self, within: &Range<u64>) -> Option<u64> {
        let begun = (self.entries).partition_point(|entry| entry.span.start < within.end);
        let ranges = self.entries[..begun].last()?.ranges();
        let last = ranges.take_while(|range| range.start < within.end).last()?;
        Some(last.end.min(within.end) - 1).filter(|last| *last >= within.start)
    }
}

#[cfg(test)]
mod tests {
    use super::Numbers;

    #[test]
    fn numbers_agree_with_a_plain_list() {
        let mut rng = fastrand::Rng::with_seed(1);
        for longest in [2, 3, 10, 100].repeat(10) {
            let range = |_| (rng.u64(..400), rng.u64(..longest));
            let ranges = (0..300 / longest)
                .map(range)
                .map(|(start, len)| start..start + len);
            let ranges: Vec<_> = ranges.collect();
            let has = |number: &u64| ranges.iter().any(|range| range.contains(number));
            let (inside, outside): (Vec<_>, Vec<_>) = (0..500).partition(has);
            let numbers = Numbers::new(ranges);
            for (numbers, plain) in [(numbers.complement(500), outside), (numbers, inside)] {
                for _ in 0..50 {
                    let within = rng.u64(..520)..rng.u64(..520);
                    let plain = || plain.iter().copied().filter(|it| within.contains(it));
                    assert!(numbers.ranges_in(within.clone()).flatten().eq(plain()));
                    assert_eq!(numbers.count(&within), plain().count() as u64);
                    assert_eq!(numbers.first_in(&within), plain().min());
                    assert_eq!(numbers.last_in(&within), plain().max());
                }
            }
        }
    }
}

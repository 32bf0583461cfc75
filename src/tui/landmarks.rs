//! The divergences and MPI calls of one rank that are worth a stop.

use std::ops::Range;

use super::keys::Direction;

/// A set of numbers that can be counted and searched within a range.
#[derive(Clone, Debug, Default)]
pub struct Numbers {
    /// Rising and apart, each with how many numbers come before it.
    ranges: Vec<(Range<u64>, u64)>,
}

impl Numbers {
    /// Takes ranges in any order.
    pub fn new(ranges: impl IntoIterator<Item = Range<u64>>) -> Self {
        let mut sorted: Vec<_> = ranges.into_iter().collect();
        sorted.sort_by_key(|range| range.start);
        let (mut ranges, mut count, mut end) = (Vec::new(), 0, 0);
        for range in sorted {
            let new = range.start.max(end)..range.end;
            if !new.is_empty() {
                let len = new.end - new.start;
                end = new.end;
                ranges.push((new, count));
                count += len;
            }
        }
        Self { ranges }
    }

    /// The numbers below `limit` that are not in the set.
    pub fn complement(&self, limit: u64) -> Self {
        let ranges = || self.ranges.iter().map(|(range, _)| range);
        let starts = [0].into_iter().chain(ranges().map(|range| range.end));
        let ends = ranges().map(|range| range.start).chain([limit]);
        Self::new(starts.zip(ends).map(|(start, end)| start..end))
    }

    /// How many are below `limit`.
    pub fn below(&self, limit: u64) -> u64 {
        let begun = self
            .ranges
            .partition_point(|(range, _)| range.start < limit);
        let last = self.ranges[..begun].last();
        last.map_or(0, |(range, before)| {
            before + range.end.min(limit) - range.start
        })
    }

    pub fn len(&self) -> u64 {
        self.below(u64::MAX)
    }

    pub fn count(&self, within: &Range<u64>) -> u64 {
        self.below(within.end)
            .saturating_sub(self.below(within.start))
    }

    pub fn contains(&self, number: u64) -> bool {
        self.count(&(number..number.saturating_add(1))) > 0
    }

    pub fn ranges_in(&self, within: Range<u64>) -> impl Iterator<Item = Range<u64>> + '_ {
        let Range { start, end } = within;
        let over = self.ranges.partition_point(|(range, _)| range.end <= start);
        (self.ranges[over..].iter())
            .take_while(move |(range, _)| range.start < end)
            .map(move |(range, _)| range.start.max(start)..range.end.min(end))
    }

    /// The first within a range, or going back, the last.
    pub fn nearest(&self, within: &Range<u64>, direction: Direction) -> Option<u64> {
        let index = match direction {
            Direction::Forward => self.below(within.start),
            Direction::Back => self.below(within.end).checked_sub(1)?,
        };
        let begun = self.ranges.partition_point(|(_, before)| *before <= index);
        let (range, before) = self.ranges[..begun].last()?;
        Some(range.start + index - before).filter(|it| range.contains(it) && within.contains(it))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Landmarks {
    /// The numbers of the divergences that are neither polling noise nor ignored.
    pub significant: Numbers,
    pub polls: Numbers,
    /// The first run's MPI calls that the second makes with another content or outcome.
    pub differing: Numbers,
}

#[cfg(test)]
mod tests {
    use super::{Direction, Numbers};

    #[test]
    fn numbers_agree_with_a_plain_list() {
        let numbers = Numbers::new([7..9, 2..4, 3..5, 0..0]).complement(11);
        let plain = [0, 1, 5, 6, 9, 10];
        for within in (0..13).flat_map(|start| (start..13).map(move |end| start..end)) {
            let inside = || plain.into_iter().filter(|number| within.contains(number));
            assert_eq!(numbers.count(&within), inside().count() as u64);
            assert_eq!(numbers.nearest(&within, Direction::Forward), inside().min());
            assert_eq!(numbers.nearest(&within, Direction::Back), inside().max());
        }
    }
}

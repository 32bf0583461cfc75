//! A set of numbers that can be counted and searched within a range.
//!
//! It holds the indices of calls or divergences, which come in long runs or in fine patterns, such
//! as every other one. A run of any length is one entry, and so is any pattern of up to 64, and
//! any number of turns of one pattern.

use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

const WIDTH: u64 = u64::BITS as u64;
/// Turns that span no more than this take less memory written out.
const MAX_WRITTEN_OUT: u64 = 8 * WIDTH;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Numbers {
    /// In rising order, without overlap.
    entries: Vec<Entry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    /// From its first number to past its last, or all the turns of its cycle.
    span: Range<u64>,
    /// A bit for each number that the span lacks. It is zero for a span longer than [`WIDTH`].
    holes: u64,
    cycle: Option<Box<Cycle>>,
    /// How many numbers come before it.
    before: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Cycle {
    period: u64,
    /// Some of the numbers below the period.
    turn: Numbers,
}

/// A mask of the lowest `count` bits.
fn low_bits(count: u64) -> u64 {
    if count < WIDTH {
        (1 << count) - 1
    } else {
        u64::MAX
    }
}

impl Entry {
    fn below(&self, limit: u64) -> u64 {
        let len = self.span.end.min(limit) - self.span.start;
        match self.cycle.as_deref() {
            Some(Cycle { period, turn }) => {
                len / period * turn.count_all() + turn.below(len % period)
            }
            None => len - u64::from((self.holes & low_bits(len)).count_ones()),
        }
    }

    /// If it has no such number, the result lies past its span.
    fn nth(&self, nth: u64) -> u64 {
        let offset = match self.cycle.as_deref() {
            Some(Cycle { period, turn }) => {
                nth / turn.count_all() * period + turn.nth(nth % turn.count_all())
            }
            None => (0..WIDTH).fold(nth, |offset, bit| {
                offset + u64::from(bit <= offset && self.holes >> bit & 1 == 1)
            }),
        };
        self.span.start + offset
    }

    /// Its ranges. Those that end before `from` may be left out.
    fn ranges(&self, from: u64) -> impl Iterator<Item = Range<u64>> + '_ {
        let (Range { mut start, end }, mut holes) = (self.span.clone(), self.holes);
        std::iter::from_fn(move || {
            let range = match holes {
                _ if self.cycle.is_some() => {
                    let number = self.nth(self.below(start.max(from)));
                    start = number + 1;
                    number..start.min(end)
                }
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
        let sorted = ranges.into_iter().sorted_by_key(|range| range.start);
        let mut numbers = Self::default();
        sorted.for_each(|range| numbers.push(range));
        numbers
    }

    /// Adds the part of a range that lies past all numbers so far.
    pub fn push(&mut self, range: Range<u64>) {
        let past = self.entries.last().map_or(0, |last| last.span.end);
        let span = range.start.max(past)..range.end;
        match self.entries.last_mut() {
            _ if span.is_empty() => {}
            Some(last) if last.holes == 0 && last.cycle.is_none() && past == span.start => {
                last.span.end = span.end
            }
            Some(last) if span.end - last.span.start <= WIDTH => {
                last.holes |= low_bits(span.start - past) << (past - last.span.start);
                last.span.end = span.end;
            }
            _ => self.push_entry(span, None),
        }
    }

    /// Fills a span that lies past all numbers so far with whole turns of `period` numbers, of each
    /// of which it takes those in `turn`.
    pub fn push_turns(&mut self, span: Range<u64>, period: u64, turn: Numbers) {
        match turn.count_all() {
            0 => {}
            count if count == period => self.push(span),
            _ if span.end - span.start <= MAX_WRITTEN_OUT => {
                for start in span.step_by(period as usize) {
                    (turn.ranges()).for_each(|it| self.push(start + it.start..start + it.end));
                }
            }
            _ => self.push_entry(span, Some(Box::new(Cycle { period, turn }))),
        }
    }

    fn push_entry(&mut self, span: Range<u64>, cycle: Option<Box<Cycle>>) {
        let (holes, before) = (0, self.count_all());
        self.entries.push(Entry {
            span,
            holes,
            cycle,
            before,
        });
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
        (self.entries[..begun].last()).map_or(0, |entry| entry.before + entry.below(limit))
    }

    /// The number that has `nth` below it. There must be one.
    fn nth(&self, nth: u64) -> u64 {
        let entry = &self.entries[self.entries.partition_point(|entry| entry.before <= nth) - 1];
        entry.nth(nth - entry.before)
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
        self.entries.iter().flat_map(|entry| entry.ranges(0))
    }

    pub fn ranges_in(&self, within: Range<u64>) -> impl Iterator<Item = Range<u64>> + '_ {
        let Range { start, end } = within;
        let over = (self.entries).partition_point(|entry| entry.span.end <= start);
        (self.entries[over..].iter())
            .flat_map(move |entry| entry.ranges(start))
            .take_while(move |range| range.start < end)
            .map(move |range| range.start.max(start)..range.end.min(end))
            .filter(|range| !range.is_empty())
    }

    pub fn first_in(&self, within: &Range<u64>) -> Option<u64> {
        Some(self.ranges_in(within.clone()).next()?.start)
    }

    pub fn last_in(&self, within: &Range<u64>) -> Option<u64> {
        (self.count(within) > 0).then(|| self.nth(self.below(within.end) - 1))
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::Numbers;

    fn check(numbers: &Numbers, plain: &[u64], limit: u64, rng: &mut Rng) {
        for _ in 0..50 {
            let within = rng.u64(..limit + 20)..rng.u64(..limit + 20);
            let plain = || plain.iter().copied().filter(|it| within.contains(it));
            assert!(numbers.ranges_in(within.clone()).flatten().eq(plain()));
            assert_eq!(numbers.count(&within), plain().count() as u64);
            assert_eq!(numbers.first_in(&within), plain().min());
            assert_eq!(numbers.last_in(&within), plain().max());
        }
    }

    #[test]
    fn numbers_agree_with_a_plain_list() {
        let mut rng = Rng::with_seed(1);
        for longest in [2, 3, 10, 100].repeat(10) {
            let range = |_| (rng.u64(..400), rng.u64(..longest));
            let ranges = (0..300 / longest)
                .map(range)
                .map(|(start, len)| start..start + len);
            let ranges: Vec<_> = ranges.collect();
            let has = |number: &u64| ranges.iter().any(|range| range.contains(number));
            let (inside, outside): (Vec<_>, Vec<_>) = (0..500).partition(has);
            let numbers = Numbers::new(ranges);
            check(&numbers.complement(500), &outside, 500, &mut rng);
            check(&numbers, &inside, 500, &mut rng);
        }
    }

    #[test]
    fn turns_agree_with_a_plain_list() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..10 {
            let (mut numbers, mut plain, mut end) = (Numbers::default(), Vec::new(), 0);
            for _ in 0..5 {
                let period = [1, 2, 7, 150][rng.usize(..4)];
                let turn = Vec::from_iter((0..period).filter(|_| rng.bool()));
                let start = end + rng.u64(..2);
                end = start + period * rng.u64(1..1200 / period);
                plain.extend((start..end).filter(|it| turn.contains(&((it - start) % period))));
                let turn = Numbers::new(turn.iter().map(|&it| it..it + 1));
                numbers.push_turns(start..end, period, turn);
            }
            check(&numbers, &plain, end, &mut rng);
        }
    }
}

//! Positions that are cheap to keep, copy and compare, however deep they are.
//!
//! A position is a list of segments, linked from the innermost outwards, so positions that begin
//! alike share their outer segments. Each segment has a hash of all keys so far, so a comparison
//! stops at the first two that agree. The cost of nearly everything is then that of the levels in
//! which two positions differ. Walkers keep a plain vector, which is faster to push and pop.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::segment::{self, Segment};
use super::{Key, Level};

/// A position, or a prefix of one. Only keys are compared, and a prefix comes before all it holds.
#[derive(Clone, Default)]
pub struct Position(Option<Arc<Link>>);

struct Link {
    /// All its segments are full.
    outer: Position,
    segment: Segment,
}

/// A position, written as its difference from another.
#[derive(Serialize, Deserialize)]
pub(crate) struct Delta {
    common: usize,
    /// Innermost first.
    added: Vec<Segment>,
}

impl Position {
    pub fn len(&self) -> usize {
        self.segments().next().map_or(0, Segment::end)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn get(&self, depth: usize) -> Option<Level> {
        let segment = &self.link_at(depth)?.segment;
        segment.levels().nth(depth - segment.start)
    }

    pub fn key(&self, depth: usize) -> Option<Key> {
        Some(self.link_at(depth)?.segment.key(depth))
    }

    pub fn last(&self) -> Option<Level> {
        self.segments().next()?.levels().last()
    }

    /// The levels, innermost first.
    pub fn outwards(&self) -> impl Iterator<Item = Level> + '_ {
        let unpacked = |segment: &Segment| Vec::from_iter(segment.levels()).into_iter().rev();
        self.segments().flat_map(unpacked)
    }

    pub fn to_vec(&self) -> Vec<Level> {
        let mut levels = Vec::new();
        self.unpack(0..self.len(), &mut levels);
        levels
    }

    /// The outermost `len` levels, or all if there are fewer.
    pub fn prefix(&self, len: usize) -> Self {
        self.with(len, &[])
    }

    /// That prefix, and then `inner`.
    pub fn with(&self, len: usize, inner: &[Level]) -> Self {
        if len >= self.len() && inner.is_empty() {
            return self.clone();
        }
        let Some(link) = self.links().find(|link| link.segment.start < len) else {
            return Self::from(inner);
        };
        let mut first: Vec<_> = (link.segment.levels().take(len - link.segment.start)).collect();
        if first.len() == segment::LEN {
            return Self(Some(link.clone())).followed_by(inner);
        }
        let (filling, rest) = inner.split_at(inner.len().min(segment::LEN - first.len()));
        first.extend_from_slice(filling);
        link.outer.clone().followed_by(&first).followed_by(rest)
    }

    /// How many outer keys the two have in common.
    pub fn shared(&self, other: &Self) -> usize {
        let depth = self.len().min(other.len());
        let [own, other] = [self, other].map(|it| it.segments().skip_while(|it| it.start >= depth));
        let differing = own
            .zip(other)
            .take_while(|(own, other)| own.fingerprint != other.fingerprint);
        differing.last().map_or(depth, |(own, other)| {
            let end = own.end().min(other.end());
            (own.start..end)
                .find(|&at| own.key(at) != other.key(at))
                .unwrap_or(end)
        })
    }

    pub fn starts_with(&self, prefix: &Self) -> bool {
        self.shared(prefix) == prefix.len()
    }

    /// Appends the levels at these depths.
    pub(crate) fn unpack(&self, depths: Range<usize>, levels: &mut Vec<Level>) {
        let inner = self.segments().take_while(|it| it.end() > depths.start);
        let holding: Vec<_> = inner.filter(|it| it.start < depths.end).collect();
        levels.reserve(depths.len());
        for segment in holding.into_iter().rev() {
            let wanted = segment.levels().take(depths.end - segment.start);
            levels.extend(wanted.skip(depths.start.saturating_sub(segment.start)));
        }
    }

    /// The memory that this takes beside `other`.
    pub(crate) fn bytes_beside(&self, other: &Self) -> usize {
        self.since(other).1.map(Segment::bytes).sum()
    }

    pub(crate) fn delta_from(&self, other: &Self) -> Delta {
        let (common, added) = self.since(other);
        let added = added.cloned().collect();
        Delta { common, added }
    }

    /// `None` if the delta is damaged.
    pub(crate) fn with_delta(&self, delta: Delta) -> Option<Self> {
        let mut added = delta.added.into_iter().rev();
        added.try_fold(self.prefix(delta.common), |outer, segment| {
            (segment.is_sound_at(outer.len())).then(|| outer.linked(segment))
        })
    }

    /// How many levels are in full segments that `other` has too, and the segments past those.
    fn since<'a>(&'a self, other: &Self) -> (usize, impl Iterator<Item = &'a Segment> + use<'a>) {
        let common = self.shared(other) / segment::LEN * segment::LEN;
        let added = self.segments().take_while(move |it| it.start >= common);
        (common, added)
    }

    fn followed_by(self, levels: &[Level]) -> Self {
        levels.chunks(segment::LEN).fold(self, |outer, levels| {
            let segment = Segment::pack(outer.segments().next(), levels);
            outer.linked(segment)
        })
    }

    fn linked(self, segment: Segment) -> Self {
        let outer = self;
        Self(Some(Arc::new(Link { outer, segment })))
    }

    fn links(&self) -> impl Iterator<Item = &Arc<Link>> {
        std::iter::successors(self.0.as_ref(), |link| link.outer.0.as_ref())
    }

    fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.links().map(|link| &link.segment)
    }

    fn link_at(&self, depth: usize) -> Option<&Arc<Link>> {
        let link = self.links().find(|link| link.segment.start <= depth)?;
        (depth < link.segment.end()).then_some(link)
    }
}

impl From<&[Level]> for Position {
    fn from(levels: &[Level]) -> Self {
        Self::default().followed_by(levels)
    }
}

/// One link at a time, since the derived way recurses.
impl Drop for Position {
    fn drop(&mut self) {
        while let Some(mut link) = self.0.take().and_then(Arc::into_inner) {
            self.0 = link.outer.0.take();
        }
    }
}

impl Ord for Position {
    fn cmp(&self, other: &Self) -> Ordering {
        let shared = self.shared(other);
        self.key(shared).cmp(&other.key(shared))
    }
}

impl PartialOrd for Position {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Position {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.starts_with(other)
    }
}

impl Eq for Position {}

impl fmt::Debug for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.to_vec().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::Position;
    use crate::position::{self, Key, Level, LevelKind};

    fn random_level(rng: &mut Rng, variety: u64) -> Level {
        Level {
            key: Key {
                count: rng.u64(..variety),
                ..Key::default()
            },
            kind: [LevelKind::Frame, LevelKind::Loop][rng.usize(..2)],
            mark: rng.u64(..variety),
            ..Level::default()
        }
    }

    #[test]
    fn a_delta_that_does_not_fit_is_refused() {
        let [outer, inner] = [256, 300].map(|len| Position::from(&vec![Level::default(); len][..]));
        assert_eq!(
            outer.with_delta(inner.delta_from(&outer)),
            Some(inner.clone())
        );
        assert_eq!(outer.prefix(9).with_delta(inner.delta_from(&outer)), None);
    }

    #[test]
    fn a_position_agrees_with_a_plain_vector() {
        let mut rng = Rng::with_seed(1);
        let mut all = vec![(Position::default(), Vec::new())];
        for _ in 0..400 {
            let (old, old_plain) = all[rng.usize(..all.len())].clone();
            let length = |rng: &mut Rng| [0, 1, 256, 512, rng.usize(..900)][rng.usize(..5)];
            let (common, added, variety) = (length(&mut rng), length(&mut rng), 1 << rng.u32(..9));
            let cycle = 0..[1, 3, 900][rng.usize(..3)];
            let cycle: Vec<_> = cycle.map(|_| random_level(&mut rng, variety)).collect();
            let inner: Vec<_> = cycle.into_iter().cycle().take(added).collect();
            let new = old.with(common, &inner);
            let plain = [&old_plain[..common.min(old.len())], &inner].concat();
            assert_eq!(new.to_vec(), plain);
            assert!(new.outwards().eq(plain.iter().rev().copied()));
            let depth = rng.usize(..=plain.len());
            assert_eq!(new.get(depth), plain.get(depth).copied());
            let (depths, mut part) = (rng.usize(..=depth)..depth, Vec::new());
            new.unpack(depths.clone(), &mut part);
            assert_eq!(part, plain[depths]);
            assert_eq!(new.last(), plain.last().copied());

            for (other, other_plain) in [&(old, old_plain), &all[rng.usize(..all.len())]] {
                let pairs = position::keys(&plain).zip(position::keys(other_plain));
                assert_eq!(new.shared(other), pairs.take_while(|(a, b)| a == b).count());
                assert_eq!(new.cmp(other), position::compare(&plain, other_plain));
                assert_eq!(new == *other, new.cmp(other).is_eq());
                let rebuilt = other.with_delta(new.delta_from(other)).unwrap().to_vec();
                assert!(position::compare(&rebuilt, &plain).is_eq());
            }
            all.push((new, plain));
        }
    }
}

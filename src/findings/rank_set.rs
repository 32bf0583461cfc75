//! Sets of ranks as ranges, so that thousands fit on a line.

use std::fmt;
use std::hash::Hash;

use rangemap::RangeInclusiveSet;
use serde::{Deserialize, Serialize};

use super::Groups;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RankSet(RangeInclusiveSet<u32>);

impl RankSet {
    /// Groups ranks by a key, in the order in which the keys first come.
    pub fn group<K: Hash + Eq>(ranks: impl IntoIterator<Item = (u32, K)>) -> Groups<K, Self> {
        let mut groups = Groups::<K, Self>::default();
        for (rank, key) in ranks {
            groups.entry(key).or_default().insert(rank);
        }
        groups
    }

    pub fn insert(&mut self, rank: u32) {
        if !self.contains(rank) {
            self.0.insert(rank..=rank);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.iter().cloned().flatten()
    }

    pub fn first(&self) -> Option<u32> {
        self.iter().next()
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|range| range.clone().count()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, rank: u32) -> bool {
        self.0.contains(&rank)
    }

    /// The first few ranges, and how many ranks that leaves out.
    pub fn brief(&self) -> String {
        const RANGES: usize = 6;
        let shown = Self(self.0.iter().take(RANGES).cloned().collect());
        match self.len() - shown.len() {
            0 => shown.to_string(),
            more => format!("{shown} and {more} more"),
        }
    }

    /// `rank 3` or `ranks 0-2,7`.
    pub fn named(&self) -> String {
        let noun = if self.len() == 1 { "rank" } else { "ranks" };
        format!("{noun} {}", self.brief())
    }
}

impl FromIterator<u32> for RankSet {
    fn from_iter<I: IntoIterator<Item = u32>>(ranks: I) -> Self {
        Self(ranks.into_iter().map(|rank| rank..=rank).collect())
    }
}

/// `0-16,18-512`.
impl fmt::Display for RankSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ranges = self.0.iter().map(|range| match range.clone().into_inner() {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        });
        f.pad(&ranges.collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::RankSet;

    #[test]
    fn neighbours_share_a_range() {
        let set: RankSet = [18, 0, 2, 1, 2, 19, 7].into_iter().collect();
        assert_eq!(set.to_string(), "0-2,7,18-19");
        assert_eq!(set.len(), 6);
        assert!(set.contains(7) && !set.contains(8));
    }

    #[test]
    fn scattered_ranks_are_cut_short() {
        let even: RankSet = (0..100).step_by(2).collect();
        assert_eq!(even.named(), "ranks 0,2,4,6,8,10 and 44 more");
    }
}

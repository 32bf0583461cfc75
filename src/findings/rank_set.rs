//! Sets of ranks as ranges, so that thousands fit on a line.

use std::fmt;
use std::hash::Hash;

use crate::align::Groups;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RankSet(Vec<(u32, u32)>);

impl RankSet {
    /// Each thing that is said of rising ranks, with the ranks that it is said of.
    pub fn by_remark<T: Hash + Eq>(remarks: impl IntoIterator<Item = (u32, T)>) -> Groups<T, Self> {
        let mut groups = Groups::<T, Self>::default();
        for (rank, remark) in remarks {
            groups.entry(remark).or_default().push(rank);
        }
        groups
    }

    /// Adds a rank that is no lower than any so far.
    pub fn push(&mut self, rank: u32) {
        match self.0.last_mut() {
            Some((_, last)) if rank <= *last + 1 => *last = rank,
            _ => self.0.push((rank, rank)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.iter().flat_map(|&(first, last)| first..=last)
    }

    pub fn first(&self) -> Option<u32> {
        self.iter().next()
    }

    pub fn len(&self) -> usize {
        let lengths = self.0.iter().map(|(first, last)| last - first + 1);
        lengths.sum::<u32>() as usize
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, rank: u32) -> bool {
        let after = self.0.partition_point(|(_, last)| *last < rank);
        self.0.get(after).is_some_and(|(first, _)| *first <= rank)
    }

    /// The first few ranges, and how many ranks that leaves out.
    pub fn brief(&self) -> String {
        const RANGES: usize = 6;
        match self.0.split_at_checked(RANGES) {
            Some((shown, rest)) if !rest.is_empty() => {
                let more = Self(rest.to_vec()).len();
                format!("{} and {more} more", Self(shown.to_vec()))
            }
            _ => self.to_string(),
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
        let mut ranks: Vec<u32> = ranks.into_iter().collect();
        ranks.sort_unstable();
        let mut set = Self::default();
        ranks.into_iter().for_each(|rank| set.push(rank));
        set
    }
}

/// `0-16,18-512`.
impl fmt::Display for RankSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ranges = self.0.iter().map(|(first, last)| match first == last {
            true => first.to_string(),
            false => format!("{first}-{last}"),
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

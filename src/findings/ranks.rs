//! What was found on each rank, and at each site.

use provscope_trace::merge::{Kind, RESOLUTION};
use serde::{Deserialize, Serialize};

use super::{Count, Iteration, Place, RankSet, Reason, Verdict};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankFinding {
    pub verdict: Verdict,
    pub role: Role,
    /// Its first divergence that is not noise.
    pub first: Option<FirstDivergence>,
    pub count: Count,
    /// The blocks, or else the MPI calls, of all runs together.
    pub length: u64,
    /// In the order of their first divergences.
    pub sites: Vec<RankSite>,
    /// A bit for each equal part of its calls in which a message differs, unless all that is noise.
    pub messages: u64,
}

impl RankFinding {
    /// Whether a message differs in one of so many columns.
    pub fn has_message_in(&self, column: u64, columns: u64) -> bool {
        let [from, to] = [column, column + 1].map(|edge| edge * u64::from(u64::BITS) / columns);
        (from..to.max(from + 1)).any(|part| self.messages >> part & 1 == 1)
    }

    /// The column of a point of its length, if that is cut into so many.
    pub fn column(&self, at: u64, columns: u64) -> u64 {
        let length = self.length.max(1);
        (u128::from(at.min(length - 1)) * u128::from(columns) / u128::from(length)) as u64
    }
}

/// What a rank has to do with one of [`super::Findings::origins`], by index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    Origin(usize),
    Follows(usize),
    None,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FirstDivergence {
    /// An index into [`super::Findings::sites`].
    pub site: usize,
    /// Its number among the rank's divergences.
    pub ordinal: u64,
    pub loops: Vec<Iteration>,
}

/// A place where the runs diverge, over all ranks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub kind: Kind,
    /// In each run's own source.
    pub places: Vec<Place>,
    /// Only if another site is on the same line.
    pub column: Option<u32>,
    pub count: u64,
    pub ranks: RankSet,
    /// Why its divergences carry no blame, if they do not.
    pub noise: Option<Reason>,
}

/// One rank's divergences at one site.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankSite {
    /// An index into [`super::Findings::sites`].
    pub site: usize,
    pub count: u64,
    /// The number of the first among the rank's divergences.
    pub first_ordinal: u64,
    pub spread: Spread,
}

/// Roughly where along a run something happened: 128 bins, which widen as the run goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spread {
    bins: u128,
    /// Each bin is two to this power wide.
    scale: u32,
}

// The merge reports repeated divergences at this resolution, which must not skip a bin.
const _: () = assert!(RESOLUTION >= u128::BITS as u64);

impl Spread {
    /// `at` is in the units of [`RankFinding::length`].
    #[inline]
    pub fn add(&mut self, at: u64) {
        let scale = (u64::BITS - at.leading_zeros()).saturating_sub(u128::BITS.ilog2());
        if scale > self.scale {
            let bins = self
                .marks()
                .fold(0, |bins, mark| bins | 1 << (mark >> scale));
            *self = Self { bins, scale };
        }
        self.bins |= 1 << (at >> self.scale);
    }

    /// The start of each bin that is not empty.
    pub fn marks(self) -> impl Iterator<Item = u64> {
        let mut left = self.bins;
        std::iter::from_fn(move || {
            let bin = (left != 0).then(|| left.trailing_zeros())?;
            left &= left - 1;
            Some(u64::from(bin) << self.scale)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Spread;

    #[test]
    fn a_spread_keeps_early_marks_when_it_widens() {
        let mut spread = Spread::default();
        [3, 500, 1023].into_iter().for_each(|at| spread.add(at));
        assert_eq!(spread.marks().collect::<Vec<_>>(), [0, 496, 1016]);
    }
}

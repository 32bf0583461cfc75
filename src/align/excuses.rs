//! What may excuse a difference: a tolerance, or a second good run that differs there too.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Alignment, RankAlignment, SiteTally, Tolerance, changes, lines, messages, results};
use crate::parse::Rank;

#[derive(Default)]
pub struct Excuses {
    pub tolerance: Option<Tolerance>,
    /// Each is of the first run and a second good one.
    pub baselines: Vec<Alignment>,
    /// The same runs, with only that excused which differs between two baselines.
    pub stricter: Option<Arc<Alignment>>,
    /// Whether a replay has shown possible timings to be no more than that.
    pub timings: bool,
    /// Whether a race is known to matter, even if the runs do not show that.
    pub shows_races: bool,
}

impl Excuses {
    pub(super) fn of_rank(&self, rank: u32) -> impl Iterator<Item = &RankAlignment> {
        (self.baselines.iter()).filter_map(move |baseline| baseline.ranks.get(rank as usize))
    }

    fn has_other_clocks(&self) -> bool {
        let mut ranks = self.baselines.iter().flat_map(|it| &it.ranks);
        ranks.any(RankAlignment::has_other_clocks)
    }

    pub(super) fn of_lines(&self, rank: u32, ranks: &[Rank; 2]) -> Vec<lines::Baseline<'_>> {
        Vec::from_iter(self.of_rank(rank).map(|it| lines::Baseline {
            marks: &it.notes.marks,
            pid_shift: lines::pid_shift(ranks),
            has_other_clocks: it.has_other_clocks(),
        }))
    }

    pub(super) fn of_messages(&self, rank: u32) -> Vec<messages::Baseline<'_>> {
        Vec::from_iter(self.of_rank(rank).map(|it| messages::Baseline {
            differences: &it.messages,
            has_other_clocks: it.has_other_clocks(),
        }))
    }

    pub(super) fn of_files(&self) -> changes::Baselines<'_> {
        changes::Baselines {
            written: Vec::from_iter(self.baselines.iter().flat_map(|it| &it.changes.written)),
            has_other_clocks: self.has_other_clocks(),
        }
    }

    pub(super) fn of_results(&self) -> results::Baselines<'_> {
        results::Baselines {
            runs: Vec::from_iter(self.baselines.iter().map(|it| &it.runs)),
            has_other_clocks: self.has_other_clocks(),
        }
    }

    /// Whether a baseline diverges at the same site, from the same position on, and as often.
    pub fn has_divergences(&self, rank: u32, site: &SiteTally) -> bool {
        let keys = |site: &SiteTally| {
            let iterations = provscope_trace::position::iterations(&site.first.position);
            (
                site.kind,
                site.count,
                site.first.calls[0],
                Vec::from_iter(iterations),
            )
        };
        let mut theirs = self.of_rank(rank).flat_map(|baseline| &baseline.sites);
        theirs.any(|it| it.place[0] == site.place[0] && keys(it) == keys(site))
    }

    /// Each [`messages::Series::kind_of_bytes`] that varies in a baseline, on any rank.
    pub fn varying_bytes(&self) -> FxHashSet<(u64, u64)> {
        let ranks = self.baselines.iter().flat_map(|it| &it.ranks);
        let series = ranks.flat_map(|it| &it.messages.series);
        series.filter_map(|it| it.kind_of_bytes()).collect()
    }

    /// Changes whenever what it excuses may.
    pub(super) fn stamp(&self) -> String {
        let stamps = self.baselines.iter().map(|baseline| {
            let run = &baseline.runs[1];
            let ranks = (0..run.rank_count).filter_map(|rank| run.stamp(rank));
            (run.shared_stamp(), ranks.fold(0, u64::wrapping_add))
        });
        format!("{:?}", (self.tolerance, Vec::from_iter(stamps)))
    }
}

//! The story of one or more runs as plain data, which every front end renders and none reworks.
//!
//! It holds no open run, so it can be stored and read back. Whatever differs from run to run is in
//! a list that is indexed like [`Findings::runs`], and each run has its own number of ranks.

mod check;
pub mod excerpt;
mod gaps;
pub mod loops;
mod origin;
pub mod place;
pub mod position;
mod rank_set;
mod ranks;
mod story;
pub mod variables;
pub mod words;

use provscope_trace::stream::Ending;
use serde::{Deserialize, Serialize};

pub use check::{Checked, Fault, FaultKind, StackRow, State, StoppedRank};
pub use gaps::{Count, Gap, GapKind, Noise, Reason};
pub use origin::{Anchor, Cause, Event, Excerpt, Iteration, Link, Origin, OriginGroup, Side, Stop};
pub use place::Place;
pub use rank_set::RankSet;
pub use ranks::{FirstDivergence, RankFinding, RankSite, Role, Site, Spread};
pub use story::{Change, ChangeKind, Growth, Output, Parting, QuotedLine, Story, Value};

/// A map that keeps its keys in the order of insertion.
pub type Groups<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub runs: Vec<RunSummary>,
    pub compared: Compared,
    pub verdict: Verdict,
    pub story: Story,
    /// The earliest first.
    pub origins: Vec<Origin>,
    /// The origins as people read them, in the same order.
    pub origin_groups: Vec<OriginGroup>,
    /// Where the ranks of a run that ended badly were.
    pub stops: Vec<Stop>,
    /// What is wrong with a run by itself, the cause first. Each names its run in its anchor.
    pub faults: Vec<Fault>,
    /// The last run that did not finish, and the tree of its ranks.
    pub stacks: Option<(usize, Vec<StackRow>)>,
    /// By rank, up to the last that any run has.
    pub ranks: Vec<RankFinding>,
    /// Ranks with one verdict, first divergence and cause, so that any of them stands for all.
    /// Those with an origin come first, and identical ones last.
    pub classes: Vec<RankSet>,
    /// By their first occurrence on any rank, with polls last.
    pub sites: Vec<Site>,
    /// Each run's version of the functions whose control flow was edited.
    pub changed: Vec<Vec<Place>>,
    /// The patterns that the user asked to ignore, and those of them that matched nothing.
    pub ignore: Vec<String>,
    pub unused_patterns: Vec<String>,
    /// Whether noise counts for the exit status.
    pub is_strict: bool,
    pub noise: Vec<Noise>,
    pub gaps: Vec<Gap>,
    /// Sentences about the runs that are neither gaps nor noise.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunSummary {
    /// A short name that no other of the runs has.
    pub name: String,
    pub path: String,
    /// One for each rank of this run.
    pub ranks: Vec<RankRecord>,
}

/// How much one rank of one run recorded. A count is `None` if those events were not compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankRecord {
    pub blocks: Option<u64>,
    pub calls: Option<u64>,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compared {
    Blocks,
    /// A run has no block traces, so only MPI calls are compared.
    Calls,
    /// The runs have other numbers of ranks or steps, so only their results are compared.
    Results,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Nothing differs but what is ignored.
    Identical,
    /// Only noise differs.
    Equivalent,
    /// The same control flow and messages, but other output, files or exit status.
    ValuesDiffer,
    /// The same control flow, but another order or content of messages.
    MessagesDiffer,
    /// No divergence was found, but part of a run is missing, damaged or was not recorded.
    Incomplete,
    Diverged,
}

impl Findings {
    /// How many ranks have this verdict.
    pub fn count(&self, verdict: Verdict) -> u64 {
        let ranks = self.ranks.iter();
        ranks.filter(|rank| rank.verdict == verdict).count() as u64
    }

    /// Whether anything differs that is not noise. The messages of an incomplete rank do not count,
    /// since its lost calls look like differences.
    pub fn differs(&self) -> bool {
        use Verdict::*;
        (self.ranks.iter()).any(|it| matches!(it.verdict, ValuesDiffer | MessagesDiffer | Diverged))
    }

    /// 0 if only noise differs, 1 if anything else does, and 2 if a gap could hide that.
    pub fn exit_status(&self) -> u8 {
        let is_unsure = match self.gaps.iter().any(|gap| gap.kind.can_hide()) {
            true => self.open_gaps().next().is_some(),
            false => self.verdict == Verdict::Incomplete,
        };
        match self.differs() || (self.is_strict && self.count(Verdict::Equivalent) > 0) {
            true => 1,
            false if is_unsure => crate::os::TROUBLE,
            false => 0,
        }
    }

    pub fn has_noise(&self, reason: Reason) -> bool {
        self.noise.iter().any(|it| it.reason == reason)
    }

    /// Whether a printed line, a file or a result may or may not be noise.
    pub fn has_unsure_output(&self) -> bool {
        (self.noise.iter()).any(|it| it.reason == Reason::Unsure && it.count.outputs > 0)
    }

    /// The gaps that could hide a difference, but for those of a kind that the user ignores.
    pub fn open_gaps(&self) -> impl Iterator<Item = &Gap> {
        let is_open = |gap: &&Gap| gap.kind.can_hide() && !self.ignore.contains(&gap.kind.name());
        self.gaps.iter().filter(is_open)
    }

    /// How much the user's patterns set aside.
    pub fn ignored(&self) -> Count {
        let ignored = || self.noise.iter().filter(|it| it.reason == Reason::Ignored);
        Count {
            divergences: ignored().map(|it| it.count.divergences).sum(),
            outputs: ignored().map(|it| it.count.outputs).sum(),
            messages: ignored().map(|it| it.count.messages).sum(),
        }
    }

    /// Where each changed function is in the last run, whose source the user most likely has.
    pub fn changed_places(&self) -> impl ExactSizeIterator<Item = &Place> {
        (self.changed.iter()).map(|versions| &versions[versions.len() - 1])
    }

    /// The change that the leading origin comes of, as an index into [`Story::changes`].
    pub fn leading_change(&self) -> Option<usize> {
        self.origins.first()?.change
    }

    /// The edits that could as well be the cause of the leading origin.
    pub fn other_edits(&self) -> &[usize] {
        self.origins.first().map_or(&[], |it| &it.other_edits)
    }

    /// The origin that lies on this rank, if there is one.
    pub fn origin_on(&self, rank: u32) -> Option<&Origin> {
        match self.ranks.get(rank as usize)?.role {
            Role::Origin(index) => Some(&self.origins[index]),
            Role::Follows(_) | Role::None => None,
        }
    }

    /// Where a rank diverges, with its run cut into this many columns.
    pub fn marks(&self, rank: u32, columns: u64) -> impl Iterator<Item = (&Site, u64)> {
        let rank = &self.ranks[rank as usize];
        rank.sites.iter().flat_map(move |own| {
            (own.spread.marks()).map(move |at| (&self.sites[own.site], rank.column(at, columns)))
        })
    }
}

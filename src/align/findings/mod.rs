//! The answer: the one result that the screen and every report show.
//!
//! It is made from the counts that an [`Alignment`] keeps, so it is cheap to make again when the
//! user ignores another site.

mod classes;
pub mod ignore;
pub mod notes;

use std::sync::Arc;

use provscope_trace::stream::Ending;
use serde::Serialize;

use super::origins::{self, Origin, Role, Stop};
use super::{Alignment, Caveat, Groups, Kind, Place, RankAlignment, SiteTally};
use crate::findings::RankSet;
use ignore::Filter;

pub use classes::Class;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// In all that is not ignored.
    Identical,
    /// The same control flow, but another order or content of messages.
    MessagesDiffer,
    /// No divergence was found, but part of a run is missing or damaged.
    Incomplete,
    Diverged,
}

pub struct Findings {
    pub alignment: Arc<Alignment>,
    /// The patterns that it was made with: see [`ignore::names`].
    pub ignore: Vec<String>,
    pub verdict: Verdict,
    /// The likeliest first.
    pub origins: Vec<Origin>,
    /// Every rank, in order.
    pub ranks: Vec<RankFinding>,
    /// Those with an origin first, and identical ones last.
    pub classes: Vec<Class>,
    /// Roughly in the order of the run, with polling noise last.
    pub sites: Vec<Site>,
    /// Where the ranks of a run that ended badly were.
    pub stops: Vec<Stop>,
    pub ignored: Ignored,
    /// Both versions of each function whose shape changed, and of which only calls are compared.
    pub changed: Vec<[Place; 2]>,
    /// What is missing or damaged, as sentences.
    pub damage: Vec<String>,
    /// What else limits the answer, as sentences.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct RankFinding {
    pub verdict: Verdict,
    /// The first of [`RankAlignment::sites`] that is neither polling noise nor ignored.
    pub first: Option<usize>,
    pub role: Role,
}

/// A diverging site, over all ranks.
#[derive(Clone, Debug)]
pub struct Site {
    pub kind: Kind,
    pub place: [Place; 2],
    pub count: u64,
    pub ranks: RankSet,
    /// Its first divergence on the first of `ranks`.
    pub first_ordinal: u64,
    pub ignored: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Ignored {
    pub divergences: u64,
    pub messages: u64,
}

impl Findings {
    pub fn new(alignment: &Arc<Alignment>, ignore: &[String]) -> Self {
        let filter = Filter::new(ignore);
        let explanation = origins::explain(alignment, &filter);
        let ranks: Vec<_> = (alignment.ranks.iter().zip(explanation.ranks))
            .map(|(rank, explained)| judge(rank, explained, &filter))
            .collect();
        let sites = sites(alignment, &filter);
        let ignored_sites = sites.iter().filter(|site| site.ignored);
        let mut notes = notes::limits(alignment, &filter.unused());
        notes.extend(explanation.notes);
        Self {
            alignment: alignment.clone(),
            ignore: ignore.to_vec(),
            verdict: (ranks.iter().map(|rank| rank.verdict).max()).unwrap_or(Verdict::Incomplete),
            classes: classes::of(alignment, &ranks, &explanation.origins),
            origins: explanation.origins,
            stops: explanation.stops,
            ignored: Ignored {
                divergences: ignored_sites.map(|site| site.count).sum(),
                messages: explanation.ignored_messages,
            },
            changed: changed(alignment),
            damage: notes::damage(alignment),
            ranks,
            sites,
            notes,
        }
    }

    /// A rank's first divergence that is neither polling noise nor ignored.
    pub fn first(&self, rank: u32) -> Option<&SiteTally> {
        let first = self.ranks[rank as usize].first?;
        Some(&self.alignment.ranks[rank as usize].sites[first])
    }

    /// Whether data travelled that a run of ours could not record. A text run never has any.
    pub fn has_unseen_data(&self) -> bool {
        let is_unrecorded = |caveat: &Caveat| matches!(caveat, Caveat::Unrecorded(_));
        let has_some =
            |rank: &RankAlignment| rank.messages.unhashed || rank.caveats.iter().any(is_unrecorded);
        let Alignment { runs, ranks, .. } = &*self.alignment;
        runs[0].manifest().is_some()
            && (runs.iter().any(notes::has_stopped) || ranks.iter().any(has_some))
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        let ranks = self.ranks.iter();
        ranks.filter(|rank| rank.verdict == verdict).count()
    }
}

fn judge<'a>(
    rank: &'a RankAlignment,
    explained: origins::Explained,
    filter: &Filter<'a>,
) -> RankFinding {
    let shown = |site: &'a SiteTally| !filter.hides(&site.place);
    let first = (rank.sites.iter()).position(|site| site.kind != Kind::Poll && shown(site));
    let was_compared = rank.blocks.is_some() || rank.calls.is_some();
    let verdict = if first.is_some() {
        Verdict::Diverged
    } else if !was_compared || rank.endings.iter().any(|ending| *ending != Ending::Closed) {
        Verdict::Incomplete
    } else if explained.messages_differ || rank.sites.iter().any(shown) {
        Verdict::MessagesDiffer
    } else {
        Verdict::Identical
    };
    RankFinding {
        verdict,
        first,
        role: explained.role,
    }
}

fn sites<'a>(alignment: &'a Alignment, filter: &Filter<'a>) -> Vec<Site> {
    let mut sites = Groups::default();
    for (rank, aligned) in (0..).zip(&alignment.ranks) {
        for tally in &aligned.sites {
            let (_, site) = sites.entry((tally.kind, &tally.place)).or_insert_with(|| {
                let site = Site {
                    kind: tally.kind,
                    place: tally.place.clone(),
                    count: 0,
                    ranks: RankSet::default(),
                    first_ordinal: tally.first.ordinal,
                    ignored: filter.hides(&tally.place),
                };
                (tally.first.calls[0], site)
            });
            site.count += tally.count;
            site.ranks.push(rank);
        }
    }
    sites.sort_by_key(|_, (calls, site)| (site.kind == Kind::Poll, *calls));
    sites.into_values().map(|(_, site)| site).collect()
}

fn changed(alignment: &Alignment) -> Vec<[Place; 2]> {
    let program = &alignment.program;
    let place = |function| Place::of_node(program, program.entry(function));
    let versions = program.changed().iter();
    versions.map(|versions| versions.map(place)).collect()
}

//! Turns the differences of two runs into their story: origins, noise and gaps.
//!
//! It works from the counts that an [`Alignment`] keeps, so it is cheap to do again when the user
//! ignores another site. `blame` links the differences, `ranking` orders the origins, and `links`
//! tells them.

mod blame;
mod excerpt;
pub mod gaps;
pub mod ignore;
mod links;
mod points;
mod ranking;
mod ranks;
mod sentences;
mod sources;
mod waits;

use std::sync::Arc;

use crate::align::Alignment;
use crate::findings::{
    Count, Findings, Groups, Link, Noise, Place, RankRecord, Reason, RunSummary, Verdict,
};
use blame::{Blame, Forest};
use ignore::Filter;
use links::Links;
use points::{Id, Points, What};
use ranking::Ranking;

pub struct Explainer {
    alignment: Arc<Alignment>,
    cache: links::Cache,
}

/// How far along one rank the user is. The counts include the selected event.
pub struct Cursor {
    pub rank: u32,
    pub calls: [u64; 2],
    /// `None` where only calls were compared.
    pub divergences: Option<u64>,
    /// The selected event's place in the first run, as [`Place`] prints it.
    pub place: String,
}

/// Where to look for a cause from.
pub enum Start {
    /// The link with this id.
    Link(usize),
    Cursor(Cursor),
}

impl Explainer {
    pub fn new(alignment: &Arc<Alignment>) -> Self {
        Self {
            alignment: alignment.clone(),
            cache: links::Cache::default(),
        }
    }

    /// `ignore` has patterns as [`ignore::names`] reads them.
    pub fn findings(&self, ignore: &[String]) -> Findings {
        let alignment = &*self.alignment;
        let (filter, runs) = (Filter::new(ignore), runs(alignment));
        let points = &Points::new(alignment, &filter);
        let (stops, blames) = waits::explain(points);
        let forest = &Forest::new(points, blames);
        let ranking = Ranking::new(points, forest);
        let (origins, origin_groups) = Links::new(points, forest, &self.cache).origins(&ranking);

        let sites = ranks::sites(alignment, &filter);
        let mut noise = Groups::<_, Count>::default();
        for ((_, places), site) in &sites {
            if let Some(reason) = site.noise.clone() {
                noise.entry((reason, &places[0])).or_default().divergences += site.count;
            }
        }
        let mut ranks = Vec::new();
        for (rank, aligned) in (0..).zip(&alignment.ranks) {
            let polls = &aligned.messages.polls;
            let ignored_series = (points.all_series(rank))
                .filter(|(id, _)| forest[*id].blame == Blame::Ignored)
                .map(|(_, it)| (&aligned.messages.places[it.place], it.count));
            let mut left = aligned.messages.count;
            for (places, count) in ignored_series {
                let key = (Reason::Ignored, &places[0]);
                noise.entry(key).or_default().messages += count;
                left -= count;
            }
            let mut polls_differ = false;
            for (places, count) in polls {
                let is_ignored = filter.hides(places);
                polls_differ |= !is_ignored;
                let reason = if is_ignored {
                    Reason::Ignored
                } else {
                    Reason::Poll
                };
                noise.entry((reason, &places[0])).or_default().messages += count;
            }
            let role = ranking.role(rank);
            ranks.push(ranks::judge(aligned, role, left > 0, polls_differ, &sites));
        }
        let noise = noise.into_iter().map(|((reason, place), count)| Noise {
            reason,
            place: place.clone(),
            count,
        });
        let (gaps, notes) = gaps::find(alignment, &runs);
        let program = &alignment.program;
        let entry = |function| Place::of_node(program, program.entry(function));
        let mut findings = Findings {
            compared: alignment.compared,
            verdict: (ranks.iter().map(|rank| rank.verdict).max()).unwrap_or(Verdict::Incomplete),
            classes: ranks::classes(&ranks, &origins),
            sites: sites.into_values().collect(),
            changed: (program.changed().iter().map(|it| it.map(entry).into())).collect(),
            ignore: ignore.to_vec(),
            unused_patterns: filter.unused(),
            noise: noise.chain(ranking.timings()).collect(),
            runs,
            origins,
            origin_groups,
            stops,
            ranks,
            gaps,
            notes,
        };
        if !findings.differs() && findings.open_gaps().next().is_some() {
            findings.verdict = Verdict::Incomplete;
        }
        findings
    }

    /// One step towards an origin, along the links that the chains of `findings` are made of.
    pub fn cause(&self, findings: &Findings, start: &Start) -> Option<Link> {
        let points = &Points::new(&self.alignment, &Filter::new(&findings.ignore));
        let forest = &Forest::new(points, waits::explain(points).1);
        let id = match start {
            Start::Link(id) => forest.previous(points, *id)?,
            Start::Cursor(cursor) => {
                let latest = latest_point(points, forest, cursor)?;
                forest.previous(points, latest).unwrap_or(latest)
            }
        };
        Some(Links::new(points, forest, &self.cache).link(id))
    }
}

/// The latest point up to a cursor that carries blame. One at the cursor's own site comes first,
/// since it stands for the later differences there.
fn latest_point(points: &Points, forest: &Forest, cursor: &Cursor) -> Option<Id> {
    let calls = points.alignment.ranks[cursor.rank as usize].calls;
    let is_passed = |id: &Id| match points[*id].what {
        _ if forest[*id].blame.is_harmless() => false,
        What::Divergence(site) => match cursor.divergences {
            Some(count) => site.first.ordinal < count,
            None => (0..2).all(|run| site.first.calls[run] <= cursor.calls[run]),
        },
        What::Series(series) => (series.first.sides()).any(|(run, it)| it.call < cursor.calls[run]),
        What::Stop(run, _) => calls.is_some_and(|calls| calls[run] <= cursor.calls[run]),
    };
    let passed = points.of_rank(cursor.rank).filter(is_passed);
    passed.max_by_key(|id| {
        let point = &points[*id];
        let is_here = (point.place).is_some_and(|places| places[0].to_string() == cursor.place);
        let is_stop = matches!(point.what, What::Stop(..));
        (is_here, is_stop, point.moment.tick)
    })
}

fn runs(alignment: &Alignment) -> Vec<RunSummary> {
    let summary = |(name, run): (String, usize)| {
        let records = alignment.ranks.iter().map(|rank| RankRecord {
            blocks: rank.blocks.map(|blocks| blocks[run]),
            calls: rank.calls.map(|calls| calls[run]),
            ending: rank.endings[run].clone(),
        });
        RunSummary {
            name,
            path: alignment.runs[run].path.display().to_string(),
            ranks: records.collect(),
        }
    };
    (alignment.run_names().into_iter().zip(0..).map(summary)).collect()
}

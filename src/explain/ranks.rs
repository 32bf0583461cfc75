//! Each rank's verdict, the sites over all ranks, and the ranks that behave alike.

use std::cmp::Reverse;

use itertools::Itertools;
use provscope_trace::stream::Ending;

use super::blame::Forest;
use super::points::{Points, What};
use crate::align::{Caveat, Kind};
use crate::findings::loops::LoopNames;
use crate::findings::{
    Count, FirstDivergence, Groups, Origin, Place, RankFinding, RankSet, RankSite, Reason, Role,
    Site, Verdict,
};

pub(super) type Sites<'a> = Groups<(Kind, &'a [Place; 2]), Site>;

/// By their first occurrence on any rank, with polls last.
pub(super) fn sites<'a>(points: &Points<'a>, forest: &Forest) -> Sites<'a> {
    let mut sites = Groups::default();
    for id in points.ids() {
        let What::Divergence(tally) = points[id].what else {
            continue;
        };
        let excuse = forest[id].blame.excuse();
        let when = (tally.first.calls[0], tally.first.ordinal);
        let (first, site) = sites.entry((tally.kind, &tally.place)).or_insert_with(|| {
            let spot = tally
                .nodes
                .and_then(|it| points.alignment.program.spot(it[0]));
            let site = Site {
                kind: tally.kind,
                places: tally.place.to_vec(),
                column: spot.and_then(|it| Some(it.location()?.1.column)),
                count: 0,
                ranks: RankSet::default(),
                noise: excuse,
            };
            (when, site)
        });
        *first = when.min(*first);
        site.count += tally.count;
        site.ranks.insert(points[id].rank);
        site.noise = excuse.and(site.noise);
    }
    sites.sort_by_key(|_, (first, site)| (site.kind == Kind::Poll, *first));
    let line = |places: &'a [Place; 2]| (&places[0].path, places[0].line);
    let on_line = sites.keys().counts_by(|(_, places)| line(places));
    for ((_, places), (_, site)) in &mut sites {
        site.column
            .take_if(|column| *column == 0 || on_line[&line(places)] == 1);
    }
    (sites.into_iter().map(|(key, (_, site))| (key, site))).collect()
}

pub(super) struct Judge<'a> {
    pub points: &'a Points<'a>,
    pub forest: &'a Forest,
    pub sites: &'a Sites<'a>,
    pub loops: &'a LoopNames,
}

impl Judge<'_> {
    /// `others` has the excuse, if any, of each of its outputs and polls that differ.
    pub fn rank(&self, rank: u32, role: Role, others: &[Option<Reason>]) -> RankFinding {
        let Self {
            points,
            forest,
            sites,
            loops,
        } = self;
        let aligned = &points.alignment.ranks[rank as usize];
        let own =
            Vec::from_iter(
                aligned.sites.iter().map(|tally| RankSite {
                    site: (sites.get_index_of(&(tally.kind, &tally.place)))
                        .expect("every site is listed"),
                    count: tally.count,
                    first_ordinal: tally.first.ordinal,
                    spread: tally.spread,
                }),
            );
        let excuse = |id: usize| forest[id].blame.excuse();
        let first = points.divergences(rank).position(|id| excuse(id).is_none());
        let first = first.map(|at| FirstDivergence {
            site: own[at].site,
            ordinal: own[at].first_ordinal,
            loops: loops.around(
                &points.alignment.program,
                &points.alignment.runs[0],
                &aligned.sites[at].first.position,
            ),
        });
        let was_compared = aligned.blocks.is_some() || aligned.calls.is_some();
        let exits_differ = (aligned.caveats.iter()).any(|it| matches!(it, Caveat::ExitStatuses(_)));
        let mut excuses = points
            .of_rank(rank)
            .filter_map(excuse)
            .chain(others.iter().flatten().copied());
        let has_messages = points.all_series(rank).any(|(id, _)| excuse(id).is_none());
        let verdict = if first.is_some() {
            Verdict::Diverged
        } else if !was_compared
            || aligned
                .endings
                .iter()
                .any(|ending| *ending != Ending::Closed)
        {
            Verdict::Incomplete
        } else if has_messages {
            Verdict::MessagesDiffer
        } else if exits_differ || others.contains(&None) {
            Verdict::ValuesDiffer
        } else if excuses.any(|reason| reason != Reason::Ignored) {
            Verdict::Equivalent
        } else {
            Verdict::Identical
        };
        let calls = aligned.calls.filter(|_| has_messages).map_or(0, |it| it[0]);
        let has_part = |part: &u64| {
            let [from, to] = [*part, part + 1].map(|edge| edge * calls / u64::from(u64::BITS));
            calls > 0 && aligned.messages.differing.count(&(from..to.max(from + 1))) > 0
        };
        RankFinding {
            messages: (0..u64::BITS.into())
                .filter(has_part)
                .map(|part| 1 << part)
                .sum(),
            verdict,
            role,
            first,
            count: Count {
                divergences: aligned.divergences,
                messages: aligned.messages.count,
                outputs: aligned.notes.printed.iter().map(|it| it.count).sum(),
            },
            length: aligned.length(),
            sites: own,
        }
    }
}

/// Where only results are compared, a rank has no verdict of its own, since all have made them.
pub(super) fn share_verdict(ranks: &mut [RankFinding]) {
    let verdicts = ranks.iter().map(|it| it.verdict);
    if let Some(shared) = verdicts.filter(|it| *it != Verdict::Incomplete).max() {
        ranks
            .iter_mut()
            .for_each(|it| it.verdict = it.verdict.max(shared));
    }
}

pub(super) fn classes(ranks: &[RankFinding], origins: &[Origin]) -> Vec<RankSet> {
    let key = |rank: &RankFinding| {
        let (own, followed) = match rank.role {
            Role::Origin(at) => (Some((origins[at].cause, &origins[at].at.places)), None),
            Role::Follows(at) => (None, Some(origins[at].at.rank())),
            Role::None => (None, None),
        };
        let site = rank.first.as_ref().map(|first| first.site);
        (rank.verdict, site, own, followed)
    };
    let order = |class: &RankSet| {
        let RankFinding { verdict, role, .. } = ranks[class.first()? as usize];
        Some((verdict == Verdict::Identical, role, Reverse(verdict)))
    };
    let classes = RankSet::group((0..).zip(ranks.iter().map(key)));
    classes.into_values().sorted_by_key(order).collect()
}

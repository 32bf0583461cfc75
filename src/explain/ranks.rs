//! Each rank's verdict, the sites over all ranks, and the ranks that behave alike.

use std::cmp::Reverse;

use itertools::Itertools;
use provscope_trace::position;
use provscope_trace::stream::Ending;

use super::ignore::Filter;
use crate::align::{Alignment, Caveat, Kind, RankAlignment};
use crate::findings::{
    Count, FirstDivergence, Groups, Origin, Place, RankFinding, RankSet, RankSite, Reason, Role,
    Site, Verdict,
};

pub(super) type Sites<'a> = Groups<(Kind, &'a [Place; 2]), Site>;

/// Roughly in the order of the run, with polls last.
pub(super) fn sites<'a>(alignment: &'a Alignment, filter: &Filter<'a>) -> Sites<'a> {
    let mut sites = Groups::default();
    for (rank, aligned) in (0..).zip(&alignment.ranks) {
        for tally in &aligned.sites {
            let (_, site) = sites.entry((tally.kind, &tally.place)).or_insert_with(|| {
                let ignored = filter.hides(&tally.place).then_some(Reason::Ignored);
                let site = Site {
                    kind: tally.kind,
                    places: tally.place.to_vec(),
                    count: 0,
                    ranks: RankSet::default(),
                    noise: ignored.or((tally.kind == Kind::Poll).then_some(Reason::Poll)),
                };
                (tally.first.calls[0], site)
            });
            site.count += tally.count;
            site.ranks.insert(rank);
        }
    }
    sites.sort_by_key(|_, (calls, site)| (site.kind == Kind::Poll, *calls));
    (sites.into_iter().map(|(key, (_, site))| (key, site))).collect()
}

/// `messages_differ` and `polls_differ` leave out what is ignored.
pub(super) fn judge(
    rank: &RankAlignment,
    role: Role,
    messages_differ: bool,
    polls_differ: bool,
    sites: &Sites,
) -> RankFinding {
    let own = Vec::from_iter(rank.sites.iter().map(|tally| RankSite {
        site: (sites.get_index_of(&(tally.kind, &tally.place))).expect("every site is listed"),
        count: tally.count,
        first_ordinal: tally.first.ordinal,
        spread: tally.spread,
    }));
    let first = own.iter().position(|own| sites[own.site].noise.is_none());
    let first = first.map(|at| FirstDivergence {
        site: own[at].site,
        ordinal: own[at].first_ordinal,
        iterations: position::iterations(&rank.sites[at].first.position).collect(),
    });
    let was_compared = rank.blocks.is_some() || rank.calls.is_some();
    let polls = |own: &RankSite| sites[own.site].noise == Some(Reason::Poll);
    let exits_differ = (rank.caveats.iter()).any(|it| matches!(it, Caveat::ExitStatuses(_)));
    let verdict = if first.is_some() {
        Verdict::Diverged
    } else if !was_compared || rank.endings.iter().any(|ending| *ending != Ending::Closed) {
        Verdict::Incomplete
    } else if messages_differ {
        Verdict::MessagesDiffer
    } else if exits_differ {
        Verdict::ValuesDiffer
    } else if polls_differ || own.iter().any(polls) {
        Verdict::Equivalent
    } else {
        Verdict::Identical
    };
    RankFinding {
        verdict,
        role,
        first,
        count: Count {
            divergences: rank.divergences,
            messages: rank.messages.count,
        },
        length: rank.length(),
        sites: own,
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

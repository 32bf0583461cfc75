//! Ranks that behave alike.

use super::{RankFinding, Verdict};
use crate::align::origins::{Origin, Role};
use crate::align::{Alignment, RankAlignment};
use crate::findings::RankSet;

/// Ranks with one verdict, one site of first divergence and one cause. Any of them stands for all.
#[derive(Clone, Debug)]
pub struct Class {
    pub ranks: RankSet,
    /// The lowest of them.
    pub example: u32,
}

pub(super) fn of<'a>(
    alignment: &'a Alignment,
    ranks: &[RankFinding],
    origins: &[Origin],
) -> Vec<Class> {
    let key = |(finding, aligned): (&RankFinding, &'a RankAlignment)| {
        let first = finding.first.map(|first| &aligned.sites[first]);
        let (own, followed) = match finding.role {
            Role::Origin(at) => (Some((origins[at].cause, &origins[at].at.place)), None),
            Role::Follows(at) => (None, Some(origins[at].at.rank)),
            Role::None => (None, None),
        };
        let site = first.map(|site| (site.kind, &site.place));
        (finding.verdict, site, own, followed)
    };
    let groups = RankSet::by_remark((0..).zip(ranks.iter().zip(&alignment.ranks).map(key)));
    let class = |ranks: RankSet| {
        let example = ranks.first()?;
        Some(Class { ranks, example })
    };
    let mut classes: Vec<_> = groups.into_values().filter_map(class).collect();
    classes.sort_by_key(|class| {
        let finding = &ranks[class.example as usize];
        let is_same = finding.verdict == Verdict::Identical;
        (is_same, finding.role, std::cmp::Reverse(finding.verdict))
    });
    classes
}

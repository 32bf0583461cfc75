//! Ranks that behave alike.

use rustc_hash::FxHashMap;

use super::{RankFinding, RankSet, Verdict};
use crate::align::Alignment;
use crate::align::origins::{Origin, Role};

/// Ranks with one verdict, one site of first divergence and one cause. Any of them stands for all.
#[derive(Clone, Debug)]
pub struct Class {
    pub ranks: RankSet,
    /// The lowest of them.
    pub example: u32,
}

pub(super) fn of(alignment: &Alignment, ranks: &[RankFinding], origins: &[Origin]) -> Vec<Class> {
    let mut index = FxHashMap::default();
    let mut classes = Vec::new();
    for ((rank, finding), aligned) in (0..).zip(ranks).zip(&alignment.ranks) {
        let first = finding.first.map(|first| &aligned.sites[first]);
        let (own, followed) = match finding.role {
            Role::Origin(at) => (Some((origins[at].cause, &origins[at].at.place)), None),
            Role::Follows(at) => (None, Some(origins[at].at.rank)),
            Role::None => (None, None),
        };
        let site = first.map(|site| (site.kind, &site.place));
        let key = (finding.verdict, site, own, followed);
        let at = *index.entry(key).or_insert_with(|| {
            classes.push(Class {
                ranks: RankSet::default(),
                example: rank,
            });
            classes.len() - 1
        });
        classes[at].ranks.push(rank);
    }
    classes.sort_by_key(|class| {
        let finding = &ranks[class.example as usize];
        let is_same = finding.verdict == Verdict::Identical;
        (is_same, finding.role, std::cmp::Reverse(finding.verdict))
    });
    classes
}

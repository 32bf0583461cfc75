//! Adds up the ranks' shares of each watched array, and pairs them by name, step and occurrence.

use provscope_trace::values::{Summary, Values};
use provscope_trace::watch::{Share, mix};
use rustc_hash::FxHashMap;

use super::{Kind, Name, Pair, Spot};
use crate::align::notes::Notes;
use crate::findings::Groups;
use crate::parse::Run;

type Key = super::Key<String>;

/// One array of one run, over all ranks.
struct Whole {
    /// Its `ordered` depends on the rank of each share too.
    sum: Share,
    /// A hash of which elements each rank has.
    spread: u64,
    at: Spot,
}

pub(super) fn pairs(runs: &[Run; 2], alone: &mut [u64; 2]) -> Vec<Pair> {
    let mut wholes: [Groups<Key, Whole>; 2] = Default::default();
    let mut first_apart = FxHashMap::<Key, [Spot; 2]>::default();
    for rank in 0..runs[0].rank_count.max(runs[1].rank_count) {
        let shares = runs.each_ref().map(|run| shares(run, rank));
        for (key, (share, at)) in shares[1]
            .iter()
            .filter(|_| runs[0].rank_count == runs[1].rank_count)
        {
            if let Some((_, other)) = shares[0]
                .get(key)
                .filter(|it| it.0.ordered != share.ordered)
            {
                first_apart.entry(key.clone()).or_insert([*other, *at]);
            }
        }
        for (wholes, shares) in wholes.iter_mut().zip(shares) {
            for (key, (share, at)) in shares {
                let part = Whole::new(share, at);
                wholes
                    .entry(key)
                    .and_modify(|whole| whole.add(&part))
                    .or_insert(part);
            }
        }
    }
    super::count_alone(
        wholes.each_ref().map(|it| it.keys().cloned().collect()),
        alone,
    );
    let [first, second] = wholes;
    let pair = |(key, new): (Key, Whole)| {
        let old = first.get(&key)?;
        let at = first_apart.get(&key).copied().unwrap_or([old.at, new.at]);
        let (name, step, occurrence) = key;
        Some(Pair {
            name: Name::Array(name),
            step,
            occurrence,
            at,
            kind: old.against(&new),
        })
    };
    second.into_iter().filter_map(pair).collect()
}

/// Damage was reported when the rank was compared.
fn shares(run: &Run, rank: u32) -> Groups<Key, (Share, Spot)> {
    let notes = (rank < run.rank_count).then(|| Notes::of(&run.rank_without_blocks(rank)).ok()?);
    let mut counts = FxHashMap::<_, u64>::default();
    let watches = notes.flatten().into_iter().flat_map(|it| it.watches);
    let numbered = watches.map(|watch| {
        let count = counts.entry((watch.name.clone(), watch.step)).or_default();
        let at = Spot {
            rank,
            calls: watch.calls,
            caller: (None, watch.stack),
        };
        (
            (watch.name, watch.step, std::mem::replace(count, *count + 1)),
            (watch.share, at),
        )
    });
    numbered.collect()
}

impl Whole {
    fn new(mut sum: Share, at: Spot) -> Self {
        let on_rank = |hash| mix(hash ^ mix(at.rank.into()));
        sum.ordered = on_rank(sum.ordered);
        Self {
            spread: on_rank(sum.unordered),
            sum,
            at,
        }
    }

    fn add(&mut self, other: &Self) {
        let (own, theirs) = (self.sum.summary, other.sum.summary);
        self.spread = self.spread.wrapping_add(other.spread);
        self.sum = Share {
            count: self.sum.count.saturating_add(other.sum.count),
            ordered: self.sum.ordered.wrapping_add(other.sum.ordered),
            unordered: self.sum.unordered.wrapping_add(other.sum.unordered),
            squares: self.sum.squares + other.sum.squares,
            summary: Summary {
                sum: own.sum + theirs.sum,
                magnitude: own.magnitude + theirs.magnitude,
                minimum: own.minimum.min(theirs.minimum),
                maximum: own.maximum.max(theirs.maximum),
                not_finite: own.not_finite.saturating_add(theirs.not_finite),
                ..own
            },
            ..self.sum
        };
    }

    /// The order counts only if each rank has the same elements in both runs.
    fn against(&self, other: &Self) -> Kind {
        let (own, theirs) = (&self.sum, &other.sum);
        if own.count != theirs.count {
            Kind::Counts([own.count, theirs.count])
        } else if own.unordered != theirs.unordered {
            // The weighted sum depends on the layout, so the norm takes its place.
            let values = [own, theirs].map(|it| {
                Values::Summary(Summary {
                    moment: it.squares.sqrt(),
                    ..it.summary
                })
            });
            Kind::Numbers(
                values.into(),
                own.is_float.then(|| own.count.saturating_mul(8)),
            )
        } else if self.spread == other.spread && own.ordered != theirs.ordered {
            Kind::Order
        } else {
            Kind::Equal
        }
    }
}

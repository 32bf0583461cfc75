//! Compares what two runs worked out, and not how: their watched arrays and, where positions mean
//! nothing, the results of their collectives.

mod collectives;
mod layout;
mod watches;

use std::hash::Hash;

use provscope_trace::format::section;
use provscope_trace::stream::Ending;
use provscope_trace::values::Values;
use rustc_hash::FxHashSet;

use super::messages::values::{Lookup, distance, named};
use super::notes::Notes;
use super::tolerance::{Scatter, Size, Tolerance};
use crate::findings::place::Caller;
use crate::findings::{Groups, Place, Reason, Value};
use crate::parse::Run;

pub use layout::Layout;

const CHART_PARTS: usize = 64;

/// A name, a step, and how many of that name came before in the step.
type Key<N> = (N, Option<i64>, u64);

#[derive(Default)]
pub struct Results {
    /// How many were found in both runs.
    pub paired: u64,
    /// How many each run has beyond the other's, of those that both have.
    pub alone: [u64; 2],
    /// One for each array or place, and each excuse. The earliest is first.
    pub differences: Vec<Difference>,
}

pub struct Difference {
    pub first: Pair,
    /// In each run.
    pub places: [Place; 2],
    pub values: Vec<Value>,
    pub excuse: Option<Reason>,
    pub count: u64,
    /// Relative, for each time that it differs: how far through the run, and how much.
    sizes: Vec<(f64, f64)>,
}

/// One result in both runs.
#[derive(Clone)]
pub struct Pair {
    pub name: Name,
    pub step: Option<i64>,
    /// How many of this name came before in this step.
    pub occurrence: u64,
    pub at: [Spot; 2],
    pub kind: Kind,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Name {
    Array(String),
    /// An MPI function, and a hash of its stack.
    Collective(&'static str, u64),
}

/// Where a run has a result.
#[derive(Clone, Copy)]
pub struct Spot {
    pub rank: u32,
    /// How many MPI calls came before.
    pub calls: u64,
    pub caller: Caller,
}

#[derive(Clone)]
pub enum Kind {
    Equal,
    /// With the size in bytes, if a tolerance can apply.
    Numbers(Box<[Values; 2]>, Option<u64>),
    Counts([u64; 2]),
    /// The same elements on each rank, in another order.
    Order,
}

pub(super) struct Baselines<'a> {
    /// Each is the first run and a second good one.
    pub runs: Vec<&'a [Run; 2]>,
    pub has_other_clocks: bool,
}

impl Results {
    pub(super) fn of(
        runs: &[Run; 2],
        layout: Option<Layout>,
        tolerance: Option<Tolerance>,
        baselines: &Baselines,
    ) -> Self {
        let mut alone = [0; 2];
        let (pairs, noise) = (
            pairs(runs, layout, &mut alone),
            noise(&baselines.runs, layout),
        );
        let mut differences = Groups::<_, Difference>::default();
        for (index, pair) in pairs.iter().enumerate() {
            let Some((size, is_tolerated)) = pair.distance(tolerance) else {
                continue;
            };
            let varies = || {
                noise
                    .get(&pair.key())?
                    .excuse(size, baselines.has_other_clocks)
            };
            let excuse = is_tolerated.then_some(Reason::Tolerance).or_else(varies);
            let difference =
                differences
                    .entry((&pair.name, excuse))
                    .or_insert_with(|| Difference {
                        places: [0, 1].map(|side| pair.at[side].place(&runs[side])),
                        values: match &pair.kind {
                            Kind::Numbers(values, _) => pair.name.told(values),
                            _ => Vec::new(),
                        },
                        first: pair.clone(),
                        excuse,
                        count: 0,
                        sizes: Vec::new(),
                    });
            difference.count += 1;
            difference
                .sizes
                .push((index as f64 / pairs.len() as f64, size.relative));
        }
        Self {
            paired: pairs.len() as u64,
            alone,
            differences: differences.into_values().collect(),
        }
    }
}

/// How a rank's record ends. All that holds its results is read, since damage must not pass.
pub(super) fn ending(run: &Run, rank: u32) -> Ending {
    let opened = run.rank_without_blocks(rank);
    let calls = opened.calls.as_ref().and_then(|log| log.scan(|_| {}).err());
    let values = || Lookup::new(opened.records(section::VALUES)).damage();
    let damage = calls.or_else(values).or_else(|| Notes::of(&opened).err());
    damage.map_or(opened.ending(), Ending::Broken)
}

/// In the order of the second run. An array comes before the MPI call that follows it.
fn pairs(runs: &[Run; 2], layout: Option<Layout>, alone: &mut [u64; 2]) -> Vec<Pair> {
    let mut pairs = watches::pairs(runs, alone);
    pairs.extend(
        layout
            .into_iter()
            .flat_map(|layout| collectives::pairs(runs, layout, alone)),
    );
    pairs.sort_by_key(|pair| (pair.step.filter(|_| layout.is_some()), pair.at[1].calls));
    pairs
}

/// A restart lacks the steps before its first, and one layout may have calls of its own.
fn count_alone<N: Hash + Eq>(keys: [FxHashSet<Key<N>>; 2], alone: &mut [u64; 2]) {
    for (side, other) in [(0, &keys[1]), (1, &keys[0])] {
        let names = FxHashSet::from_iter(other.iter().map(|it| &it.0));
        let first_step = other.iter().filter_map(|it| it.1).min();
        let is_due = |it: &&Key<N>| names.contains(&it.0) && it.1 >= first_step;
        alone[side] += keys[side].difference(other).filter(is_due).count() as u64;
    }
}

/// How far each result differs in a baseline, which has the first run's layout.
fn noise(baselines: &[&[Run; 2]], layout: Option<Layout>) -> Groups<Key<Name>, Scatter> {
    let layout = layout.map(|_| Layout::Ranks);
    let pairs = (baselines.iter()).flat_map(|it| pairs(it, layout, &mut [0; 2]));
    let (mut sizes, mut largest) = (Groups::<_, Size>::default(), Groups::<_, f64>::default());
    for (pair, size) in pairs.filter_map(|it| it.distance(None).map(|(size, _)| (it, size))) {
        let own = sizes.entry(pair.key()).or_default();
        *own = own.max(size);
        let most = largest.entry(pair.name).or_default();
        *most = most.max(size.relative);
    }
    let scatter = |(key, own): (Key<Name>, Size)| {
        let scatter = Scatter {
            own,
            largest: largest[&key.0],
            is_integer: false,
        };
        (key, scatter)
    };
    sizes.into_iter().map(scatter).collect()
}

impl Pair {
    fn key(&self) -> Key<Name> {
        (self.name.clone(), self.step, self.occurrence)
    }

    /// The difference, and whether it is within the tolerance. `None` if there is none.
    fn distance(&self, tolerance: Option<Tolerance>) -> Option<(Size, bool)> {
        let measured = match &self.kind {
            Kind::Equal => return None,
            Kind::Numbers(values, bytes) => distance(
                values,
                bytes.unwrap_or(0),
                tolerance.filter(|_| bytes.is_some()),
            ),
            Kind::Counts(_) | Kind::Order => None,
        };
        Some(measured.map_or((Size::UNKNOWN, false), |it| {
            (it.size.unwrap_or(Size::UNKNOWN), it.is_tolerated)
        }))
    }
}

impl Name {
    /// The largest difference is first, since the others may be within the tolerance.
    fn told(&self, values: &[Values; 2]) -> Vec<Value> {
        let mut told = named(values);
        told.sort_by(|a, b| {
            b.relative
                .unwrap_or(1.0)
                .total_cmp(&a.relative.unwrap_or(1.0))
        });
        let of_array = told.iter_mut().filter(|_| matches!(self, Self::Array(_)));
        of_array
            .filter(|it| it.name == "weighted sum")
            .for_each(|it| it.name = "norm".to_owned());
        told
    }
}

impl Spot {
    fn place(&self, run: &Run) -> Place {
        let log = run.rank_without_blocks(self.rank).calls;
        log.map(|log| Place::of_caller(run, &log, self.caller))
            .unwrap_or_default()
    }
}

impl Difference {
    /// The first relative difference, the largest, and the largest in each part of the run.
    pub fn growth(&self) -> (f64, f64, Vec<f32>) {
        let mut chart = vec![0_f32; CHART_PARTS];
        for &(when, size) in &self.sizes {
            let part = &mut chart[(when * CHART_PARTS as f64) as usize];
            *part = part.max(size as f32);
        }
        let largest = self.sizes.iter().map(|it| it.1).fold(0.0, f64::max);
        (self.sizes[0].1, largest, chart)
    }
}

//! Divergences counted by site. A run can diverge in every iteration, so only each site's first
//! is kept.

use itertools::Itertools;
use provscope_trace::merge::{Divergence, Kind, RESOLUTION, Repeats};
use provscope_trace::position::{Level, Node};
use provscope_trace::program::Program;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::findings::{Place, Spread};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SiteTally {
    pub kind: Kind,
    /// In each run's own source.
    pub place: [Place; 2],
    /// `None` where only calls were compared.
    pub nodes: Option<[Node; 2]>,
    pub count: u64,
    pub first: Occurrence,
    pub spread: Spread,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Occurrence {
    /// Its number among the rank's divergences.
    pub ordinal: u64,
    /// Each run's count of MPI calls before it.
    pub calls: [u64; 2],
    /// Of the last aligned event, in the first run. Empty where only calls were compared.
    pub position: Vec<Level>,
    /// Where only calls were compared: the run and the index of the call that it is placed at.
    pub call: Option<(usize, u64)>,
}

impl SiteTally {
    /// With nothing counted yet, and no place.
    pub(super) fn new(kind: Kind, first: Occurrence) -> Self {
        Self {
            kind,
            place: Default::default(),
            nodes: None,
            count: 0,
            first,
            spread: Spread::default(),
        }
    }
}

/// Each site's divergences, before it is known whether they are polling noise.
#[derive(Default)]
pub(super) struct Counts(FxHashMap<(Kind, [Node; 2]), SiteTally>);

impl Counts {
    pub fn add(&mut self, divergence: &Divergence, ordinal: u64, position: &[Level]) {
        let first = || Occurrence {
            ordinal,
            calls: divergence.calls,
            position: position.to_vec(),
            call: None,
        };
        let site = self.0.entry((divergence.kind, divergence.site));
        let site = site.or_insert_with(|| SiteTally::new(divergence.kind, first()));
        site.count += 1;
        site.spread.add(divergence.blocks[0] + divergence.blocks[1]);
    }

    /// Counts more divergences at sites that are known.
    #[inline]
    pub fn repeat(&mut self, repeats: &Repeats) {
        let (iterations, length) = (repeats.iterations, repeats.length);
        for repeated in &repeats.divergences {
            if let Some(site) = self.0.get_mut(&(repeated.kind, repeated.site)) {
                site.count += repeated.count * iterations;
                // A step of this many iterations is no wider than a bin, so it misses none.
                let some = (0..iterations).step_by((iterations / RESOLUTION).max(1) as usize);
                for nth in some.chain([iterations - 1]) {
                    (repeated.places.iter()).for_each(|at| site.spread.add(at + nth * length));
                }
            }
        }
    }

    pub fn remove(&mut self, kind: Kind) {
        self.0.retain(|key, _| key.0 != kind);
    }

    /// Takes over another's divergences, as the kind `as_kind` if one is given.
    pub fn absorb(&mut self, other: Counts, as_kind: Option<Kind>) {
        for ((kind, nodes), added) in other.0 {
            let key = (as_kind.unwrap_or(kind), nodes);
            let Some(site) = self.0.get_mut(&key) else {
                self.0.insert(key, added);
                continue;
            };
            site.count += added.count;
            added.spread.marks().for_each(|mark| site.spread.add(mark));
            if added.first.ordinal < site.first.ordinal {
                site.first = added.first;
            }
        }
    }

    pub fn into_tallies(self, program: &Program) -> Vec<SiteTally> {
        let tallies = self.0.into_iter().map(|((kind, nodes), site)| SiteTally {
            kind,
            place: nodes.map(|node| Place::of_node(program, node)),
            nodes: Some(nodes),
            ..site
        });
        (tallies.sorted_by_key(|it| (it.first.ordinal, it.kind != Kind::Poll, it.nodes))).collect()
    }
}

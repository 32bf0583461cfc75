//! Puts the origins in order: the earliest leads.
//!
//! Up to its first difference, a rank does the same in both runs. So the first run's messages order
//! those differences. Possible timings come last, and so do the ends of killed ranks, which have no
//! place in that order.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::blame::{Blame, Forest};
use super::lamport;
use super::points::{Id, Points, What};
use crate::findings::{Cause, Groups, RankSet, Role};

/// An origin and all that follows from it.
pub(super) struct Tree {
    pub root: Id,
    pub cause: Cause,
    pub reaches: RankSet,
    /// Its most important consequence.
    pub symptom: Id,
    pub is_timing: bool,
}

pub(super) struct Order<'a> {
    points: &'a Points<'a>,
    forest: &'a Forest,
    /// One for each rank, site and cause.
    pub trees: Vec<Tree>,
    by_root: FxHashMap<Id, usize>,
}

impl<'a> Order<'a> {
    pub fn new(points: &'a Points, forest: &'a Forest) -> Self {
        let mut trees = trees(points, forest);
        let coarse = |tree: &Tree| {
            let root = &points[tree.root];
            (
                tree.is_timing,
                matches!(root.what, What::Stop(..)),
                root.moment.phase,
            )
        };
        trees.sort_by_key(|tree| {
            (
                coarse(tree),
                points[tree.root].rank,
                points[tree.root].moment.tick,
            )
        });
        let tied = trees.chunk_by_mut(|a, b| coarse(a) == coarse(b)).next();
        // Reading every log again is worth it only if it can change the place that leads.
        if let Some(tied) =
            tied.filter(|it| !it.iter().map(|tree| points[tree.root].place).all_equal())
        {
            let roots = tied.iter().map(|tree| &points[tree.root]);
            let moments = roots
                .map(|root| (root.rank, root.calls_before()))
                .collect_vec();
            let times = lamport::times(
                &points.alignment.runs[0],
                points[tied[0].root].moment.phase,
                &moments,
            );
            let times = FxHashMap::from_iter(tied.iter().map(|tree| tree.root).zip(times));
            tied.sort_by_key(|tree| times[&tree.root]);
        }
        let (mut distinct, mut by_root) = (Groups::default(), FxHashMap::default());
        for tree in trees {
            let root = &points[tree.root];
            let entry = distinct.entry((root.rank, root.place, tree.cause));
            by_root.insert(tree.root, entry.index());
            entry.or_insert(tree);
        }
        Self {
            points,
            forest,
            trees: distinct.into_values().collect(),
            by_root,
        }
    }

    /// By the origin of the rank's first divergence, or else the earliest that reaches it.
    pub fn role(&self, rank: u32) -> Role {
        let origin = |id: Id| self.by_root.get(&self.forest[id].root).copied();
        let first =
            (self.points.divergences(rank)).find(|id| self.forest[*id].blame.excuse().is_none());
        let earliest = || self.points.of_rank(rank).filter_map(origin).min();
        match first.map_or_else(earliest, origin) {
            Some(at) if self.points[self.trees[at].root].rank == rank => Role::Origin(at),
            Some(at) => Role::Follows(at),
            None => Role::None,
        }
    }
}

fn trees(points: &Points, forest: &Forest) -> Vec<Tree> {
    let mut trees = FxHashMap::<Id, Tree>::default();
    for id in points.ids() {
        let (root, point) = (forest[id].root, &points[id]);
        let Blame::Origin(cause) = forest[root].blame else {
            continue;
        };
        let tree = trees.entry(root).or_insert_with(|| Tree {
            root,
            cause,
            reaches: RankSet::default(),
            symptom: root,
            is_timing: forest[root].is_timing,
        });
        tree.reaches.insert(point.rank);
        let importance = |id: Id| {
            let is_elsewhere = points[id].rank != points[root].rank;
            let diverges = points[id].series().is_none();
            (diverges, points.weight(id), is_elsewhere)
        };
        if importance(id) > importance(tree.symptom) {
            tree.symptom = id;
        }
    }
    trees.into_values().collect()
}

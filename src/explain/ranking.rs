//! Orders the origins by how much follows from them.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::blame::{Blame, Forest, Timing};
use super::points::{Id, Point, Points, What};
use crate::align::Alignment;
use crate::align::messages::{How, Series};
use crate::findings::{Cause, Count, Groups, Noise, RankSet, Reason, Role};
use crate::parse::Run;

/// An origin and all that follows from it.
pub(super) struct Tree {
    pub root: Id,
    pub cause: Cause,
    pub reaches: RankSet,
    /// Its most important consequence.
    pub symptom: Id,
    /// The ranks on which it leads to a divergence or a stop.
    diverging: RankSet,
    /// How many operations only one run has because of it.
    weight: u64,
    is_only_timing: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Severity {
    /// A rank died, with nothing from other ranks to explain it.
    Crash,
    Diverges,
    Stops,
    DataOnly,
    Timing,
}

pub(super) struct Ranking<'a> {
    points: &'a Points<'a>,
    forest: &'a Forest,
    /// The likeliest first, and one for each rank, site and cause.
    pub trees: Vec<Tree>,
    by_root: FxHashMap<Id, usize>,
    /// Mere timings, which are no origins if anything else differs.
    timings: Vec<Tree>,
}

impl<'a> Ranking<'a> {
    pub fn new(points: &'a Points, forest: &'a Forest) -> Self {
        let mut trees = trees(points, forest);
        let real = trees.iter().filter(|tree| !tree.is_only_timing);
        let passed_over = real.filter_map(|tree| {
            let earlier = forest[forest[tree.root].passed_over?].root;
            (points[earlier].place != points[tree.root].place).then_some(earlier)
        });
        let passed_over: FxHashSet<Id> = passed_over.collect();
        trees.sort_by_cached_key(|tree| {
            let root = &points[tree.root];
            let reach = (tree.diverging.len(), tree.weight);
            let doubts = (
                forest[tree.root].timing == Timing::AfterClock,
                passed_over.contains(&tree.root),
            );
            let breadth = Reverse(tree.reaches.len());
            (
                severity(points, forest, tree),
                is_guess(points, root),
                Reverse(reach),
                doubts,
                breadth,
                root.rank,
                root.moment.tick,
            )
        });
        let matters = |tree: &&Tree| !tree.is_only_timing || passed_over.contains(&tree.root);
        let mattering = trees.iter().filter(matters);
        let places: FxHashSet<_> = mattering.map(|tree| points[tree.root].place).collect();
        let (trees, timings): (Vec<_>, _) = (trees.into_iter())
            .partition(|tree| places.is_empty() || places.contains(&points[tree.root].place));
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
            timings,
        }
    }

    /// The origin of the earlier difference on an origin's rank, if that is another.
    pub fn passed_over(&self, tree: &Tree) -> Option<usize> {
        let earlier = self.forest[self.forest[tree.root].passed_over?].root;
        (self.by_root.get(&earlier).copied()).filter(|at| self.trees[*at].root != tree.root)
    }

    /// By the origin of the rank's first divergence, or else the likeliest that reaches it.
    pub fn role(&self, rank: u32) -> Role {
        let origin = |id: Id| self.by_root.get(&self.forest[id].root).copied();
        let first =
            (self.points.divergences(rank)).find(|id| !self.forest[*id].blame.is_harmless());
        let likeliest = || self.points.of_rank(rank).filter_map(origin).min();
        match first.map_or_else(likeliest, origin) {
            Some(at) if self.points[self.trees[at].root].rank == rank => Role::Origin(at),
            Some(at) => Role::Follows(at),
            None => Role::None,
        }
    }

    pub fn timings(&self) -> impl Iterator<Item = Noise> {
        self.timings.iter().filter_map(|tree| {
            let root = &self.points[tree.root];
            let series = root.series()?;
            let (side, message) = series.first.leader();
            Some(Noise {
                reason: Reason::Timing(message.function.to_string()),
                place: root.place?[side].clone(),
                count: Count {
                    divergences: 0,
                    messages: series.count,
                },
            })
        })
    }
}

fn severity(points: &Points, forest: &Forest, tree: &Tree) -> Severity {
    let root = &points[tree.root];
    let came_from_elsewhere = |(id, series): (Id, &Series)| {
        series.first.how.is_incoming()
            && points[forest[id].root].rank != root.rank
            && forest[id].timing == Timing::No
    };
    let is_explained = || points.all_series(root.rank).any(came_from_elsewhere);
    match root.what {
        What::Stop(_, state) if state.waits.is_empty() && !is_explained() => Severity::Crash,
        What::Stop(..) => Severity::Stops,
        _ if !tree.diverging.is_empty() => Severity::Diverges,
        _ if tree.is_only_timing => Severity::Timing,
        _ => Severity::DataOnly,
    }
}

/// Without payloads nothing can show a poll to have been harmless, so it takes undue blame.
fn is_guess(points: &Points, root: &Point) -> bool {
    points.alignment.ranks[root.rank as usize].messages.unhashed
        && root.series().is_some_and(|it| it.first.how == How::Polled)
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
            cause: match cause {
                Cause::Input
                    if forest[root].timing != Timing::AfterClock
                        && follows_schedule(points.alignment, &points[root]) =>
                {
                    Cause::ThreadSchedule
                }
                cause => cause,
            },
            reaches: RankSet::default(),
            symptom: root,
            diverging: RankSet::default(),
            weight: 0,
            is_only_timing: true,
        });
        tree.reaches.insert(point.rank);
        if point.series().is_none() {
            tree.diverging.insert(point.rank);
        }
        tree.weight += points.weight(id);
        tree.is_only_timing &= forest[id].timing != Timing::No;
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

/// Whether OpenMP's schedule is a likelier cause of a point than the input. It is not if the commands
/// differ, nor in a replay, whose schedule differs only as an effect.
fn follows_schedule(alignment: &Alignment, point: &Point) -> bool {
    let [Some(first), Some(second)] = alignment.runs.each_ref().map(Run::manifest) else {
        return false;
    };
    let calls = match point.what {
        What::Divergence(site) => site.first.calls[0],
        What::Series(series) => series.first.leader().1.call,
        What::Stop(..) => return false,
    };
    let rescheduled = alignment.ranks[point.rank as usize].rescheduled;
    rescheduled.is_some_and(|since| since <= calls)
        && first.command == second.command
        && alignment.program.is_one_build()
        && !alignment.has_replay()
}

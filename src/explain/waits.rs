//! Which rank is to blame in a run that ended badly.
//!
//! When one rank dies the launcher kills the rest, mostly while they wait for it. So each rank is
//! blamed on one that it waits for, and the origins are ranks that wait for none, or close a cycle.

use rustc_hash::{FxHashMap, FxHashSet};

use super::blame::Blame;
use super::points::{Id, Points};
use crate::align::Kind;
use crate::findings::{Cause, Stop, StoppedRank};

pub(super) fn explain(points: &Points) -> (Vec<Stop>, FxHashMap<Id, Blame>) {
    let (mut stops, mut blames) = (Vec::new(), FxHashMap::default());
    for (run, checked) in points.checked.iter().enumerate() {
        let Some(checked) = checked else { continue };
        let with_point = |it: &'_ StoppedRank| Some(points.stop(it.rank, run)?.0);
        let stopped = Vec::from_iter(
            checked
                .stopped
                .iter()
                .filter_map(|it| Some((with_point(it)?, it))),
        );
        let counts = |stop: &&Stop| {
            stop.ranks
                .iter()
                .any(|rank| points.stop(rank, run).is_some())
        };
        stops.extend(checked.stops.iter().filter(counts).map(|stop| Stop {
            run,
            ..stop.clone()
        }));
        blames.extend(blame(points, &stopped));
        for (stop, one) in &stopped {
            let ends = points.divergences(one.rank);
            let ends = ends
                .filter(|id| points[*id].kind() == Some(Kind::End) && points[*id].excuse.is_none());
            blames.extend(ends.map(|id| (id, Blame::Follows(*stop))));
        }
    }
    (stops, blames)
}

fn blame(points: &Points, stopped: &[(Id, &StoppedRank)]) -> Vec<(Id, Blame)> {
    let next = |(_, one): &(Id, &StoppedRank)| {
        stopped
            .binary_search_by_key(&one.suspect?, |it| it.1.rank)
            .ok()
    };
    let mut next: Vec<_> = stopped.iter().map(next).collect();
    let awaited: FxHashSet<usize> = next.iter().flatten().copied().collect();
    let suspicion = |at: &usize| {
        let (_, one) = stopped[*at];
        let mut kinds = points
            .divergences(one.rank)
            .filter_map(|id| points[id].kind());
        let has_diverged = kinds.any(|kind| !matches!(kind, Kind::End | Kind::Poll));
        (
            one.own_end.is_some(),
            !one.in_call,
            has_diverged,
            !one.is_with_others,
            awaited.contains(at),
        )
    };
    for cycle in cycles(&next) {
        if let Some(at) = cycle.into_iter().rev().max_by_key(suspicion) {
            next[at] = None;
        }
    }
    // The launcher also kills ranks that wait for nobody.
    let roots = (0..stopped.len()).filter(|at| next[*at].is_none());
    let Some(worst) = roots.rev().max_by_key(suspicion) else {
        return Vec::new();
    };
    let worst_suspicion = suspicion(&worst);
    let blame = |at: usize| match next[at] {
        None if suspicion(&at) == worst_suspicion => Blame::Origin(Cause::Stopped),
        next => Blame::Follows(stopped[next.unwrap_or(worst)].0),
    };
    stopped
        .iter()
        .map(|it| it.0)
        .zip((0..).map(blame))
        .collect()
}

/// The cycles of a graph in which each node has at most one successor.
fn cycles(next: &[Option<usize>]) -> Vec<Vec<usize>> {
    let mut seen = vec![false; next.len()];
    let mut cycles = Vec::new();
    for start in 0..next.len() {
        let (mut path, mut here) = (Vec::new(), Some(start));
        while let Some(node) = here.filter(|node| !seen[*node]) {
            seen[node] = true;
            path.push(node);
            here = next[node];
        }
        if let Some(again) = path.iter().position(|node| Some(*node) == here) {
            cycles.push(path.split_off(again));
        }
    }
    cycles
}

//! Who waits for whom in a run that ended badly.
//!
//! When one rank dies the launcher kills the rest, mostly while they wait for it. So each rank is
//! blamed on one that it waits for, and the origins are ranks that wait for none, or close a cycle.

use std::rc::Rc;

use itertools::Itertools;
use provscope_trace::calls::Function;
use rustc_hash::{FxHashMap, FxHashSet};

use super::blame::Blame;
use super::points::{Id, Points};
use crate::align::Kind;
use crate::align::messages::{LastState, Wait};
use crate::findings::{Cause, Groups, RankSet, Stop};

struct Stopped<'a> {
    id: Id,
    rank: u32,
    state: &'a LastState,
    /// This includes the rank itself if it waits for anyone in its own group.
    awaited: Rc<Awaited>,
}

struct Awaited {
    ranks: RankSet,
    /// Two of them that stopped too, the likelier first.
    suspects: Vec<u32>,
}

pub(super) fn explain(points: &Points) -> (Vec<Stop>, FxHashMap<Id, Blame>) {
    let (mut stops, mut blames) = (Vec::new(), FxHashMap::default());
    for side in 0..2 {
        let stopped = stopped(points, side);
        stops.extend(group(side, &stopped));
        blames.extend(blame(points, &stopped));
        for one in &stopped {
            let ends = points.divergences(one.rank);
            let ends = ends
                .filter(|id| points[*id].kind() == Some(Kind::End) && points[*id].excuse.is_none());
            blames.extend(ends.map(|id| (id, Blame::Follows(one.id))));
        }
    }
    (stops, blames)
}

fn stopped<'a>(points: &Points<'a>, side: usize) -> Vec<Stopped<'a>> {
    let mut known = FxHashMap::<&[Wait], Rc<Awaited>>::default();
    let ranks = 0..points.alignment.ranks.len() as u32;
    let one = |rank| {
        let (id, state) = points.stop(rank, side)?;
        let awaited = known.entry(&state.waits);
        let awaited = awaited.or_insert_with(|| awaited_by(points, side, &state.waits).into());
        Some(Stopped {
            id,
            rank,
            state,
            awaited: awaited.clone(),
        })
    };
    ranks.filter_map(one).collect()
}

fn is_finalizing(state: &LastState) -> bool {
    (state.last_call.as_ref()).is_some_and(|(call, _)| call.function == Function::Finalize)
}

fn awaited_by(points: &Points, side: usize, waits: &[Wait]) -> Awaited {
    let state = |rank: u32| points.stop(rank, side).map(|(_, state)| state);
    let is_busy = |rank: &u32| state(*rank).is_some_and(|state| !is_finalizing(state));
    let world = 0..points.alignment.ranks.len() as u32;
    let mut ranks = Vec::new();
    for wait in waits {
        match wait {
            Wait::Rank(rank) => ranks.push(*rank),
            Wait::AnyOf(group) => ranks.extend(group.iter()),
            Wait::Finalize => ranks.extend(world.clone().filter(is_busy)),
            Wait::Collective(comm, sequence, group) => {
                let has_entered =
                    |state: &LastState| state.collectives.has_entered(*comm, *sequence);
                let is_missing = |rank: &u32| state(*rank).is_some_and(|state| !has_entered(state));
                ranks.extend(group.iter().filter(is_missing));
            }
        }
    }
    let ranks = RankSet::from_iter(ranks.into_iter().filter(|rank| world.contains(rank)));
    let innocence = |rank: &u32| state(*rank).map(|state| (!state.ended_itself, state.in_call));
    let suspects = ranks.iter().filter(is_busy).sorted_by_key(innocence);
    let suspects = suspects.take(2).collect();
    Awaited { ranks, suspects }
}

fn group(side: usize, stopped: &[Stopped]) -> Vec<Stop> {
    let mut stops = Groups::default();
    for one in stopped {
        let last_call = one.state.last_call.as_ref();
        let last_call = last_call.map(|(call, place)| (call.function.to_string(), place.clone()));
        let key = (last_call.clone(), one.state.in_call, &one.state.waits);
        let stop = stops.entry(key).or_insert_with(|| Stop {
            run: side,
            ranks: RankSet::default(),
            last_call,
            waiting: one.state.in_call,
            waits_for: one.awaited.ranks.clone(),
        });
        stop.ranks.insert(one.rank);
    }
    let mut stops: Vec<_> = stops.into_values().collect();
    for stop in stops.iter_mut().filter(|stop| stop.ranks.len() == 1) {
        let others = stop.waits_for.iter().filter(|it| !stop.ranks.contains(*it));
        stop.waits_for = others.collect();
    }
    stops.sort_by_key(|stop| !stop.waits_for.is_empty());
    stops
}

fn blame(points: &Points, stopped: &[Stopped]) -> Vec<(Id, Blame)> {
    let next = |one: &Stopped| {
        let rank = one.awaited.suspects.iter().find(|it| **it != one.rank)?;
        stopped.binary_search_by_key(rank, |other| other.rank).ok()
    };
    let mut next: Vec<_> = stopped.iter().map(next).collect();
    let awaited: FxHashSet<usize> = next.iter().flatten().copied().collect();
    let suspicion = |at: &usize| {
        let Stopped { rank, state, .. } = stopped[*at];
        let mut kinds = points.divergences(rank).filter_map(|id| points[id].kind());
        let has_diverged = kinds.any(|kind| !matches!(kind, Kind::End | Kind::Poll));
        let is_with_others = |wait: &Wait| matches!(wait, Wait::Collective(..) | Wait::Finalize);
        let is_alone = !state.waits.iter().any(is_with_others);
        (
            state.ended_itself,
            !state.in_call,
            has_diverged,
            is_alone,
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
        next => Blame::Follows(stopped[next.unwrap_or(worst)].id),
    };
    let ids = stopped.iter().map(|one| one.id);
    ids.zip((0..).map(blame)).collect()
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

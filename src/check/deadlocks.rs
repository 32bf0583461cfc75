//! Ranks that wait for each other, and ranks that stay outside MPI.
//!
//! A group of ranks is deadlocked if all are stuck, and none waits for a rank outside the group.
//! That is too strict for a rank that needs several others, but never calls a live job dead.

use std::cmp::Reverse;

use itertools::Itertools;
use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use provscope_trace::calls::Operation;

use super::fate::Fate;
use super::locate::{self, Locator, own};
use super::survey::Job;
use super::waits::Waits;
use super::{Found, departure, messages, stacks};
use crate::findings::words::check::duration;
use crate::findings::{Event, Fault, FaultKind, RankSet, place};

/// A job may be killed just as its ranks wait for a buffered send, or for a root that waits for none.
const SHORTEST_WAIT: u64 = 500_000_000;
/// A rank that computes, with or without polls, is stuck only after so long, and so many times the
/// job's longest pause.
const SHORTEST_PAUSE: (u64, u64) = (1_000_000_000, 10);
/// A rank that polls more often than this does little else.
const TIME_FOR_WORK: u64 = 50_000;
const MAX_STEPS_TOLD: usize = 4;
const MAX_TOLD: usize = 8;

pub(super) fn find(job: &Job, waits: &Waits, locator: &Locator, found: &mut Found) {
    // The sets are nodes too, so that a collective of n ranks has 2n edges and not n squared.
    let (count, mut graph) = (job.run.rank_count as usize, DiGraph::<(), ()>::new());
    (0..count + waits.sets.len()).for_each(|_| _ = graph.add_node(()));
    let node = |rank: u32| NodeIndex::new(rank as usize);
    for rank in 0..count as u32 {
        graph.extend_with_edges(
            waits
                .set_of(rank)
                .map(|set| (node(rank), NodeIndex::new(count + set))),
        );
    }
    for (set, ranks) in waits.sets.iter().enumerate() {
        graph.extend_with_edges(
            ranks
                .iter()
                .map(|rank| (NodeIndex::new(count + set), node(rank))),
        );
    }
    // Components come after all that they lead to.
    let (mut is_dead, mut roots) = (vec![false; graph.node_count()], Vec::new());
    for nodes in kosaraju_scc(&graph) {
        let ranks = RankSet::from_iter(
            nodes
                .iter()
                .filter(|it| it.index() < count)
                .map(|it| it.index() as u32),
        );
        let is_gone = |rank| matches!(job.rank(rank).fate, Fate::Finished(_));
        nodes.iter().for_each(|it| is_dead[it.index()] = true);
        let next = nodes
            .iter()
            .flat_map(|it| graph.neighbors(*it))
            .collect_vec();
        let all_dead = ranks.iter().all(|it| is_gone(it) || is_stuck(job, it))
            && next.iter().all(|it| is_dead[it.index()])
            && (!next.is_empty() || ranks.iter().any(is_gone));
        nodes.iter().for_each(|it| is_dead[it.index()] = all_dead);
        let awaited = || {
            ranks
                .iter()
                .filter_map(|it| waits.set_of(it))
                .unique()
                .flat_map(|set| waits.sets[set].iter())
        };
        if all_dead
            && !next.is_empty()
            && !ranks.is_empty()
            && awaited().all(|it| ranks.contains(it) || is_gone(it))
        {
            roots.push(ranks);
        }
    }
    // Ranks that disagree on a collective also wait for each other in it, which is no news.
    if found
        .faults
        .iter()
        .any(|it| it.kind == FaultKind::CollectiveMismatch)
    {
        roots.retain(|ranks| !ranks.iter().any(|rank| waits.is_with_others(rank)));
    }
    roots.sort_by_key(RankSet::first);
    for ranks in roots.iter().take(MAX_TOLD) {
        let polls = |rank: &u32| job.rank(*rank).waiting().is_some_and(|it| it.call.finished);
        let pollers = RankSet::from_iter(ranks.iter().filter(polls));
        let doubt = pollers
            .first()
            .and_then(|rank| job.pause(rank))
            .map(|pause| {
                format!(
                    "{} only polled, for {}, and may be at work between polls",
                    pollers.named(),
                    duration(pause)
                )
            });
        let fault = deadlock(job, waits, locator, &graph, ranks).map(|it| it.with(doubt));
        // Programs also poll for a message that is rarely sent, such as one to stop.
        let has_time = |rank| {
            job.pause(rank)
                .is_some_and(|it| it / job.rank(rank).polls().max(1) > TIME_FOR_WORK)
        };
        match pollers == *ranks && pollers.iter().any(has_time) {
            true => found.hints.extend(fault),
            false => found.faults.extend(fault),
        }
    }
    if !found.faults.iter().any(|it| it.kind.is_failure()) {
        let Some(spin) = job.each().find_map(|(rank, _)| spin(job, waits, rank)) else {
            return;
        };
        // A step that the rank has never finished has no known length, so it may just be long.
        let has_done_it = |rank| {
            let last = job.rank(rank).last.as_ref();
            last.and_then(|it| locator.visits(rank, it.index)) > Some(1)
        };
        let holds_up_others = spin.beside.is_some();
        match !job.is_live || holds_up_others || spin.ranks.first().is_some_and(has_done_it) {
            true => found.faults.push(spin),
            false => found.hints.push(spin),
        }
    }
}

fn has_paused_long(job: &Job, rank: u32) -> bool {
    let (shortest, times) = SHORTEST_PAUSE;
    job.pause(rank)
        .is_some_and(|it| it >= shortest && it / times > job.longest_pause)
}

fn is_stuck(job: &Job, rank: u32) -> bool {
    let survey = job.rank(rank);
    survey.is_whole
        && !survey.fate.is_own()
        && survey
            .waiting()
            .is_some_and(|last| match last.call.finished || survey.has_threads {
                true => has_paused_long(job, rank),
                false => job.pause(rank).is_some_and(|it| it >= SHORTEST_WAIT),
            })
}

fn deadlock(
    job: &Job,
    waits: &Waits,
    locator: &Locator,
    graph: &DiGraph<(), ()>,
    ranks: &RankSet,
) -> Option<Fault> {
    let groups = RankSet::group(
        ranks
            .iter()
            .filter_map(|rank| Some((rank, &job.rank(rank).waiting()?.stack))),
    );
    let fewest = groups
        .values()
        .min_set_by_key(|it| it.len())
        .into_iter()
        .filter_map(RankSet::first);
    // A rank in a collective or in `MPI_Finalize` has mostly gone on without sending.
    let rarity = |rank: &u32| {
        job.rank(*rank).waiting().map(|it| {
            (
                locator.visits(*rank, it.index),
                Reverse(it.call.time.map(|_| *rank)),
            )
        })
    };
    let odd = fewest.take(MAX_TOLD).min_by_key(rarity)?;
    let start = NodeIndex::new(odd as usize);
    let next = &waits.sets[waits.set_of(odd)?];
    let other = next.iter().find(|it| *it != odd && ranks.contains(*it));
    let back = other.and_then(|other| {
        astar(
            graph,
            NodeIndex::new(other as usize),
            |it| it == start,
            |_| 1,
            |_| 0,
        )
    });
    let back = back
        .into_iter()
        .flat_map(|(_, path)| path)
        .map(|it| it.index() as u32)
        .filter(|it| *it < job.run.rank_count && *it != odd);
    let cycle = [odd].into_iter().chain(back).collect_vec();
    let step = |at: usize| {
        let (rank, last) = (cycle[at], job.rank(cycle[at]).waiting()?);
        let whom = match cycle.len() {
            1 if next.contains(odd) && next.len() == 1 => "itself".to_owned(),
            1 => format!(
                "{}, which finished",
                RankSet::from_iter(next.iter().filter(|it| *it != odd)).named()
            ),
            len => format!("rank {}", cycle[(at + 1) % len]),
        };
        Some(format!(
            "rank {rank} waits for {whom} in {} at {}",
            stacks::label_of_call(last),
            own(&last.stack)
        ))
    };
    let at = locator.at_call(odd, job.rank(odd).waiting()?.index, step(0)?);
    let more = (cycle.len() > MAX_STEPS_TOLD)
        .then(|| format!("and so on round {} ranks, back to rank {odd}", cycle.len()));
    let mut fault = Fault {
        beside: other,
        ..Fault::new(FaultKind::Deadlock, at)
    };
    fault = fault.with(
        (1..cycle.len().min(MAX_STEPS_TOLD))
            .filter_map(step)
            .chain(more),
    );
    let others = groups
        .values()
        .flat_map(|it| it.iter().take(2))
        .chain(next.iter())
        .chain(0..job.run.rank_count);
    let witnesses = [odd]
        .into_iter()
        .chain(others)
        .unique()
        .take(MAX_TOLD)
        .collect_vec();
    if !departure::lead_with(&mut fault, job, locator, &witnesses, None) {
        let open = ranks.iter().flat_map(|rank| {
            job.rank(rank)
                .waiting()
                .into_iter()
                .flat_map(move |it| it.awaited.iter().map(move |it| (rank, it)))
        });
        let unmatched = open.filter(|(rank, it)| {
            matches!(it.operation, Operation::Receive(_) | Operation::Probe(_))
                && !waits.is_matched(job, *rank, it)
        });
        unmatched.take(1 << 10).any(|(rank, open)| {
            messages::lead_with_near_miss(&mut fault, job, waits, locator, rank, open)
        });
    }
    Some(fault)
}

fn spin(job: &Job, waits: &Waits, rank: u32) -> Option<Fault> {
    let is_spinning = |rank: u32| {
        matches!(job.rank(rank).fate, Fate::Open(_))
            && job.rank(rank).waiting().is_none()
            && has_paused_long(job, rank)
    };
    is_spinning(rank).then_some(())?;
    let last = job.rank(rank).last.as_ref()?;
    let stack = job
        .moment(rank)
        .map(|it| it.stack.clone())
        .unwrap_or_default();
    let what = format!(
        "no MPI call for {}; the longest pause before was {}",
        duration(job.pause(rank)?),
        duration(job.longest_pause)
    );
    let mut details = vec![format!(
        "its last was {} at {}",
        last.call.function,
        own(&last.stack)
    )];
    let at = match place::users(&stack) {
        Some(_) => locate::link(rank, Event::End, stack, what),
        None => {
            details.push(
                "it gave no stack, so it sleeps, waits for a file, or was killed without warning"
                    .to_owned(),
            );
            locate::link(rank, Event::Call(last.index), last.stack.clone(), what)
        }
    };
    let waiting =
        RankSet::from_iter((0..job.run.rank_count).filter(|it| waits.set_of(*it).is_some()));
    details.extend(
        (!waiting.is_empty()).then(|| format!("waiting in MPI meanwhile: {}", waiting.named())),
    );
    details.push("if one step can take so long, the job is only slow".to_owned());
    let ranks = (0..job.run.rank_count)
        .filter(|it| is_spinning(*it))
        .collect();
    Some(
        Fault {
            ranks,
            beside: waiting.first(),
            ..Fault::new(FaultKind::Spin, at)
        }
        .with(details),
    )
}

//! Who waits for whom.
//!
//! A rank waits only for what has not been matched: a message that was never sent, a receive that
//! was never posted, or the members that have not entered its collective.

use std::sync::Arc;

use itertools::Itertools;
use provscope_trace::calls::{Envelope, Function, Group, Operation, Peer};
use provscope_trace::matching::{Channel, overlap};
use rustc_hash::FxHashMap;

use super::fate::Fate;
use super::locate::own;
use super::shares::Context;
use super::survey::{Job, LastCall, Open, Survey};
use crate::findings::{Groups, RankSet, Stop, StoppedRank};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Wait {
    Rank(u32),
    AnyOf(Group),
    /// For those of the group that have not entered this one, or have called another function.
    Collective(Context, u64, Function, Group),
    Finalize,
}

pub struct Waits {
    /// Thousands of ranks in one collective share a set. It may include the rank itself.
    pub sets: Vec<RankSet>,
    /// By rank: its set, and whether that is of a collective or of `MPI_Finalize`.
    by_rank: Vec<Option<(usize, bool)>>,
    /// The channels with messages that no receive has taken, by their receiver.
    pending: FxHashMap<u32, Vec<Channel>>,
}

impl Waits {
    pub fn of(job: &Job) -> Self {
        let pending = job.messages.surplus.iter().filter(|(_, count)| **count > 0);
        let pending = pending
            .map(|(channel, _)| (channel.to, *channel))
            .sorted()
            .into_group_map();
        let mut waits = Self {
            sets: Vec::new(),
            by_rank: Vec::new(),
            pending: pending.into_iter().collect(),
        };
        let mut known = FxHashMap::default();
        for (rank, survey) in job.each() {
            let own = survey
                .waiting()
                .filter(|_| !survey.fate.is_own())
                .map(|last| waits.of_call(job, rank, last));
            let set = own.map(|own| {
                let is_with_others = own
                    .iter()
                    .any(|it| matches!(it, Wait::Collective(..) | Wait::Finalize));
                let set = known.entry(own).or_insert_with_key(|own| {
                    waits.sets.push(awaited(job, own));
                    waits.sets.len() - 1
                });
                (*set, is_with_others)
            });
            waits.by_rank.push(set);
        }
        waits
    }

    /// Whether it waits in a collective, or in `MPI_Finalize`.
    pub fn is_with_others(&self, rank: u32) -> bool {
        self.by_rank[rank as usize].is_some_and(|it| it.1)
    }

    /// An index into [`Self::sets`], if the rank is in a call.
    pub fn set_of(&self, rank: u32) -> Option<usize> {
        self.by_rank[rank as usize].map(|(set, _)| set)
    }

    /// The channels on which messages that fit `from` are waiting for `rank`.
    pub fn pending(&self, rank: u32, from: Envelope) -> impl Iterator<Item = Channel> {
        self.pending_for(rank)
            .filter(move |it| overlap(it.source(), from))
    }

    pub fn pending_for(&self, rank: u32) -> impl Iterator<Item = Channel> {
        self.pending.get(&rank).into_iter().flatten().copied()
    }

    /// Whether the other end of a send, receive or probe is there.
    pub fn is_matched(&self, job: &Job, rank: u32, open: &Open) -> bool {
        let surplus = |channel| job.messages.surplus.get(&channel).copied().unwrap_or(0);
        job.rank(rank).is_whole
            && match (&open.operation, open.place) {
                (Operation::Send(..), Some((channel, _, later))) => {
                    let takes = |it: &Open| matches!(it.operation, Operation::Receive(from) if it.place.is_none() && overlap(from, channel.source()));
                    surplus(channel) < later as i64
                        || job
                            .ranks
                            .get(channel.to as usize)
                            .is_some_and(|it| it.open.iter().any(takes))
                }
                (Operation::Receive(_), Some((channel, _, later))) => {
                    -surplus(channel) < later as i64
                }
                (Operation::Receive(from) | Operation::Probe(from), _) => {
                    self.pending(rank, *from).next().is_some()
                }
                _ => false,
            }
    }

    fn of_call(&self, job: &Job, rank: u32, last: &LastCall) -> Vec<Wait> {
        if last.call.function == Function::Finalize {
            return vec![Wait::Finalize];
        }
        if let Some((context, sequence, members)) = &last.joined {
            return vec![Wait::Collective(
                *context,
                *sequence,
                last.call.function,
                members.clone(),
            )];
        }
        let (matched, mut open): (Vec<_>, Vec<_>) = last
            .awaited
            .iter()
            .partition(|it| self.is_matched(job, rank, it));
        if !matched.is_empty() && last.call.function.picks() {
            return Vec::new();
        }
        // Sends beside a receive have most likely been buffered.
        if open
            .iter()
            .any(|it| matches!(it.operation, Operation::Receive(_)))
        {
            open.retain(|it| !matches!(it.operation, Operation::Send(..)));
        }
        let wait = |open: &Open| match &open.operation {
            Operation::Send(to, _) | Operation::Receive(to) | Operation::Probe(to) => match to.peer
            {
                Peer::Rank(rank) => Some(Wait::Rank(rank)),
                Peer::Any => Some(Wait::AnyOf(open.members.clone())),
                Peer::Null | Peer::Unknown => None,
            },
            Operation::Collective(share) => {
                let context = Context {
                    comm: share.comm,
                    is_access: false,
                };
                Some(Wait::Collective(
                    context,
                    share.sequence,
                    open.function,
                    open.members.clone(),
                ))
            }
            Operation::Foreign => None,
        };
        open.into_iter().filter_map(wait).collect()
    }

    pub fn stops(&self, job: &Job) -> Vec<Stop> {
        let mut stops = Groups::default();
        for (rank, survey) in unfinished(job) {
            let last_call = survey
                .last
                .as_ref()
                .map(|it| (it.call.function.to_string(), own(&it.stack)));
            let own_end = own_end(survey).map(|(how, stack)| (how, own(&stack)));
            let stop = stops
                .entry((last_call.clone(), own_end.clone(), self.set_of(rank)))
                .or_insert_with(|| Stop {
                    run: 0,
                    ranks: RankSet::default(),
                    last_call,
                    own_end,
                    waiting: self.set_of(rank).is_some(),
                    waits_for: self
                        .set_of(rank)
                        .map(|set| self.sets[set].clone())
                        .unwrap_or_default(),
                });
            stop.ranks.insert(rank);
        }
        let mut stops = stops.into_values().collect_vec();
        for stop in stops.iter_mut().filter(|stop| stop.ranks.len() == 1) {
            stop.waits_for = stop
                .waits_for
                .iter()
                .filter(|it| !stop.ranks.contains(*it))
                .collect();
        }
        stops.sort_by_key(|stop| (stop.own_end.is_none(), !stop.waits_for.is_empty()));
        stops
    }

    pub fn stopped(&self, job: &Job) -> Vec<StoppedRank> {
        let innocence = |rank: &u32| {
            (
                !job.rank(*rank).fate.is_own(),
                self.set_of(*rank).is_some(),
                *rank,
            )
        };
        let likeliest = |set: &RankSet| {
            set.iter()
                .filter(|it| is_busy(job.rank(*it)))
                .k_smallest_by_key(2, innocence)
                .collect_vec()
        };
        let suspects = self.sets.iter().map(likeliest).collect_vec();
        let stopped = |(rank, survey): (u32, &Survey)| StoppedRank {
            rank,
            own_end: own_end(survey).map(Arc::new),
            in_call: self.set_of(rank).is_some(),
            is_with_others: self.is_with_others(rank),
            suspect: self
                .set_of(rank)
                .and_then(|set| suspects[set].iter().copied().find(|it| *it != rank)),
        };
        unfinished(job).map(stopped).collect()
    }
}

pub fn unfinished<'a>(job: &'a Job) -> impl Iterator<Item = (u32, &'a Survey)> {
    job.each()
        .filter(|(_, it)| !matches!(it.fate, Fate::Finished(_)))
}

/// How a rank ended by itself, and its stack then.
pub fn own_end(survey: &Survey) -> Option<(String, Vec<crate::findings::Place>)> {
    let sampled = survey
        .moment
        .as_ref()
        .map(|it| &it.stack)
        .filter(|it| !it.is_empty());
    // Only the log has Python's frames.
    let logged = survey
        .last
        .as_ref()
        .filter(|it| sampled.is_none() || (it.is_waiting && !survey.fate.is_bad_access()));
    Some((
        survey.fate.words()?,
        logged
            .map(|it| &it.stack)
            .or(sampled)
            .cloned()
            .unwrap_or_default(),
    ))
}

fn is_busy(survey: &Survey) -> bool {
    !matches!(survey.fate, Fate::Finished(_)) && !survey.has_reached_finalize
}

fn awaited(job: &Job, waits: &[Wait]) -> RankSet {
    let (world, mut ranks) = (0..job.run.rank_count, Vec::new());
    for wait in waits {
        match wait {
            Wait::Rank(rank) => ranks.push(*rank),
            Wait::AnyOf(group) => ranks.extend(group.iter()),
            Wait::Finalize => ranks.extend(world.clone().filter(|it| is_busy(job.rank(*it)))),
            Wait::Collective(context, sequence, function, group) => {
                let is_missing = |it: &Survey| match it
                    .entered
                    .get(context)
                    .and_then(|count| count.checked_sub(*sequence))
                {
                    None | Some(0) => true,
                    Some(1) => it.waiting().is_some_and(|it| {
                        it.collective() == Some((*context, *sequence))
                            && it.call.function != *function
                    }),
                    Some(_) => false,
                };
                ranks.extend(
                    group
                        .iter()
                        .filter(|it| job.ranks.get(*it as usize).is_some_and(is_missing)),
                );
            }
        }
    }
    ranks
        .into_iter()
        .filter(|rank| world.contains(rank))
        .collect()
}

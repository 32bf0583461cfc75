//! Collectives whose members disagree, also where MPI let that pass.
//!
//! Each communicator has a ledger with one short row for each collective. A rank compares its own
//! rows with those, so the memory does not grow with the number of ranks.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use itertools::Itertools;
use provscope_trace::calls::{Call, CallLog};
use provscope_trace::matching::Matcher;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::locate::Locator;
use super::shares::{Context, Share, Shares};
use super::survey::{Job, Remarks};
use super::{Found, departure};
use crate::findings::words::counted;
use crate::findings::{Fault, FaultKind, RankSet};

/// Each takes a second reading of the ranks.
const MAX_TOLD: usize = 8;

#[derive(Default)]
pub struct Ledger {
    rows: Vec<Row>,
    members: u32,
    /// The first row on which ranks have been seen to disagree.
    disputed: Option<usize>,
    /// The fewest rows of a member that has reached `MPI_Finalize`.
    fewest: Option<usize>,
    /// From a call that failed, or that is missing, the rows no longer correspond.
    spoilt_from: Option<usize>,
}

#[derive(Clone, Copy)]
struct Row {
    kind: u64,
    size: Option<u64>,
    /// What all send less what all expect, as a sum of hashes, and how many members are in it.
    balance: (u64, u32),
}

/// One rank's rows.
#[derive(Default)]
pub struct Own(FxHashMap<Context, Ledger>);

impl Own {
    pub fn add(&mut self, share: &Share, call: &Call) {
        let own = self.0.entry(share.context).or_default();
        if call.error != 0 || share.sequence != own.rows.len() as u64 {
            own.spoilt_from.get_or_insert(own.rows.len());
        }
        own.disputed = own.disputed.or(share.uneven.map(|_| own.rows.len()));
        let sum = |flows: &[_]| {
            flows
                .iter()
                .map(|it| xxhash_rust::xxh3::xxh3_64(&FxBuildHasher.hash_one(it).to_le_bytes()))
                .fold(0, u64::wrapping_add)
        };
        let balance = share.flows.as_ref().map_or((0, 0), |[sent, expected]| {
            (sum(sent).wrapping_sub(sum(expected)), 1)
        });
        own.rows.push(Row {
            kind: FxBuildHasher.hash_one(share.kind),
            size: share.size,
            balance,
        });
    }

    pub fn counts(&self) -> FxHashMap<Context, u64> {
        self.0
            .iter()
            .map(|(context, own)| (*context, own.rows.len() as u64))
            .collect()
    }

    pub fn add_to(
        mut self,
        ledgers: &mut FxHashMap<Context, Ledger>,
        log: &CallLog,
        is_done: bool,
    ) {
        for comm in log.communicators() {
            self.0
                .entry(Context {
                    comm: comm.id,
                    is_access: false,
                })
                .or_default();
        }
        for (context, own) in self.0 {
            let members = log
                .communicator(context.comm)
                .map_or(0, |it| it.members.len() + it.remote.len());
            let all = ledgers.entry(context).or_default();
            let mut differing = None;
            for (at, (row, own)) in all.rows.iter_mut().zip(&own.rows).enumerate() {
                let sizes_differ = row.size.zip(own.size).is_some_and(|(a, b)| a != b);
                differing = differing.or((row.kind != own.kind || sizes_differ).then_some(at));
                row.size = row.size.or(own.size);
                row.balance = (
                    row.balance.0.wrapping_add(own.balance.0),
                    row.balance.1 + own.balance.1,
                );
            }
            all.rows
                .extend(own.rows.get(all.rows.len()..).unwrap_or_default());
            all.disputed = [all.disputed, own.disputed, differing]
                .into_iter()
                .flatten()
                .min();
            all.fewest = all
                .fewest
                .into_iter()
                .chain(is_done.then_some(own.rows.len()))
                .min();
            all.spoilt_from = all.spoilt_from.into_iter().chain(own.spoilt_from).min();
            all.members = members as u32;
        }
    }
}

impl Ledger {
    fn first_dispute(&self) -> Option<u64> {
        let is_unbalanced = |row: &Row| row.balance.1 == self.members && row.balance.0 != 0;
        let missed = self.fewest.filter(|fewest| *fewest < self.rows.len());
        let all = [
            self.disputed,
            self.rows.iter().position(is_unbalanced),
            missed,
        ];
        Some(
            all.into_iter()
                .flatten()
                .min()
                .filter(|at| self.spoilt_from.is_none_or(|from| *at < from))? as u64,
        )
    }
}

/// A rank, and its share in a disputed collective.
type Part = (u32, Share);

pub(super) fn find(job: &Job, locator: &Locator, found: &mut Found) {
    let disputes = job
        .collectives
        .iter()
        .filter_map(|(context, it)| Some((it.first_dispute()?, *context)));
    let disputes = disputes.k_smallest(MAX_TOLD).collect_vec();
    if disputes.is_empty() {
        return;
    }
    let ranks = (0..job.run.rank_count)
        .into_par_iter()
        .filter(|rank| job.rank(*rank).is_whole);
    let parts: Vec<Part> = ranks
        .flat_map_iter(|rank| {
            shares_in(locator, rank, &disputes)
                .into_iter()
                .map(move |it| (rank, it))
        })
        .collect();
    let groups = parts
        .into_iter()
        .into_group_map_by(|(_, share)| share.context)
        .into_values();
    let groups =
        groups.sorted_by_key(|parts| parts.iter().map(|(rank, it)| (it.time, *rank)).min());
    found
        .faults
        .extend(groups.filter_map(|parts| tell(job, locator, &parts)));
}

fn shares_in(locator: &Locator, number: u32, disputes: &[(u64, Context)]) -> Vec<Share> {
    let (rank, mut found) = (locator.run.rank_without_blocks(number), Vec::new());
    if let (Some(log), Ok(remarks)) = (&rank.calls, Remarks::of(&rank)) {
        let (mut matcher, mut shares) = (
            Matcher::new(log, number, &|| false),
            Shares::new(log, number, &remarks.joined),
        );
        while let Ok(Some(matched)) = matcher.advance() {
            found.extend(
                shares
                    .of(&matched)
                    .filter(|it| disputes.contains(&(it.sequence, it.context))),
            );
        }
    }
    found
}

fn tell(job: &Job, locator: &Locator, parts: &[Part]) -> Option<Fault> {
    let by = |words: fn(&Share) -> Option<String>| minority(locator, parts, words);
    let mut fault = by(|it| Some(format!("calls {}", it.kind.function)));
    if let Some(fault) = &mut fault {
        let others = parts
            .iter()
            .filter(|(rank, _)| !fault.ranks.contains(*rank));
        let ranks = [fault.at.rank()]
            .into_iter()
            .chain(others.map(|it| it.0).take(2));
        departure::lead_with(
            fault,
            job,
            locator,
            &ranks.collect_vec(),
            Some((parts[0].1.context, parts[0].1.sequence)),
        );
    }
    fault
        .or_else(|| by(|it| Some(format!("names rank {} as the root", it.kind.root?))))
        .or_else(|| by(|it| Some(format!("reduces by {}", it.kind.operator?))))
        .or_else(|| by(|it| Some(format!("gives a size of {}", counted(it.size?, "byte")))))
        .or_else(|| {
            by(|it| {
                Some(format!(
                    "gives counts with the digest {:04x}",
                    it.kind.counts? >> 48
                ))
            })
        })
        .or_else(|| unbalanced(locator, parts))
        .or_else(|| missed(job, locator, parts))
}

/// The fewest ranks that say one thing, if not all say the same. Of two groups as large, the odd
/// one is at the rarer call.
fn minority(
    locator: &Locator,
    parts: &[Part],
    words: fn(&Share) -> Option<String>,
) -> Option<Fault> {
    let groups = RankSet::group(
        parts
            .iter()
            .filter_map(|(rank, it)| Some((*rank, words(it)?))),
    );
    (groups.len() > 1).then_some(())?;
    let first = |ranks: &RankSet| parts.iter().find(|(rank, _)| ranks.contains(*rank));
    let fewest = groups.iter().min_set_by_key(|(_, ranks)| ranks.len());
    let rarity = |(_, ranks): &(_, &RankSet)| {
        first(ranks).map(|(rank, it)| (locator.visits(*rank, it.call), Reverse(*rank)))
    };
    let (odd, ranks) = fewest.into_iter().take(MAX_TOLD).min_by_key(rarity)?;
    let (usual, others) = groups
        .iter()
        .filter(|(words, _)| *words != odd)
        .max_by_key(|(_, ranks)| ranks.len())?;
    let ((rank, share), (other, theirs)) = (first(ranks)?, first(others)?);
    let call = if odd.starts_with("calls") {
        String::new()
    } else {
        format!("in {}, ", share.kind.function)
    };
    let at = locator.at_call(*rank, share.call, format!("{call}rank {rank} {odd}"));
    let alike = if others.len() > 1 {
        format!(", as on {}", others.named())
    } else {
        String::new()
    };
    let place = locator
        .at_call(*other, theirs.call, String::new())
        .place()
        .clone();
    let fault = Fault {
        ranks: ranks.clone(),
        beside: Some(*other),
        ..Fault::new(FaultKind::CollectiveMismatch, at)
    };
    Some(fault.with([format!("rank {other} {usual} at {place}{alike}")]))
}

/// What one member sends to another is not what that one expects.
fn unbalanced(locator: &Locator, parts: &[Part]) -> Option<Fault> {
    let of = |rank: u32| {
        parts
            .binary_search_by_key(&rank, |it| it.0)
            .ok()
            .map(|at| &parts[at].1)
    };
    let differing = |(rank, share): &Part| {
        let own = share.uneven.map(|(sent, expected)| (*rank, sent, expected));
        own.or_else(|| {
            share.flows.as_ref()?[1]
                .iter()
                .find_map(|&(from, _, expected)| {
                    let sent = of(from)?.flows.as_ref()?[0]
                        .iter()
                        .find(|it| it.1 == *rank)?
                        .2;
                    (sent != expected).then_some((from, sent, expected))
                })
        })
    };
    let ((rank, share), (from, sent, expected)) = parts
        .iter()
        .find_map(|part| Some((part, differing(part)?)))?;
    let what = format!(
        "in {}, rank {rank} expects {} from rank {from}, which gives {}",
        share.kind.function,
        counted(expected, "byte"),
        counted(sent, "byte")
    );
    Some(Fault {
        beside: Some(from).filter(|it| it != rank),
        ..Fault::new(
            FaultKind::CollectiveMismatch,
            locator.at_call(*rank, share.call, what),
        )
    })
}

/// A member went on to `MPI_Finalize` without it. If nobody got past it, that is a deadlock.
fn missed(job: &Job, locator: &Locator, parts: &[Part]) -> Option<Fault> {
    let is_past = |(rank, share): &&Part| {
        job.rank(*rank).waiting().is_none_or(|it| {
            it.index != share.call && !it.awaited.iter().any(|it| it.op.call == share.call)
        })
    };
    let (rank, share) = parts.iter().find(is_past)?;
    let members = super::survey::everyone(&locator.log(*rank)?, share.context.comm);
    let present = RankSet::from_iter(parts.iter().map(|it| it.0));
    let is_absent = |it: &u32| {
        !present.contains(*it)
            && job
                .ranks
                .get(*it as usize)
                .is_some_and(|it| it.has_reached_finalize && it.is_whole)
    };
    let absent = RankSet::from_iter(members.iter().filter(is_absent));
    let odd = absent.first()?;
    if absent.len() < present.len() {
        let what = format!(
            "rank {odd} never joined the {}, as {} did",
            locator.name(*rank, share.call),
            present.named()
        );
        let at = locator.at_call(odd, job.rank(odd).calls.checked_sub(1)?, what);
        let mut fault = Fault {
            ranks: absent,
            beside: Some(*rank),
            ..Fault::new(FaultKind::CollectiveMismatch, at)
        };
        let ranks = [odd]
            .into_iter()
            .chain(present.iter().take(2))
            .collect_vec();
        departure::lead_with(
            &mut fault,
            job,
            locator,
            &ranks,
            Some((share.context, share.sequence)),
        );
        return Some(fault);
    }
    let what = format!(
        "{} never joined this {} on its communicator",
        absent.named(),
        share.kind.function
    );
    let at = locator.at_call(*rank, share.call, what);
    Some(Fault {
        ranks: present,
        beside: Some(odd),
        ..Fault::new(FaultKind::CollectiveMismatch, at)
    })
}

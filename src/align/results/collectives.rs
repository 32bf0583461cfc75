//! Pairs the results of collectives over all ranks, by stack, step and occurrence.
//!
//! Only floating-point results count. Integers are mostly sizes and offsets, which describe the
//! layout, and so does a result whose length depends on the number of ranks.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use provscope_trace::calls::{CallLog, CommId, Entry, Operation, Outcome, Payload, Peer};
use provscope_trace::format::section;
use provscope_trace::source::Language;
use provscope_trace::values::Values;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Key, Kind, Layout, Name, Pair, Spot};
use crate::align::messages::values::Lookup;
use crate::align::notes::Notes;
use crate::findings::place::{Caller, stack_of};
use crate::findings::{Groups, Place};
use crate::parse::Run;

/// A collective, and its result once a rank that gets one has been read.
struct Collective {
    name: Name,
    step: Option<i64>,
    at: Spot,
    result: Option<(Payload, Values)>,
}

pub(super) fn pairs(runs: &[Run; 2], layout: Layout, alone: &mut [u64; 2]) -> Vec<Pair> {
    let mut lists = runs.each_ref().map(collectives);
    match layout {
        Layout::Ranks => {}
        // What comes before the first step is each run's own set-up.
        Layout::Steps(_) => lists
            .iter_mut()
            .for_each(|list| list.retain(|it| it.step.is_some())),
        Layout::Restart(_) => {
            let both = lists[0].iter().rev().zip(lists[1].iter().rev());
            let common = both.take_while(|(old, new)| old.name == new.name).count();
            lists
                .iter_mut()
                .for_each(|list| _ = list.drain(..list.len() - common));
        }
    }
    let [first, second] = lists.map(|list| {
        let mut counts = FxHashMap::<_, u64>::default();
        Groups::from_iter(list.into_iter().map(|it| {
            let count = counts.entry((it.name.clone(), it.step)).or_default();
            (
                (
                    it.name.clone(),
                    it.step,
                    std::mem::replace(count, *count + 1),
                ),
                it,
            )
        }))
    });
    let with_results = |all: &Groups<Key<Name>, Collective>| {
        all.iter()
            .filter(|it| it.1.result.is_some())
            .map(|it| it.0.clone())
            .collect()
    };
    super::count_alone([&first, &second].map(with_results), alone);
    let pair = |(key, new): (_, Collective)| {
        let old = first.get(&key)?;
        let ((payload, old_values), (other, new_values)) = (old.result.clone()?, new.result?);
        let kind = match payload.hash == other.hash {
            _ if payload.bytes != other.bytes => return None,
            true => Kind::Equal,
            false => Kind::Numbers([old_values, new_values].into(), payload.bytes),
        };
        let (name, step, occurrence) = key;
        Some(Pair {
            name,
            step,
            occurrence,
            at: [old.at, new.at],
            kind,
        })
    };
    second.into_iter().filter_map(pair).collect()
}

/// In the order of rank 0. Some results go only to a root, so the roots are read too.
fn collectives(run: &Run) -> Vec<Collective> {
    let (mut all, mut roots) = (Groups::default(), BTreeSet::new());
    read(run, 0, &mut all, &mut roots);
    for root in roots
        .into_iter()
        .filter(|root| (1..run.rank_count).contains(root))
    {
        read(run, root, &mut all, &mut BTreeSet::new());
    }
    all.into_values().collect()
}

type Id = (CommId, u64);

fn read(
    run: &Run,
    rank: u32,
    all: &mut Groups<Id, Collective>,
    roots: &mut BTreeSet<u32>,
) -> Option<()> {
    let opened = run.rank_without_blocks(rank);
    let (log, steps) = (opened.calls.as_ref()?, Notes::of(&opened).ok()??.steps);
    let mut values = Lookup::new(opened.records(section::VALUES));
    let (mut stacks, mut open) = (FxHashMap::default(), FxHashMap::default());
    let is_of_all = |comm| {
        log.communicator(comm)
            .is_some_and(|it| it.members.len() == run.rank_count as usize)
    };
    let read = log.scan(|entry| {
        let Entry::Call(index, call) = entry else {
            return;
        };
        let at = Spot {
            rank,
            calls: *index,
            caller: (call.site, call.stack),
        };
        for (op, operation) in call.operations(*index) {
            let Operation::Collective(share) = operation else {
                continue;
            };
            let id = (share.comm, share.sequence);
            if let Peer::Rank(root) = share.root {
                roots.insert(root);
            }
            if is_of_all(share.comm) {
                let stack = *stacks
                    .entry(at.caller)
                    .or_insert_with(|| stack_hash(run, log, at.caller));
                let step = steps[..steps.partition_point(|it| it.0 <= *index)]
                    .last()
                    .map(|it| it.1);
                let name = Name::Collective(call.function.name(), stack);
                all.entry(id).or_insert(Collective {
                    name,
                    step,
                    at,
                    result: None,
                });
                open.insert(op, (id, at));
            }
        }
        for done in &call.completed {
            if let (Outcome::Result(payload), Some((id, at))) =
                (done.outcome, open.remove(&done.op))
                && let Some(found) = payload.hash.and_then(|hash| values.find(*index, hash))
                && !matches!(found, Values::Whole(element, _) if !element.is_float())
                && let Some(collective) = all.get_mut(&id).filter(|it| it.result.is_none())
            {
                (collective.at, collective.result) = (at, Some((payload, found)));
            }
        }
    });
    read.ok()
}

/// A line is known by its code, which an edit above it leaves alone.
fn stack_hash(run: &Run, log: &CallLog, caller: Caller) -> u64 {
    let code = |frame: &Place| {
        let path = frame.path.as_deref()?;
        let text = run.source(path).ok()?;
        let line = text.lines().nth(frame.line?.checked_sub(1)? as usize)?;
        Language::of(path).code_lines(line).pop()
    };
    let key = |frame: &Place| {
        (
            frame.function.clone(),
            code(frame).unwrap_or_else(|| frame.to_string()),
        )
    };
    let stack = stack_of(run, log, caller);
    let has_lines = stack.iter().any(Place::is_users);
    let own = stack.iter().filter(|it| it.is_users() || !has_lines);
    FxBuildHasher.hash_one(Vec::from_iter(own.map(key)))
}

//! The first NaN or Inf in a message, or in a statement.
//!
//! Programs also send them on purpose, and in padding. So it is a fault only if they reach the
//! result of a sum or the program's output, and else a hint.

use std::cell::LazyCell;

use itertools::Itertools;
use provscope_trace::calls::{Entry, Operation, Operator, Outcome};
use provscope_trace::format::section;
use provscope_trace::values;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Found;
use super::locate::{Locator, move_to};
use super::survey::Job;
use crate::align::notes::Notes;
use crate::findings::words::{self, counted};
use crate::findings::{Fault, FaultKind, Link};

const MAX_LATER: usize = 2;
const MAX_PRINTERS: usize = 8;
const UNSEEN: &str = "it reaches no sum and no printed line";

/// A call that gave MPI such numbers. The first in this order is the likeliest origin.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Sent {
    /// Whether its place later sent finite numbers again.
    has_recovered: bool,
    /// Whether its rank had received such numbers before.
    is_passed_on: bool,
    time: u64,
    rank: u32,
    call: u64,
    hash: u64,
}

pub(super) fn find(job: &Job, locator: &Locator, found: &mut Found) {
    let ranks = job
        .each()
        .filter(|(_, it)| it.has_bad_numbers)
        .map(|it| it.0)
        .collect_vec();
    let bad: FxHashMap<u64, Bad> = ranks
        .par_iter()
        .flat_map_iter(|rank| bad_hashes(locator, *rank))
        .collect();
    let each: Vec<_> = ranks
        .par_iter()
        .filter_map(|rank| first_sent(locator, *rank, &bad))
        .collect();
    let Some(first) = each.iter().filter_map(|it| it.0).min() else {
        return find_unsent(job, locator, found);
    };
    let summed = each
        .iter()
        .filter_map(|it| it.1)
        .min()
        .map(|(_, rank, call)| format!("it reaches the result of {}", locator.name(rank, call)));
    let spread = summed.or_else(|| {
        ranks
            .iter()
            .chain(&[0])
            .unique()
            .take(MAX_PRINTERS)
            .find_map(|rank| printed(locator, *rank))
    });
    let function = locator
        .call(first.rank, first.call)
        .map_or("a call", |it| it.0.function.name());
    let what = format!(
        "{function} is the first to be given NaN or Inf, in {}",
        counted(bad[&first.hash].count, "number")
    );
    let mut fault = Fault::new(
        FaultKind::Nan,
        locator.at_call(first.rank, first.call, what),
    );
    let mut statements = made(locator, first.rank, first.call, bad[&first.hash].has_nan);
    if let Some(earliest) = statements.next() {
        move_to(&mut fault, earliest);
        // The first may be one that nothing reads.
        let later = statements.take(MAX_LATER).map(|it| words::location(&it));
        fault
            .details
            .extend(later.map(|it| format!("another is made at {it}")));
    }
    match spread {
        Some(spread) => found.faults.push(fault.with([spread])),
        None => found.hints.push(fault.with([UNSEEN.to_owned()])),
    }
}

/// A NaN that no message holds is a fault if its rank prints one.
fn find_unsent(job: &Job, locator: &Locator, found: &mut Found) {
    let ranks = job
        .each()
        .filter(|(_, it)| it.remarks.has_made_nan)
        .map(|it| it.0)
        .take(MAX_PRINTERS)
        .collect_vec();
    let ranks = ranks.into_iter();
    let made = |rank| {
        Some(Fault::new(
            FaultKind::Nan,
            made(locator, rank, u64::MAX, true).next()?,
        ))
    };
    let shown = ranks
        .clone()
        .find_map(|rank| Some(made(rank)?.with([printed(locator, rank)?])));
    match shown {
        Some(fault) => found.faults.push(fault),
        None => (found.hints).extend(
            ranks
                .take(1)
                .filter_map(made)
                .map(|it| it.with([UNSEEN.to_owned()])),
        ),
    }
}

/// In a build with `--values`: the statements that worked one out, in order, before so many MPI calls.
fn made(locator: &Locator, rank: u32, calls: u64, is_nan: bool) -> impl Iterator<Item = Link> {
    let notes = Notes::of(&locator.run.rank_without_blocks(rank))
        .ok()
        .flatten();
    let earlier = (notes.into_iter().flat_map(|it| it.not_finite))
        .filter(move |it| it.0 <= calls && it.1.mark.site.is_nan(it.1.bits) == is_nan);
    earlier.filter_map(move |(calls, value)| {
        let statement =
            locator.statement(rank, (value.mark, None), value.thread.is_some(), calls)?;
        let name = locator.variable(statement.place.as_ref(), value.mark.site);
        let what = format!(
            "{name} is the first to become {}",
            if is_nan { "NaN" } else { "Inf" }
        );
        Some(locator.at_statement(rank, &statement, what))
    })
}

/// Of one payload.
struct Bad {
    /// How many of its numbers are not finite.
    count: u64,
    has_nan: bool,
}

fn bad_hashes(locator: &Locator, rank: u32) -> Vec<(u64, Bad)> {
    let (mut hashes, mut records) = (
        Vec::new(),
        locator
            .run
            .rank_without_blocks(rank)
            .records(section::VALUES),
    );
    while let Some(Ok(Some(values::Entry { hash, values, .. }))) =
        records.as_mut().map(|it| it.next_record())
    {
        let (count, has_nan) = (values.not_finite(), values.floats().any(f64::is_nan));
        hashes.extend((count > 0).then_some((hash, Bad { count, has_nan })));
    }
    hashes
}

/// A rank's first, and the time, rank and call of its first sum that has such a result.
type Firsts = (Option<Sent>, Option<(u64, u32, u64)>);

fn first_sent(locator: &Locator, rank: u32, bad: &FxHashMap<u64, Bad>) -> Option<Firsts> {
    let (mut by_stack, mut sums) = (FxHashMap::<_, Sent>::default(), FxHashSet::default());
    let (mut is_passed_on, mut summed) = (false, None);
    _ = locator.log(rank)?.scan(|entry| {
        let Entry::Call(index, call) = entry else {
            return;
        };
        let time = call.time.unwrap_or_default().start;
        for (op, operation) in call.operations(*index) {
            let operator = if let Operation::Collective(share) = operation {
                share.operator
            } else {
                None
            };
            sums.extend(matches!(operator, Some(Operator::Sum)).then_some(op));
            // Infinity is the neutral element of these.
            let is_extreme = matches!(
                operator,
                Some(Operator::Min | Operator::Max | Operator::Minloc | Operator::Maxloc)
            );
            let Some(hash) = operation
                .payload()
                .filter(|it| it.bytes > Some(0))
                .and_then(|it| it.hash)
            else {
                continue;
            };
            let (stack, call) = (call.stack, *index);
            match (
                bad.get(&hash).is_some_and(|it| it.has_nan || !is_extreme),
                by_stack.get_mut(&stack),
            ) {
                (
                    true,
                    Some(Sent {
                        has_recovered: false,
                        ..
                    }),
                )
                | (false, None) => {}
                (true, _) => {
                    _ = by_stack.insert(
                        stack,
                        Sent {
                            has_recovered: false,
                            is_passed_on,
                            time,
                            rank,
                            call,
                            hash,
                        },
                    )
                }
                (false, Some(earlier)) => earlier.has_recovered = true,
            }
        }
        for done in &call.completed {
            let is_bad = done
                .outcome
                .payload()
                .and_then(|it| it.hash)
                .is_some_and(|it| bad.contains_key(&it));
            is_passed_on |= is_bad;
            if matches!(done.outcome, Outcome::Result(_)) && sums.remove(&done.op) && is_bad {
                summed.get_or_insert((time, rank, done.op.call));
            }
        }
    });
    Some((by_stack.into_values().min(), summed))
}

/// A line in which the rank printed such a number, and not just the word.
fn printed(locator: &Locator, rank: u32) -> Option<String> {
    let run = locator.run;
    let notes = Notes::of(&run.rank_without_blocks(rank)).ok()??;
    let sources = LazyCell::new(|| {
        let files = run.files_of_symbols().unique();
        files.filter_map(|it| run.source(it).ok()).collect_vec()
    });
    let is_own_text = |phrase: &str| sources.iter().any(|it| it.contains(phrase));
    let line = (notes.lines.iter())
        .find(|line| phrases_with_nan(&line.text).any(|it| !it.into_iter().any(is_own_text)))?;
    Some(format!(
        "rank {rank} printed: {}",
        crate::findings::QuotedLine::new(0, 0, line.text.trim()).text
    ))
}

/// For each word that names such a number: the word with the one before it, and with the next.
fn phrases_with_nan(line: &str) -> impl Iterator<Item = Vec<&str>> {
    let words = line.split(|c: char| !c.is_alphanumeric());
    let start = |word: &str| word.as_ptr() as usize - line.as_ptr() as usize;
    let words = words
        .filter(|it| !it.is_empty())
        .map(|it| start(it)..start(it) + it.len())
        .collect_vec();
    (0..words.len()).filter_map(move |at| {
        let word = words[at].clone();
        let is_word = |name: &&str| line[word.clone()].eq_ignore_ascii_case(name);
        ["nan", "inf", "infinity"]
            .iter()
            .any(is_word)
            .then_some(())?;
        let before = at.checked_sub(1).map(|at| words[at].start..word.end);
        let after = words.get(at + 1).map(|next| word.start..next.end);
        Some(
            before
                .into_iter()
                .chain(after)
                .map(|it| &line[it])
                .collect(),
        )
    })
}

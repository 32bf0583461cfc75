//! `provscope info`: what one run holds, and what it lacks.

use std::io::{self, Write};

use indicatif::HumanBytes;
use provscope_trace::manifest::Outcome;
use provscope_trace::rank::End;
use provscope_trace::stream::Ending;
use rayon::prelude::*;

use super::text;
use crate::check::how_it_ended;
use crate::findings::{Gap, Place, RankSet, words};
use crate::os::printable::printable;
use crate::os::progress::{Cancelled, Progress};
use crate::parse::{Rank, Run};

pub struct Summary {
    calls: u64,
    bytes: u64,
    has_blocks: bool,
    mpi: Option<String>,
    end: String,
    /// What was not captured, or is damaged.
    lacks: Vec<String>,
}

/// Reads every chunk, so that damage anywhere shows.
pub fn survey(run: &Run, progress: &Progress) -> Result<Vec<Summary>, Cancelled> {
    progress.begin("checking", run.rank_count.into());
    let survey = |number| progress.advance(1).map(|()| summarise(run, number));
    (0..run.rank_count).into_par_iter().map(survey).collect()
}

fn summarise(run: &Run, number: u32) -> Summary {
    let rank = run.rank(number);
    let mut lacks = rank.problems.clone();
    if let Ending::Broken(problem) = rank.ending() {
        lacks.push(problem);
    }
    lacks.extend(rank.blocks.iter().find_map(|blocks| blocks.verify().err()));
    lacks.extend((rank.calls.iter()).find_map(|log| log.scan(|_| {}).err()));
    let uncontrolled = rank.info.iter().flat_map(|info| info.uncontrolled.keys());
    lacks.extend(uncontrolled.map(|what| format!("beyond a replay's control: {what}")));
    if rank.calls.is_none() && rank.problems.is_empty() {
        lacks.push("MPI calls: there is no log".to_owned());
    }
    lacks.sort();
    lacks.dedup();
    Summary {
        calls: rank.calls.as_ref().map_or(0, |log| log.len()),
        bytes: run.rank_size(number),
        has_blocks: rank.blocks.is_some(),
        mpi: rank.info.as_ref().and_then(|info| info.mpi.clone()),
        end: end(run, &rank),
        lacks,
    }
}

fn end(run: &Run, rank: &Rank) -> String {
    let Some(info) = &rank.info else {
        return match rank.ending() {
            Ending::Closed => "finished",
            Ending::Killed => "was cut short",
            Ending::Broken(_) => "unknown",
        }
        .to_owned();
    };
    if let Some(words) = how_it_ended(run, rank) {
        return words;
    }
    let last_call = || {
        let log = rank.calls.as_ref()?;
        let call = log.cursor().get(log.len().checked_sub(1)?).ok()??.clone();
        let when = if call.finished { "after" } else { "in" };
        let place = Place::of_call(run, log, &call);
        Some(format!(" {when} {} at {place}", call.function))
    };
    match (info.end, last_call().unwrap_or_default()) {
        (End::Unknown, call) if run.is_live() => format!("still running{call}"),
        (End::Unknown, call) if run.format() > Some(1) => format!("was killed{call}"),
        (End::Unknown, call) => format!("{}{call}", info.end),
        (end, _) => end.to_string(),
    }
}

pub fn write(run: &Run, ranks: &[Summary], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", printable(&run.path.to_string_lossy()))?;
    let facts = facts(run, ranks).into_iter();
    let facts = facts.filter_map(|(name, value)| Some(vec![format!("{name}:"), value?]));
    text::table(&facts.collect::<Vec<_>>(), out)?;
    let ends = grouped(ranks, |rank| std::slice::from_ref(&rank.end));
    let lacks = grouped(ranks, |rank| &rank.lacks);
    let notes = (run.notes.iter().cloned()).chain(Gap::of_run(run).map(|gap| gap.what));
    let notes = notes.map(|note| vec![note]).collect();
    for (heading, rows) in [("Endings", ends), ("Not captured", lacks), ("Notes", notes)] {
        if !rows.is_empty() {
            writeln!(out, "\n{heading}")?;
            text::table(&rows, out)?;
        }
    }
    Ok(())
}

fn facts(run: &Run, ranks: &[Summary]) -> Vec<(&'static str, Option<String>)> {
    let manifest = run.manifest();
    let total = |part: fn(&Summary) -> u64| ranks.iter().map(part).sum::<u64>();
    let bytes = total(|rank| rank.bytes) + run.shared_size();
    let functions = run.modules.iter().map(|module| module.map.functions.len());
    let functions = words::counted(functions.sum::<usize>() as u64, "function");
    let blocks = match total(|rank| rank.has_blocks.into()) {
        0 => "none: the program was not built with `provscope cc` or `fc`".to_owned(),
        traced => format!("{functions}, on {}", words::counted(traced, "rank")),
    };
    let format = match run.format().zip(manifest) {
        Some((format, manifest)) => format!("{format}, written by provscope {}", manifest.version),
        None => "ProvScopeMPI's text".to_owned(),
    };
    let outcome = |outcome| match outcome {
        Outcome::Exit(status) => format!("exit status {status}"),
        Outcome::Signal(signal) => format!("ended by signal {signal}"),
    };
    let counters = manifest.map(|manifest| manifest.counters.join(", "));
    vec![
        ("command", manifest.map(|it| shell_words::join(&it.command))),
        ("outcome", manifest.and_then(|it| it.outcome.map(outcome))),
        ("replay of", manifest.and_then(|it| it.replay_of.clone())),
        ("ranks", Some(run.rank_count.to_string())),
        ("MPI", ranks.iter().find_map(|rank| rank.mpi.clone())),
        ("MPI calls", Some(words::number(total(|rank| rank.calls)))),
        ("block traces", Some(blocks)),
        ("counters", counters.filter(|names| !names.is_empty())),
        ("size", Some(HumanBytes(bytes).to_string())),
        ("format", Some(format)),
    ]
}

/// One row for each thing said, with the ranks that it is said of.
fn grouped(ranks: &[Summary], said: fn(&Summary) -> &[String]) -> Vec<Vec<String>> {
    let remarks = (0..).zip(ranks);
    let remarks = remarks.flat_map(|(number, rank)| std::iter::repeat(number).zip(said(rank)));
    let row = |(words, ranks): (&String, RankSet)| vec![ranks.named(), words.clone()];
    RankSet::group(remarks).into_iter().map(row).collect()
}

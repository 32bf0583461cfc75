//! Paje: a state for each call, a link for each message, a variable for each counter.
//!
//! Readers insist on rising times, so all lines go through a sort.

use std::fmt;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use indexmap::IndexSet;

use super::directory::beside;
use super::sites::Sites;
use super::sorter::Sorter;
use super::source::Source;
use super::timeline::{self, MAX_UNFOLDED, Slice};
use crate::os::printable::printable;

/// Each kind of line with its fields, under the number that SimGrid gives it.
#[rustfmt::skip]
const EVENTS: [(u8, &str, &[&str]); 11] = [
    (0, "DefineContainerType", &["Alias string", "Type string", "Name string"]),
    (1, "DefineVariableType", &["Alias string", "Type string", "Name string", "Color color"]),
    (2, "DefineStateType", &["Alias string", "Type string", "Name string"]),
    (4, "DefineLinkType", &["Alias string", "Type string", "StartContainerType string", "EndContainerType string", "Name string"]),
    (6, "CreateContainer", &["Time date", "Alias string", "Type string", "Container string", "Name string"]),
    (7, "DestroyContainer", &["Time date", "Type string", "Name string"]),
    (8, "SetVariable", &["Time date", "Type string", "Container string", "Value double"]),
    (12, "PushState", &["Time date", "Type string", "Container string", "Value string", "Fname string", "Lnumber int"]),
    (13, "PopState", &["Time date", "Type string", "Container string"]),
    (15, "StartLink", &["Time date", "Type string", "Container string", "Value string", "StartContainer string", "Key string", "Size int"]),
    (16, "EndLink", &["Time date", "Type string", "Container string", "Value string", "EndContainer string", "Key string"]),
];

/// Nanoseconds, shown as seconds.
struct Time(u64);

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (seconds, rest) = (self.0 / 1_000_000_000, self.0 % 1_000_000_000);
        write!(f, "{seconds}.{rest:09}")
    }
}

pub fn write(source: &Source, path: &Path, out: &mut dyn Write) -> Result<()> {
    source.summary.say(
        "Paje has no place for blocks, tags, communicators, operators or the sizes of collectives",
    );
    write_definitions(out)?;
    // The output's file system is likely to have room, unless the output is a pipe or a link.
    let scratch = match path.metadata() {
        Ok(output) if !output.is_file() || path.is_symlink() => &std::env::temp_dir(),
        _ => beside(path),
    };
    let mut lines = Sorter::new(scratch)?;
    let (mut counters, mut containers) = (IndexSet::new(), Vec::new());
    source.each_rank(|rank| {
        let number = rank.number;
        for thread in rank.threads() {
            let alias = format!("r{number}t{thread}");
            match thread {
                0 => writeln!(out, "6 0 {alias} P 0 rank-{number}")?,
                _ => writeln!(out, "6 0 {alias} P 0 rank-{number}-thread-{thread}")?,
            }
            containers.push(alias);
        }
        let names = rank.counter_names().iter();
        let variables = names.map(|name| variable(name, &mut counters, out));
        let track = Track {
            rank: number,
            sites: Sites::new(rank, quotable),
            variables: variables.collect::<Result<_>>()?,
        };
        timeline::each_slice(rank, MAX_UNFOLDED, |slice| track.push(slice, &mut lines))
    })?;
    lines.drain(|_, line| {
        source.progress.check()?;
        Ok(out.write_all(line)?)
    })?;
    let end = Time(source.totals.duration());
    Ok((containers.iter()).try_for_each(|alias| writeln!(out, "7 {end} P {alias}"))?)
}

fn write_definitions(out: &mut dyn Write) -> std::io::Result<()> {
    for (number, name, fields) in EVENTS {
        writeln!(out, "%EventDef Paje{name} {number}")?;
        for field in fields {
            writeln!(out, "% {field}")?;
        }
        writeln!(out, "%EndEventDef")?;
    }
    writeln!(out, "0 P 0 MPI\n2 S P MPI_STATE\n4 L 0 P P MPI_LINK")
}

/// The number of a counter's variable type, which is defined at its first use.
fn variable(name: &str, defined: &mut IndexSet<String>, out: &mut dyn Write) -> Result<usize> {
    let (number, is_new) = defined.insert_full(quotable(name));
    if is_new {
        writeln!(out, "1 V{number} P \"{}\" \"0 0 1\"", defined[number])?;
    }
    Ok(number)
}

/// Paje's strings have no escapes, and must not be empty.
fn quotable(text: &str) -> String {
    printable(if text.is_empty() { "?" } else { text }).replace('"', "'")
}

struct Track {
    rank: u32,
    sites: Sites,
    variables: Vec<usize>,
}

impl Track {
    fn push(&self, slice: &Slice, lines: &mut Sorter) -> Result<()> {
        let (call, start, end) = (slice.call, slice.start, slice.end);
        let (rank, thread, site) = (self.rank, call.thread, self.sites.of(call));
        let container = format_args!("r{rank}t{thread}");
        let mut line = |kind: u8, time: u64, rest: fmt::Arguments| {
            lines.push(time, format_args!("{kind} {} {rest}\n", Time(time)))
        };
        for (variable, gained) in self.variables.iter().zip(&call.counters) {
            let value = format_args!("V{variable} r{rank}t0 {gained}");
            line(8, slice.counted_since, value)?;
        }
        let state = format_args!("{} \"{}\" {}", call.function, site.file, site.line);
        line(12, start, format_args!("S {container} {state}"))?;
        for (id, bytes) in &slice.sent {
            line(15, start, format_args!("L 0 PTP {container} m{id} {bytes}"))?;
        }
        for (id, _) in &slice.arrived {
            line(16, end, format_args!("L 0 PTP {container} m{id}"))?;
        }
        Ok(line(13, end, format_args!("S {container}"))?)
    }
}

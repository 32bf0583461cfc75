//! ProvScopeMPI's text files, written so that an exported pair diverges where the original does.

mod dot;
mod files;
mod log;
mod names;
mod senders;
mod trace;

use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use provscope_trace::stream::Ending;

use super::directory::write_file;
use super::sorter::Sorter;
use super::source::{Source, SourceRank};
use crate::findings::words::counted;
use crate::parse::text::{LOOPS, Part};
use files::RankFiles;
use senders::Senders;
use trace::Tracer;

/// A last line that does not parse is how the format shows that a trace is incomplete.
const CUT_LINE: &str = "killed:";

pub fn write(source: &Source, into: &Path) -> Result<()> {
    let (run, summary) = (source.run, source.summary);
    if run.modules.is_empty()
        && let Some(problem) = run.rank_without_blocks(0).problems.first()
    {
        bail!("{problem}");
    }
    ensure!(
        !run.modules.is_empty(),
        "{} has no block traces, which this format is made of; build the program with \
         `provscope cc` or `fc`, and record it again",
        run.path.display()
    );
    let tracer = Tracer::new(source);
    match run.manifest() {
        Some(_) => summary.say("text runs have no place for source lines, threads, times, tags, communicators, payloads or counters"),
        None => summary.say("senders' positions, and calls that have no place in the trace, are left out"),
    }
    if tracer.names.split > 0 {
        let blocks = counted(tracer.names.split, "block");
        summary.say(format!(
            "{blocks} split in pieces, after calls that may call back"
        ));
    }
    write_file(&into.join(LOOPS), |out| {
        Ok(dot::write(&tracer.program, &tracer.names, out)?)
    })?;
    let senders = Senders::collect(source, &tracer, into)?;
    source.each_rank(|rank| write_rank(rank, &tracer, &senders, into))
}

fn write_rank(rank: &SourceRank, tracer: &Tracer, senders: &Senders, into: &Path) -> Result<()> {
    let (source, number) = (rank.source, rank.number);
    let (record, summary) = (source.run.rank(number), source.summary);
    let path = |part: Part| into.join(part.file_name(number));
    let mut locations = Sorter::new(into)?;
    write_file(&path(Part::Trace), |trace| {
        write_file(&path(Part::Log), |log| {
            let mut files = RankFiles {
                rank: number,
                trace,
                log,
                locations: &mut locations,
                located: Default::default(),
                calls: record.calls.as_ref().map(|log| log.cursor()),
                senders,
                receives: Senders::receives(rank)?,
                summary,
            };
            let ending = tracer.read(&record, &mut files)?;
            if let Ending::Broken(problem) = &ending {
                summary.say(format!(
                    "a trace stops at damage, and reads as killed: {problem}"
                ));
            }
            if ending.or_worse(record.ending()) != Ending::Closed {
                write!(trace, "{CUT_LINE}")?;
            }
            Ok(())
        })
    })?;
    write_file(&path(Part::Locations), |out| {
        files::write_locations(locations, out)
    })
}

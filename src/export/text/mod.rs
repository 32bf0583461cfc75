//! ProvScopeMPI's text files, written so that an exported pair diverges where the original does.

mod dot;
mod files;
mod log;
mod names;
mod senders;
mod trace;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use provscope_trace::program::Program;
use provscope_trace::stream::Ending;
use provscope_trace::walk::{RootOrder, Walker};

use super::census::Source;
use super::directory::write_file;
use super::sorter::Sorter;
use super::summary::Summary;
use crate::findings::words::counted;
use crate::parse::Rank;
use crate::parse::text::{LOOPS, Part};
use files::RankFiles;
use names::Names;
use senders::Senders;

/// A last line that does not parse is how the format shows that a trace is incomplete.
const CUT_LINE: &str = "killed:";

pub fn write(source: &Source, into: &Path, summary: &mut Summary) -> Result<()> {
    let run = source.run;
    if run.modules.is_empty()
        && let Some(problem) = run.rank_without_blocks(0).problems.first()
    {
        bail!("{problem}");
    }
    ensure!(
        !run.modules.is_empty(),
        "{} has no block traces, which this format is made of; build the program with \
         `provscope cc`, and record it again",
        run.path.display()
    );
    let program = Arc::new(Program::link([&run.modules, &run.modules]));
    let walks = Walks {
        source,
        names: Names::new(&program),
        program,
    };
    match run.manifest() {
        Some(_) => summary.say("text runs have no place for source lines, threads, times, tags, communicators, payloads or counters"),
        None => summary.say("senders' positions, and calls that have no place in the trace, are left out"),
    }
    if walks.names.split > 0 {
        let blocks = counted(walks.names.split, "block");
        summary.say(format!(
            "{blocks} split in pieces, after calls that may call back"
        ));
    }
    write_file(&into.join(LOOPS), |out| {
        Ok(dot::write(&walks.program, &walks.names, out)?)
    })?;
    let senders = Senders::collect(source, &walks, into)?;
    source.each_rank(|number, _| write_rank(&walks, &senders, number, into, summary))
}

fn write_rank(
    walks: &Walks,
    senders: &Senders,
    number: u32,
    into: &Path,
    summary: &mut Summary,
) -> Result<()> {
    let rank = walks.source.run.rank(number);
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
                calls: rank.calls.as_ref().map(|log| log.cursor()),
                senders,
                receives: Senders::receives(walks.source, number, &rank)?,
                summary,
            };
            let ending = walks.read(&rank, &mut files)?;
            if let Ending::Broken(problem) = &ending {
                summary.say(format!(
                    "a trace stops at damage, and reads as killed: {problem}"
                ));
            }
            if ending.or_worse(rank.ending()) != Ending::Closed {
                write!(trace, "{CUT_LINE}")?;
            }
            Ok(())
        })
    })?;
    write_file(&path(Part::Locations), |out| {
        files::write_locations(locations, out)
    })
}

/// What it takes to read a run's ranks as text.
struct Walks<'a> {
    source: &'a Source<'a>,
    program: Arc<Program>,
    names: Names,
}

impl Walks<'_> {
    fn read(&self, rank: &Rank, reader: &mut impl trace::Reader) -> Result<Ending> {
        let Some(blocks) = rank.blocks.clone() else {
            return Ok(Ending::Closed);
        };
        let order = if self.source.run.traces_main {
            RootOrder::ByName
        } else {
            RootOrder::AsRun
        };
        let walker = Walker::new(self.program.clone(), blocks, order);
        trace::read(walker, &self.names, self.source.progress, reader)
    }
}

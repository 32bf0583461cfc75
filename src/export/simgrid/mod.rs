//! SimGrid's time-independent trace, with the files that `smpirun -replay` wants beside it.
//!
//! The replayer knows one communicator, no request ids, and neither wildcards nor polls that give
//! the recorded outcome. So every message gets its matched source and tag, every completion
//! becomes a `wait`, and what has no partner in the run is left out, since it would deadlock.

mod actions;
mod collectives;
mod communication;
mod compute;
mod lowering;
mod tags;

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use provscope_trace::calls::Entry;

use super::directory::write_file;
use super::sites::Sites;
use super::source::{Source, SourceRank};
use communication::{Communication, EMPTY_POLLS};
use compute::Compute;
use tags::Tags;

pub fn write(source: &Source, into: &Path) -> Result<()> {
    let summary = source.summary;
    summary.say("SimGrid has no place for blocks, operators or counters; a nanosecond outside MPI is a flop");
    let tags = Tags::new(&source.totals);
    let (mut list, mut regions) = (String::new(), BTreeSet::new());
    source.each_rank(|rank| {
        let name = format!("rank-{}.txt", rank.number);
        list += &format!("{name}\n");
        if (rank.record.calls.iter()).any(|log| log.threads().len() > 1) {
            summary.say("the calls of a rank's threads are replayed one after another");
        }
        write_file(&into.join(name), |out| {
            regions.extend(write_rank(rank, &tags, out)?);
            Ok(())
        })
    })?;
    fs::write(into.join("list.txt"), list)?;
    fs::write(into.join("platform.xml"), platform(source.run.rank_count))?;
    write_file(&into.join("adjustment.csv"), |out| {
        writeln!(out, "region,speedup")?;
        Ok((regions.iter()).try_for_each(|region| writeln!(out, "\"{region}\",1"))?)
    })
}

/// Gives the keys of the rank's regions.
fn write_rank(rank: &SourceRank, tags: &Tags, out: &mut dyn Write) -> Result<Vec<String>> {
    let (sites, summary) = (Sites::new(rank, compute::plain_name), rank.source.summary);
    let mut compute = Compute::new(&sites);
    let mut trace = Communication::begin(rank, tags, out)?;
    rank.each_entry(|matched| match matched.entry {
        Entry::Call(index, call) => {
            compute.lead_up_to(call, &mut trace.actions)?;
            Ok(trace.add(*index, call, &matched.started)?)
        }
        Entry::Repeat(repeat) => {
            summary.count_many(EMPTY_POLLS, repeat.cycle[0].function, repeat.count);
            Ok(compute.spread_over(repeat, &mut trace.actions)?)
        }
    })?;
    trace.end()?;
    Ok(compute.regions().collect())
}

/// A host for each rank, on which a flop takes a nanosecond.
fn platform(rank_count: u32) -> String {
    let last = rank_count - 1;
    format!(
        r#"<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="cluster" prefix="node" suffix="" radical="0-{last}" speed="1Gf" bw="10GBps" lat="1us"/>
</platform>
"#
    )
}

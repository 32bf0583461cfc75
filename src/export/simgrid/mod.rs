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

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use provscope_trace::calls::{CommId, Entry};
use rustc_hash::FxHashMap;

use super::census::{Census, Source};
use super::directory::write_file;
use super::sites::Sites;
use super::summary::Summary;
use crate::parse::Rank;
use actions::Actions;
use communication::Communication;
use compute::Compute;

pub fn write(source: &Source, into: &Path, summary: &mut Summary) -> Result<()> {
    summary.say("SimGrid has no place for blocks, operators or counters; a nanosecond outside MPI is a flop");
    let tags = Tags::new(&source.census);
    let (mut list, mut regions) = (String::new(), BTreeSet::new());
    source.each_rank(|number, rank| {
        let name = format!("rank-{number}.txt");
        list += &format!("{name}\n");
        if rank
            .calls
            .as_ref()
            .is_some_and(|log| log.threads().len() > 1)
        {
            summary.say("the calls of a rank's threads are replayed one after another");
        }
        write_file(&into.join(name), |out| {
            regions.extend(write_rank(source, (number, rank), &tags, out, summary)?);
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
fn write_rank(
    source: &Source,
    (number, rank): (u32, &Rank),
    tags: &Tags,
    out: &mut dyn Write,
    summary: &mut Summary,
) -> Result<Vec<String>> {
    let sites = Sites::new(source.run, rank, compute::plain_name);
    let mut compute = Compute::new(&sites);
    let actions = Actions { rank: number, out };
    let mut trace = Communication::begin(source, rank.calls.as_ref(), tags, actions)?;
    source.each_entry(number, rank, |numbered| match &numbered.entry {
        Entry::Call(index, call) => {
            compute.lead_up_to(call, &mut trace.actions)?;
            Ok(trace.add(*index, call, &numbered.fates, summary)?)
        }
        Entry::Repeat(repeat) => {
            summary.count(
                communication::EMPTY_POLLS,
                repeat.cycle[0].function,
                repeat.count,
            );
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

/// A tag in the world for each tag of each communicator, and (`None`) for its collectives.
struct Tags(FxHashMap<(CommId, Option<u32>), u32>);

impl Tags {
    /// The world's own tags stay as they are.
    fn new(census: &Census) -> Self {
        let of_messages = census
            .channels()
            .map(|channel| (channel.comm, Some(channel.tag)));
        let of_collectives = census.communicators().map(|comm| (comm, None));
        let keys: BTreeSet<_> = of_messages.chain(of_collectives).collect();
        let mut free = (0..).filter(|&tag| !keys.contains(&(CommId::WORLD, Some(tag))));
        let assign = |&key: &(CommId, Option<u32>)| match key {
            (CommId::WORLD, Some(tag)) => Some((key, tag)),
            _ => Some((key, free.next()?)),
        };
        Self(keys.iter().filter_map(assign).collect())
    }

    fn of(&self, comm: CommId, tag: Option<u32>) -> u32 {
        self.0.get(&(comm, tag)).copied().unwrap_or(0)
    }
}

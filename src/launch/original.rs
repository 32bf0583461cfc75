//! Refusing a replay that cannot work, before it has cost any machine time.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use provscope_trace::calls::CallLog;
use provscope_trace::manifest::Manifest;
use provscope_trace::rank::RankInfo;
use provscope_trace::stream::{Ending, Pieces, Stream};
use provscope_trace::{layout, map, schedule};

use super::directory;
use super::launcher::Seat;
use crate::os::progress::with_bar;

/// `ranks` is the size of the coming job, where that is known. Inside a launcher, each process
/// checks its own rank's files.
pub fn check(original: &Path, ranks: Option<u32>, seat: Option<&Seat>) -> Result<()> {
    let name = original.display();
    Manifest::read(original).with_context(|| {
        format!("cannot replay {name}, which must be a provscope run, not a ProvScopeMPI text run")
    })?;
    let Some(&first) = directory::ranks(original).first() else {
        bail!("cannot replay {name}: no rank was recorded in it; record it again");
    };
    let damaged = || format!("cannot replay {name}, which is damaged; copy or record it again");
    let size = RankInfo::read(&layout::rank(original, first))
        .with_context(damaged)?
        .size;
    if let Some(ranks) = ranks {
        ensure!(
            ranks == size,
            "{name} was recorded on {size} ranks, and this job has {ranks}; replay it on {size}"
        );
    }
    let share = seat.map_or(0..size, |seat| seat.rank..seat.rank + 1);
    check_ranks(original, share).with_context(damaged)
}

fn check_ranks(run: &Path, ranks: std::ops::Range<u32>) -> Result<()> {
    let mut modules = BTreeSet::new();
    with_bar(|progress| {
        progress.begin("checking the original", ranks.len() as u64);
        for rank in ranks {
            let directory = layout::rank(run, rank);
            modules.extend(RankInfo::read(&directory)?.modules);
            check_streams(&directory)?;
            progress.advance(1)?;
        }
        anyhow::Ok(())
    })?;
    for hash in modules {
        let path = layout::map(run, hash);
        let bytes = layout::read(&path).with_context(|| path.display().to_string())?;
        ensure!(
            map::module_hash(&bytes) == hash,
            "{} has changed",
            path.display()
        );
    }
    Ok(())
}

fn check_streams(rank: &Path) -> Result<()> {
    let log = CallLog::open(rank).with_context(|| format!("the calls in {}", rank.display()))?;
    if let Ending::Broken(problem) = log.ending() {
        bail!("{problem}");
    }
    schedule::read(rank, |_| {})?;
    let mut streams = vec![rank.join(layout::CALLS)];
    for entry in fs::read_dir(rank)? {
        let path = entry?.path();
        if path.extension().is_some_and(|kind| kind == "blocks") {
            streams.push(path);
        }
    }
    streams.iter().try_for_each(|path| check_stream(path))
}

/// A killed run is not damaged: it replays as far as it went.
fn check_stream(path: &Path) -> Result<()> {
    let stream = Stream::open(path, |_| 0).with_context(|| path.display().to_string())?;
    if let Some(Ending::Broken(problem)) = stream.ending() {
        bail!("{problem}");
    }
    let mut offset = 0;
    while let Some(piece) = stream.piece(offset).map_err(anyhow::Error::msg)? {
        offset = piece.offset + piece.bytes.len() as u64;
    }
    Ok(())
}

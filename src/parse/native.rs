//! Runs that provscope recorded.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use provscope_trace::format::{self, RankReader, RunReader, layout};
use provscope_trace::program::LoadedModule;
use provscope_trace::rank::MAX_RANKS;
use provscope_trace::strands::Stitched;
use provscope_trace::surroundings::Surroundings;
use provscope_trace::symbols::Symbols;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::rank::{Rank, check_presence};
use super::run::{Run, Store};
use super::stamp;
use super::stitched::StitchedRanks;

pub(super) struct Directory {
    pub reader: RunReader,
    pub symbols: Symbols,
    /// The error says what is damaged.
    pub surroundings: Result<Option<Surroundings>, String>,
    /// Each map that is there, with what is wrong with it.
    maps: FxHashMap<u64, Option<String>>,
    /// The stamp of each file that all ranks share, as it was when the run was opened.
    pub shared: FxHashSet<u64>,
    stitched: StitchedRanks,
}

pub(super) fn open(path: &Path) -> Result<Run> {
    let reader = RunReader::open(path)?;
    let shared = shared_stamps(&reader);
    let rank_count = count_ranks(&reader)?;
    let mut notes = Vec::new();
    let symbols = reader.symbols();
    let failed_a_read = matches!(symbols, Err(format::Error::Unreadable { .. }));
    let symbols = symbols.unwrap_or_else(|problem| {
        notes.push(format!("call sites have no names: {problem}"));
        Symbols::default()
    });
    let hashes = reader.maps().context("cannot read the maps")?;
    let loaded: Vec<_> = hashes.par_iter().map(|&it| reader.module(it)).collect();
    let problems = loaded.iter().map(|module| module.as_ref().err().cloned());
    let maps = hashes.into_iter().zip(problems).collect();
    let modules: Vec<LoadedModule> = loaded.into_iter().flatten().collect();
    let mut functions = modules.iter().flat_map(|module| &module.map.functions);
    let traces_main = functions.any(|function| function.is_main());
    let store = Store::Native(Box::new(Directory {
        stitched: StitchedRanks::of(path, sum(&shared)),
        surroundings: reader.surroundings().map_err(|problem| problem.to_string()),
        reader,
        symbols,
        maps,
        shared,
    }));
    let mut run = Run::new(path, rank_count, modules, store);
    run.notes = notes;
    (run.traces_main, run.failed_a_read) = (traces_main, failed_a_read.into());
    Ok(run)
}

/// Maps are left out, since their names are their checksums and a running job may add more.
fn shared_stamps(run: &RunReader) -> FxHashSet<u64> {
    let files = run.shared_files().into_iter();
    let files = files.filter(|(path, _)| !path.starts_with(layout::maps(&run.path)));
    files.map(|(_, file)| stamp::of(&file)).collect()
}

fn sum(stamps: &FxHashSet<u64>) -> u64 {
    stamps.iter().copied().fold(0, u64::wrapping_add)
}

/// The size of the world, which counts ranks that left nothing.
fn count_ranks(run: &RunReader) -> Result<u32> {
    let ranks = run.ranks().context("cannot read the ranks")?;
    let last = ranks.last().with_context(|| {
        format!(
            "{} holds no rank: the command started no MPI or instrumented program, or the run was \
             copied in part; record or copy it again",
            layout::ranks(&run.path).display()
        )
    })?;
    let stated = (ranks.iter()).find_map(|&rank| Some(run.rank(rank).ok()?.info().ok()?.size));
    let count = last.saturating_add(1).max(stated.unwrap_or(0));
    ensure!(
        count <= MAX_RANKS,
        "{} has {count} ranks, and the limit is {MAX_RANKS}",
        run.path.display()
    );
    check_presence(&run.path, count, ranks.len())?;
    Ok(count)
}

impl Directory {
    pub fn shared_stamp(&self) -> u64 {
        sum(&self.shared)
    }

    pub fn stamp(&self, rank: u32) -> Option<u64> {
        stamp::of_files(&self.reader.rank_files(rank).ok()?).ok()
    }

    /// False once the job has ended, or another has been recorded in its place.
    pub fn is_as_opened(&self) -> bool {
        shared_stamps(&self.reader) == self.shared
    }

    pub fn rank(&self, number: u32, with_blocks: bool, start: Option<u64>) -> Rank {
        let mut rank = Rank::default();
        // This comes first, so that a stream is never cached under the stamp of later files.
        let stamp = (with_blocks && start.is_none())
            .then(|| self.stamp(number))
            .flatten();
        let Some(files) = rank.unless_damaged(self.reader.rank(number)) else {
            return rank;
        };
        let files = files.start_only(start.unwrap_or(u64::MAX));
        rank.info = rank.unless_damaged(files.info());
        if let Some(other) = rank.info.take_if(|info| info.rank != number) {
            let path = files.path().display();
            (rank.problems).push(format!("{path} holds the record of rank {}", other.rank));
        }
        rank.unless_damaged(files.check());
        rank.calls = rank.unless_damaged(files.calls());
        let modules = rank.info.as_ref().map_or(&[][..], |info| &info.modules);
        let is_traced = !modules.is_empty() || files.threads().is_ok_and(|all| all.contains(&0));
        (rank.problems).extend(modules.iter().find_map(|&hash| self.map_problem(hash)));
        if with_blocks && let Some(info) = &rank.info {
            rank.unless_damaged(files.schedule(info, |_| {}));
        }
        if with_blocks && is_traced {
            self.add_blocks(&mut rank, &files, number, stamp);
        }
        rank.problems.dedup();
        rank.files = Some(files);
        rank
    }

    fn add_blocks(&self, rank: &mut Rank, files: &RankReader, number: u32, stamp: Option<u64>) {
        match rank.unless_damaged(self.stitched.get(files, number, stamp)) {
            Some(Some(Stitched { stream, owners })) => {
                (rank.blocks, rank.owners) = (Some(stream.into()), Some(owners.into()));
            }
            Some(None) => rank.blocks = rank.unless_damaged(files.blocks(0)).map(Arc::new),
            None => {}
        }
    }

    fn map_problem(&self, hash: u64) -> Option<String> {
        let path = || layout::map(&self.reader.path, hash);
        let missing = || Some(format!("{} is missing", path().display()));
        self.maps.get(&hash).cloned().unwrap_or_else(missing)
    }
}

//! Runs that provscope recorded.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use provscope_trace::calls::CallLog;
use provscope_trace::layout::{self, MAX_RANKS};
use provscope_trace::manifest::{self, Manifest, Symbols};
use provscope_trace::program::LoadedModule;
use provscope_trace::rank::RankInfo;
use provscope_trace::strands::Stitched;
use provscope_trace::stream::Stream;
use provscope_trace::{schedule, token};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::kept::StitchedRanks;
use super::{Rank, Run, Store, stamp};

pub(super) struct Directory {
    pub manifest: Manifest,
    pub symbols: Symbols,
    /// Each map that is there, with what is wrong with it.
    maps: FxHashMap<u64, Option<String>>,
    /// Of the files that all ranks share, from before they were read.
    pub stamp: u64,
    /// The stamp of each copy of a source file.
    pub sources: FxHashSet<u64>,
    stitched: StitchedRanks,
}

pub(super) fn open(path: &Path) -> Result<Run> {
    let (stamp, sources) = shared_stamps(path);
    let manifest = Manifest::read(path)?;
    let rank_count = count_ranks(path)?;
    let mut notes = Vec::new();
    let symbols = Symbols::read(path);
    let failed_a_read = matches!(symbols, Err(manifest::Error::Unreadable { .. }));
    let symbols = symbols.unwrap_or_else(|problem| {
        notes.push(format!("call sites have no names: {problem}"));
        Symbols::default()
    });
    let mut hashes = numbered(&layout::maps(path), |name| {
        u64::from_str_radix(name.strip_suffix(".map")?, 16).ok()
    })?;
    hashes.sort_unstable();
    let loaded: Vec<_> = hashes
        .par_iter()
        .map(|&hash| load_map(path, hash))
        .collect();
    let problems = loaded.iter().map(|module| module.as_ref().err().cloned());
    let maps = hashes.into_iter().zip(problems).collect();
    let modules: Vec<LoadedModule> = loaded.into_iter().flatten().collect();
    let mut functions = modules.iter().flat_map(|module| &module.map.functions);
    let traces_main = functions.any(|function| function.name == "main");
    let store = Store::Native(Box::new(Directory {
        manifest,
        symbols,
        maps,
        stamp,
        sources,
        stitched: StitchedRanks::of(path, stamp),
    }));
    Ok(Run {
        traces_main,
        failed_a_read: failed_a_read.into(),
        ..Run::new(path, rank_count, modules, notes, store)
    })
}

/// Gives [`Directory::stamp`] and [`Directory::sources`]. Other files in the run, such as a report,
/// do not count.
fn shared_stamps(run: &Path) -> (u64, FxHashSet<u64>) {
    let mut sources = FxHashSet::default();
    // A run need not have sources.
    _ = stamp::each(
        &layout::sources(run),
        |_| true,
        |_, it| _ = sources.insert(it),
    );
    let files = [layout::manifest(run), Symbols::path(run)];
    let files = files.iter().filter_map(|file| stamp::of_file(file));
    let all = files.chain(sources.iter().copied());
    (all.fold(0, u64::wrapping_add), sources)
}

fn load_map(run: &Path, hash: u64) -> Result<LoadedModule, String> {
    let path = layout::map(run, hash);
    let bytes = layout::read(&path).map_err(|cause| cause.to_string());
    let module = bytes.and_then(
        |bytes| match provscope_trace::map::module_hash(&bytes) == hash {
            true => LoadedModule::decode(&bytes),
            false => Err("it fails its checksum".to_owned()),
        },
    );
    module.map_err(|cause| format!("{}: {cause}", path.display()))
}

/// The size of the world, which counts ranks that left nothing.
fn count_ranks(run: &Path) -> Result<u32> {
    let directory = layout::ranks(run);
    let mut ranks = numbered(&directory, |name| name.parse::<u32>().ok())?;
    ranks.sort_unstable();
    let last = ranks.last().with_context(|| {
        format!(
            "{} holds no rank: the command started no MPI or instrumented program, or the run was \
             copied in part; record or copy it again",
            directory.display()
        )
    })?;
    let stated = ranks.iter().find_map(|&rank| {
        let directory = layout::rank(run, rank);
        real_directory(&directory).ok()?;
        RankInfo::read(&directory).ok()
    });
    let count = last
        .saturating_add(1)
        .max(stated.map_or(0, |info| info.size));
    ensure!(
        count <= MAX_RANKS,
        "{} has {count} ranks, and the limit is {MAX_RANKS}",
        run.display()
    );
    super::check_presence(run, count, ranks.len())?;
    Ok(count)
}

/// The numbers in the names of a directory's entries. None if there is no such directory.
fn numbered<T>(directory: &Path, number: impl Fn(&str) -> Option<T>) -> Result<Vec<T>> {
    let list = || {
        real_directory(directory)?;
        let mut numbers = Vec::new();
        for entry in fs::read_dir(directory)? {
            numbers.extend(entry?.file_name().to_str().and_then(&number));
        }
        io::Result::Ok(numbers)
    };
    match list() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        numbers => numbers.with_context(|| format!("cannot read {}", directory.display())),
    }
}

/// A link could lead out of the run.
pub(super) fn real_directory(path: &Path) -> io::Result<()> {
    match path.symlink_metadata()?.is_dir() {
        true => Ok(()),
        false => Err(io::Error::other("it is a link or file, not a directory")),
    }
}

impl Directory {
    /// False once the job has ended, or another has been recorded in its place.
    pub fn is_as_opened(&self, run: &Path) -> bool {
        shared_stamps(run).0 == self.stamp
    }

    pub fn rank(&self, run: &Path, number: u32, with_blocks: bool) -> Rank {
        let directory = layout::rank(run, number);
        let located = |path: &Path, cause| layout::named(path, cause).to_string();
        let mut rank = Rank::default();
        if let Err(cause) = real_directory(&directory) {
            rank.problems.push(located(&directory, cause));
            return rank;
        }
        match RankInfo::read(&directory) {
            Ok(info) if info.rank == number => rank.info = Some(info),
            Ok(info) => rank.problems.push(format!(
                "{} holds the record of rank {}",
                directory.display(),
                info.rank
            )),
            Err(cause) => rank.problems.push(cause.to_string()),
        }
        match CallLog::open(&directory) {
            Ok(calls) => rank.calls = Some(calls),
            Err(cause) => rank
                .problems
                .push(located(&directory.join(layout::CALLS), cause)),
        }
        let modules = rank.info.as_ref().map_or(&[][..], |info| &info.modules);
        rank.problems
            .extend(modules.iter().find_map(|&hash| self.map_problem(run, hash)));
        if with_blocks
            && rank.info.is_some()
            && let Err(cause) = schedule::read(&directory, |_| {})
        {
            rank.problems.push(cause.to_string());
        }
        let blocks = directory.join(layout::blocks(0));
        if with_blocks && (!modules.is_empty() || blocks.exists()) {
            match self.stitched.get(&directory, number) {
                Ok(Some(Stitched { stream, owners })) => {
                    (rank.blocks, rank.owners) = (Some(stream.into()), Some(owners.into()));
                }
                Ok(None) => match Stream::open(&blocks, token::whole_prefix) {
                    Ok(stream) => rank.blocks = Some(Arc::new(stream)),
                    Err(cause) => rank.problems.push(located(&blocks, cause)),
                },
                Err(cause) => rank.problems.push(cause.to_string()),
            }
        }
        rank
    }

    fn map_problem(&self, run: &Path, hash: u64) -> Option<String> {
        let missing = || Some(format!("{} is missing", layout::map(run, hash).display()));
        self.maps.get(&hash).cloned().unwrap_or_else(missing)
    }
}

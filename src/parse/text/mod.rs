//! ProvScopeMPI's text runs, converted in memory into the native form, so that one aligner serves.
//!
//! ```text
//! .tr  -> trace ---> frames -> survey -> graph (with loops.dot) -> the map
//! .txt -> log   -------------> agreement -> tokens              -> block streams
//! ```
//!
//! Text has no program map, so the runs of a pair are read together and share one, made from the
//! edges seen in either. Each file is read once; the later passes go over compressed numbers.

mod agreement;
mod files;
mod frames;
mod graph;
mod lines;
mod log;
mod loops;
mod names;
mod nesting;
mod survey;
mod tokens;
mod trace;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};
use provscope_trace::map;
use provscope_trace::program::LoadedModule;
use provscope_trace::stream::Ending;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Rank, Run};
use crate::progress::Progress;
use agreement::Agreement;
use files::Folder;
use graph::Graph;
use log::{Log, Placed};
use loops::Loops;
use names::Names;
use survey::Survey;
use tokens::{Calls, Encoder};
use trace::Trace;

pub use files::{LOOPS, Part};
pub use names::{Kind, Name};

/// Whether the directory has any of the format's files.
pub(super) fn recognises(path: &Path) -> bool {
    Folder::list(path).is_ok_and(|folder| !folder.is_empty() || path.join(LOOPS).exists())
}

/// Reads runs together, since the order of blocks comes from the edges seen in any of them.
pub(super) fn open<const N: usize>(
    paths: [&Path; N],
    loops: Option<&Path>,
    progress: &Progress,
) -> Result<[Run; N]> {
    let folders: Vec<_> = paths.into_iter().map(Folder::list).collect::<Result<_>>()?;
    let mut notes: [Vec<String>; N] = std::array::from_fn(|_| Vec::new());
    let (names, runs) = read_files(&folders, progress)?;
    let loops = find_loops(&folders, loops, &mut notes[0])?;
    let surveys: Vec<_> = runs.par_iter().map(|run| survey(run, &names)).collect();
    check_related(&folders, &surveys, &names)?;
    let survey = surveys
        .iter()
        .fold(Survey::new(&names.blocks), Survey::merge);
    let graph = Graph::new(&names, &survey, &loops)?;
    if let [first, others @ ..] = &graph.misfits[..] {
        notes[0].push(format!(
            "{LOOPS} contradicts the traces of {first} and {} other functions, so their loops \
             are inferred; is it from another build?",
            others.len()
        ));
    }
    for (side, notes) in notes.iter_mut().enumerate() {
        notes.extend(notes_on(&folders, side, &runs[side]));
    }
    let hash = map::module_hash(&graph.module.encode());
    let encoder = Encoder::new(&names.blocks, &survey, &graph.mapped, hash);
    let mut ranks = convert(&folders, &runs, &encoder, progress)?;
    let module = LoadedModule {
        hash,
        map: Arc::new(graph.module),
    };
    Ok(std::array::from_fn(|side| {
        let (ranks, notes) = (
            std::mem::take(&mut ranks[side]),
            std::mem::take(&mut notes[side]),
        );
        Run::from_text(paths[side], vec![module.clone()], ranks, notes)
    }))
}

/// One rank of one run, as read.
struct Files {
    trace: Option<Trace>,
    /// Only where every run has one for this rank.
    log: Option<Log>,
}

impl Files {
    fn placed(&self) -> &[Placed] {
        self.log.as_ref().map_or(&[], |log| &log.placed)
    }
}

fn read_files(folders: &[Folder], progress: &Progress) -> Result<(Names, Vec<Vec<Files>>)> {
    let counts: Vec<_> = folders
        .iter()
        .map(Folder::rank_count)
        .collect::<Result<_>>()?;
    progress.begin(
        "reading traces",
        folders.iter().map(Folder::trace_bytes).sum(),
    );
    let names = Mutex::default();
    let read_rank = |folder: &Folder, rank, rank_count| {
        let trace = folder.file(rank, Part::Trace);
        let mut trace = trace
            .map(|path| Trace::read(path, &names, progress))
            .transpose()?;
        let all_logged = folders
            .iter()
            .all(|any| any.file(rank, Part::Log).is_some());
        let log = folder.file(rank, Part::Log).filter(|_| all_logged);
        let log = log
            .map(|path| Log::read(path, rank, rank_count))
            .transpose()?;
        // A trace may also be cut between two lines, which shows if the log goes on.
        let last_call = log.as_ref().and_then(|log| log.placed.last());
        if let Some((trace, call)) = trace.as_mut().zip(last_call)
            && call.lines_before > trace.len
        {
            trace.ending = trace.ending.clone().or_worse(Ending::Killed);
        }
        Ok(Files { trace, log })
    };
    let read_run = |(folder, rank_count): (&Folder, u32)| {
        let ranks = (0..rank_count).into_par_iter().with_max_len(1);
        let ranks: Vec<Files> = ranks
            .map(|rank| read_rank(folder, rank, rank_count))
            .collect::<Result<_>>()?;
        let mut traces = ranks.iter().flat_map(|files| &files.trace);
        ensure!(
            traces.any(|trace| trace.len > 0 || trace.ending != Ending::Closed),
            "every .record<N>.tr in {} is empty; was the program built with ProvScopeMPI's pass?",
            folder.path.display()
        );
        Ok(ranks)
    };
    let runs = folders
        .par_iter()
        .zip(counts)
        .map(read_run)
        .collect::<Result<_>>()?;
    Ok((
        names.into_inner().unwrap_or_else(PoisonError::into_inner),
        runs,
    ))
}

/// It is written at compile time, so there is often just one copy.
fn find_loops(folders: &[Folder], named: Option<&Path>, notes: &mut Vec<String>) -> Result<Loops> {
    if let Some(path) = named {
        return Loops::named(path);
    }
    let own = folders
        .par_iter()
        .filter_map(|folder| Loops::of(folder).transpose());
    let own: Vec<_> = own.collect::<Result<_>>()?;
    if let [first, second] = &own[..]
        && first != second
    {
        let [first, second] = [first, second].map(|loops| {
            loops
                .0
                .keys()
                .filter(|name| *name != "main")
                .collect::<FxHashSet<_>>()
        });
        let shared = first.intersection(&second).count();
        ensure!(
            2 * shared >= first.len().min(second.len()),
            unrelated(folders)
        );
        notes.push(format!(
            "the runs' {LOOPS} differ, so they are of two builds and equal names may be \
             different blocks; the first run's is used"
        ));
    }
    let beside = folders
        .iter()
        .filter_map(|folder| Loops::beside(folder).transpose());
    let found = own.into_iter().map(Ok).chain(beside).next().transpose()?;
    Ok(found.unwrap_or_else(|| {
        notes.push(format!(
            "there is no {LOOPS} in the runs or their parent, so loops are inferred from the \
             traces; name one with --loops"
        ));
        Loops::default()
    }))
}

fn survey(run: &[Files], names: &Names) -> Survey {
    let empty = || Survey::new(&names.blocks);
    let add = |mut survey: Survey, files: &Files| {
        if let Some(trace) = &files.trace {
            survey.add(trace, &names.blocks, files.placed());
        }
        survey
    };
    (run.par_iter().fold(empty, add)).reduce(empty, |own, other| own.merge(&other))
}

/// Runs of one program have at least the function in common that calls `MPI_Init`.
fn check_related(folders: &[Folder], surveys: &[Survey], names: &Names) -> Result<()> {
    let functions = |survey: &Survey| -> FxHashSet<u32> {
        let ran = names
            .blocks
            .iter()
            .zip(&survey.0)
            .filter(|(_, seen)| seen.ran);
        ran.map(|(block, _)| block.function).collect()
    };
    if let [first, second] = &surveys.iter().map(functions).collect::<Vec<_>>()[..] {
        ensure!(
            first.is_empty() || second.is_empty() || !first.is_disjoint(second),
            unrelated(folders)
        );
    }
    Ok(())
}

fn unrelated(folders: &[Folder]) -> String {
    format!(
        "{} and {} are runs of unrelated programs: they share few functions or none; record the \
         same program twice",
        folders[0].path.display(),
        folders[1].path.display()
    )
}

fn notes_on(folders: &[Folder], side: usize, run: &[Files]) -> Vec<String> {
    let folder = &folders[side];
    let dropped = run.iter().flat_map(|files| {
        let trace = files
            .trace
            .as_ref()
            .and_then(|trace| trace.dropped.as_ref());
        trace
            .into_iter()
            .chain(files.log.as_ref().and_then(|log| log.dropped.as_ref()))
    });
    let mut notes: Vec<_> = dropped
        .take(1)
        .map(|why| format!("{why}; it is taken as cut off by a kill"))
        .collect();
    let unlogged = (0..run.len() as u32).find(|&rank| folder.file(rank, Part::Log).is_none());
    if let Some(rank) = unlogged {
        notes.push(format!(
            "{}; without a rank's log in each run, its messages are not compared and polling \
             noise is not recognised",
            folder.missing(rank, Part::Log)
        ));
    }
    notes
}

/// Gives each run's ranks.
fn convert(
    folders: &[Folder],
    runs: &[Vec<Files>],
    encoder: &Encoder,
    progress: &Progress,
) -> Result<Vec<Vec<Rank>>> {
    let rank_count = runs.iter().map(Vec::len).max().unwrap_or(0);
    progress.begin(
        "converting traces",
        runs.iter().map(Vec::len).sum::<usize>() as u64,
    );
    let agree = |rank: usize| {
        let mut agreement = Agreement::default();
        let sides = runs.iter().filter_map(|run| run.get(rank));
        if sides.clone().any(|files| !files.placed().is_empty()) {
            for (trace, files) in sides.filter_map(|files| Some((files.trace.as_ref()?, files))) {
                agreement.add(trace, encoder.blocks, encoder.survey, files.placed());
            }
        }
        agreement
    };
    let agreements: Vec<_> = (0..rank_count).into_par_iter().map(agree).collect();
    let convert_rank = |folder: &Folder, number: usize, files: &Files| {
        let mut rank = Rank {
            calls: files.log.as_ref().map(|log| log.calls.clone()),
            ..Rank::default()
        };
        match files
            .trace
            .as_ref()
            .zip(folder.file(number as u32, Part::Trace))
        {
            Some((trace, path)) => {
                let log_len = rank.calls.as_ref().map_or(0, |log| log.len());
                let calls = Calls::new(&agreements[number], files.placed(), log_len);
                rank.blocks = Some(Arc::new(encoder.encode(
                    path.display().to_string(),
                    trace,
                    calls,
                )?));
            }
            None => rank
                .problems
                .push(folder.missing(number as u32, Part::Trace)),
        }
        progress.advance(1)?;
        Ok(rank)
    };
    let convert_run = |(folder, run): (&Folder, &Vec<Files>)| {
        let ranks = run.par_iter().enumerate();
        ranks
            .map(|(number, files)| convert_rank(folder, number, files))
            .collect()
    };
    folders.par_iter().zip(runs).map(convert_run).collect()
}

//! Reads the traces and logs of all ranks, on all cores.

use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use itertools::Itertools;
use provscope_trace::calls::Group;
use provscope_trace::stream::Ending;
use rayon::prelude::*;

use super::files::{Folder, Part};
use super::log::{Log, Placed};
use super::names::Names;
use super::trace::Trace;
use crate::os::progress::Progress;

/// One rank of one run, as read.
pub(super) struct Files {
    pub trace: Option<Trace>,
    /// Only where every run has one for this rank.
    pub log: Option<Log>,
}

impl Files {
    pub fn placed(&self) -> &[Placed] {
        self.log.as_ref().map_or(&[], |log| &log.placed)
    }
}

/// Gives each run's ranks.
pub(super) fn read_files(
    folders: &[Folder],
    progress: &Progress,
) -> Result<(Names, Vec<Vec<Files>>)> {
    let counts: Vec<_> = folders.iter().map(Folder::rank_count).try_collect()?;
    let bytes = folders.iter().map(Folder::trace_bytes).sum();
    progress.begin("reading traces", bytes);
    let names = Mutex::default();
    let read_rank = |folder: &Folder, rank, world: &Group| {
        let trace = folder.file(rank, Part::Trace);
        let trace = trace.map(|path| Trace::read(path, &names, progress));
        let mut trace = trace.transpose()?;
        let all_logged = folders.iter().all(|it| it.file(rank, Part::Log).is_some());
        let log = folder.file(rank, Part::Log).filter(|_| all_logged);
        let log = log.map(|path| Log::read(path, rank, world)).transpose()?;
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
        let world = (0..rank_count).collect();
        let ranks = (0..rank_count).into_par_iter().with_max_len(1);
        let ranks: Vec<Files> = ranks
            .map(|rank| read_rank(folder, rank, &world))
            .collect::<Result<_>>()?;
        let mut traces = ranks.iter().flat_map(|files| &files.trace);
        ensure!(
            traces.any(|trace| trace.len > 0 || trace.ending != Ending::Closed),
            "every .record<N>.tr in {} is empty; was the program built with ProvScopeMPI's pass?",
            folder.path.display()
        );
        Ok(ranks)
    };
    let runs = folders.par_iter().zip(counts).map(read_run);
    let runs = runs.collect::<Result<_>>()?;
    let names = names.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok((names, runs))
}

/// What the user should know about how a run was read.
pub(super) fn notes_on(folder: &Folder, run: &[Files]) -> Vec<String> {
    let dropped = run.iter().find_map(|files| {
        let trace = files.trace.as_ref().and_then(|it| it.dropped.as_ref());
        trace.or_else(|| files.log.as_ref()?.dropped.as_ref())
    });
    let mut notes =
        Vec::from_iter(dropped.map(|why| format!("{why}; it is taken as cut off by a kill")));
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

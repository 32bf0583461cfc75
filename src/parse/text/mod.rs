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
mod convert;
mod files;
mod frames;
mod graph;
mod lines;
mod log;
mod loops;
mod names;
mod nesting;
mod read;
mod related;
mod survey;
mod tokens;
mod trace;

use std::mem::take;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use provscope_trace::program::LoadedModule;
use rayon::prelude::*;

use super::Run;
use crate::os::progress::Progress;
use files::Folder;
use graph::Graph;
use loops::Loops;
use names::Names;
use read::Files;
use survey::Survey;
use tokens::Encoder;

pub(super) use files::is_read;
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
    let (names, runs) = read::read_files(&folders, progress)?;
    let loops = find_loops(&folders, loops, &mut notes[0])?;
    let surveys: Vec<_> = runs.par_iter().map(|run| survey(run, &names)).collect();
    related::check_traces(&folders, &surveys, &names)?;
    let empty = Survey::new(&names.blocks);
    let survey = surveys.iter().fold(empty, Survey::merge);
    let graph = Graph::new(&names, &survey, &loops)?;
    if let Some(first) = &graph.contradicted {
        notes[0].push(format!(
            "{LOOPS} contradicts the traces of {first}; loops are inferred in each function where \
             it does. Is it from another build?"
        ));
    }
    for (side, notes) in notes.iter_mut().enumerate() {
        notes.extend(read::notes_on(&folders[side], &runs[side]));
    }
    let encoder = Encoder {
        blocks: &names.blocks,
        survey: &survey,
        mapped: &graph.mapped,
    };
    let mut ranks = convert::convert(&folders, &runs, &encoder, progress)?;
    let module = LoadedModule {
        hash: graph.hash,
        map: Arc::new(graph.module),
    };
    Ok(std::array::from_fn(|side| {
        let mut run = Run::from_text(paths[side], &module, take(&mut ranks[side]));
        run.notes = take(&mut notes[side]);
        run
    }))
}

/// `loops.dot` is written at compile time, so two runs often have just one copy between them.
fn find_loops(folders: &[Folder], named: Option<&Path>, notes: &mut Vec<String>) -> Result<Loops> {
    if let Some(path) = named {
        return Loops::named(path);
    }
    let own = |folder: &Folder| Loops::in_directory(&folder.path).transpose();
    let own: Vec<_> = folders.par_iter().filter_map(own).collect::<Result<_>>()?;
    if let [first, second] = &own[..]
        && first != second
    {
        related::check_loops(folders, [first, second])?;
        notes.push(format!(
            "the runs' {LOOPS} differ, so they are of two builds and equal names may be \
             different blocks; the first run's is used"
        ));
    }
    let parents = folders.iter().map(|folder| folder.path.join(".."));
    let beside = parents.filter_map(|parent| Loops::in_directory(&parent).transpose());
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

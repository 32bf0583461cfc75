//! Refuses text runs of two programs. They share one inferred map, so the aligner cannot tell.

use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;

use super::files::Folder;
use super::loops::Loops;
use super::names::Names;
use super::survey::Survey;

/// A `loops.dot` lists every function, and two builds of one program share most of them.
pub(super) fn check_loops(folders: &[Folder], loops: [&Loops; 2]) -> Result<()> {
    let [first, second] =
        loops.map(|it| FxHashSet::from_iter(it.0.keys().filter(|name| *name != "main")));
    let shared = first.intersection(&second).count();
    let fewest = first.len().min(second.len());
    ensure!(2 * shared >= fewest, unrelated(folders));
    Ok(())
}

/// Runs of one program have at least the function in common that calls `MPI_Init`.
pub(super) fn check_traces(folders: &[Folder], surveys: &[Survey], names: &Names) -> Result<()> {
    let functions = |survey: &Survey| -> FxHashSet<u32> {
        let blocks = names.blocks.iter().zip(&survey.0);
        let ran = blocks.filter(|(_, seen)| seen.ran);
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

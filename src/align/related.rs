//! Refuses to compare runs of unrelated programs, or with different numbers of ranks.

use anyhow::{Result, ensure};
use provscope_trace::position::FunctionIndex;
use provscope_trace::program::Program;
use rustc_hash::FxHashSet;

use crate::findings::Place;
use crate::parse::Run;
use provscope_trace::identity::base_name;

/// Any two C++ programs share these.
const LIBRARY_PREFIXES: [&str; 6] = ["_ZSt", "_ZNS", "_ZNKS", "_ZN9__gnu", "_ZNK9__gnu", "__cxx_"];

pub(super) fn check_rank_counts([first, second]: &[Run; 2]) -> Result<()> {
    ensure!(
        first.rank_count == second.rank_count,
        "{} has {} ranks and {} has {}; text runs hold no results, so record both with the \
         same number of ranks",
        first.path.display(),
        first.rank_count,
        second.path.display(),
        second.rank_count
    );
    Ok(())
}

/// Two builds are of one program if `main` is in the same file, or most functions have namesakes.
pub(super) fn check_programs(runs: &[Run; 2], program: &Program) -> Result<()> {
    let name = |function: FunctionIndex| program.function(function).name.as_str();
    let mains = [0, 1].map(|side| {
        program
            .functions_of(side)
            .find(|&it| program.function(it).is_main())
    });
    let files = mains.map(|main| Place::of_node(program, program.entry(main?)).file);
    let files = files.each_ref().map(|file| file.as_deref().map(base_name));
    let own =
        |name: &&str| *name != "main" && !LIBRARY_PREFIXES.iter().any(|it| name.starts_with(it));
    let names =
        [0, 1].map(|side| FxHashSet::from_iter(program.functions_of(side).map(name).filter(own)));
    let fewest = names[0].len().min(names[1].len());
    let most = names[0].len().max(names[1].len());
    // A text run names only the functions that ran, which may be few if it crashed.
    let needed = if files[0].is_some() { most } else { fewest };
    let shared = names[0].intersection(&names[1]).count();
    let is_same = |main: Option<_>| main.is_some_and(|main| !program.is_changed(main));
    let same_main = mains.into_iter().all(is_same);
    ensure!(
        program.is_one_build()
            || (files[0].is_some() && files[0] == files[1])
            || (same_main && fewest == 0)
            || (shared > 0 && 2 * shared >= needed),
        "{} and {} are runs of unrelated programs: they share {shared} of {} functions; \
         record the same program, or an edit of it, twice",
        runs[0].path.display(),
        runs[1].path.display(),
        names[0].union(&names[1]).count() + 1,
    );
    Ok(())
}

//! Refuses two runs without block traces that are of unrelated programs.

use anyhow::{Result, ensure};
use provscope_trace::calls::{CallLog, Class, Function, SiteId};
use provscope_trace::identity::{base_name, build_of};
use rustc_hash::FxHashSet;

use crate::align::messages::logs;
use crate::parse::Run;

/// The start of a log shows well enough which MPI functions a program uses.
const ENTRIES_READ: usize = 4096;

/// Two programs are related if their calls come from a module, file or function of one name, or
/// failing all names, if they use much the same part of MPI.
pub(in crate::align) fn check_programs(runs: &[Run; 2]) -> Result<()> {
    let ranks = runs.each_ref().map(|run| run.rank_without_blocks(0));
    let Some(logs) = logs(&ranks) else {
        return Ok(());
    };
    let [first, second] = [0, 1].map(|side| names(&runs[side], logs[side]));
    if !first.is_disjoint(&second) {
        return Ok(());
    }
    let [first, second] = logs.map(functions);
    let (shared, all) = (first.intersection(&second), first.union(&second));
    ensure!(
        4 * shared.count() >= 3 * all.count(),
        "{} and {} are runs of unrelated programs: their MPI calls have no module, file or \
         function in common; record the same program, or an edit of it, twice",
        runs[0].path.display(),
        runs[1].path.display(),
    );
    Ok(())
}

fn names<'a>(run: &'a Run, log: &'a CallLog) -> FxHashSet<&'a [u8]> {
    let modules = log.calling_modules();
    let modules = modules.flat_map(|module| [build_of(module), base_name(&module.path).as_bytes()]);
    let symbols = (0..log.sites().len() as u32).filter_map(|site| run.symbol(log, SiteId(site)));
    let sources =
        symbols.flat_map(|it| [it.file.as_deref().map(base_name), it.function.as_deref()]);
    let is_own = |name: &&str| !["main", "MAIN__"].contains(name);
    let sources = sources.flatten().filter(is_own);
    modules.chain(sources.map(str::as_bytes)).collect()
}

fn functions(log: &CallLog) -> FxHashSet<Function> {
    let entries = log.entries().map_while(Result::ok).take(ENTRIES_READ);
    let functions = entries.map(|entry| entry.call(entry.indices().start).function);
    (functions.filter(|function| function.class() != Class::Environment)).collect()
}

//! The headers that sources include. Debug information names only those with code, but one that
//! holds only constants can change a run as well.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use provscope_trace::format::{RunReader, read_plain};
use provscope_trace::source::{Language, is_system};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builds::Build;
use crate::parse::includes;
use crate::toolchain::SearchPath;

/// Another MPI is a changed library, and no edit.
const OF_MPI: [&str; 2] = ["mpi.h", "mpif.h"];

/// A header's name, and the directory to try first. One in angle brackets has none.
type Wanted = (String, Option<PathBuf>);

/// The sources of a build, with all that they include.
pub fn with_headers(run: &RunReader, build: &Build) -> BTreeSet<String> {
    let mut all = BTreeSet::from_iter(build.sources.values().flatten().cloned());
    // A compiler may have named a header by another path.
    let true_path = |path: &String| Some((fs::canonicalize(path).ok()?, path.clone()));
    let mut names = BTreeMap::from_iter(all.iter().filter_map(true_path));
    let directories = all.iter().filter_map(|it| Path::new(it).parent());
    let bases = build.sources.keys().map(|it| it.base.as_path());
    let likely = BTreeSet::from_iter(directories.chain(bases).map(Path::to_owned));
    let mut wanted_by = FxHashMap::default();
    for (search, sources) in &build.sources {
        let forced = search.forced.iter();
        let mut wanted = Vec::from_iter(forced.map(|it| (it.clone(), Some(search.base.clone()))));
        let mut unread = Vec::from_iter(sources.iter().cloned());
        let mut tried = FxHashSet::default();
        loop {
            for path in unread.drain(..) {
                let own = (wanted_by.entry(path)).or_insert_with_key(|path| included(run, path));
                wanted.extend(own.iter().filter(|it| tried.insert((*it).clone())).cloned());
            }
            let Some(header) = wanted.pop() else { break };
            for found in places(&header, search, &likely) {
                let path = found.to_string_lossy().into_owned();
                if !is_system(&path) {
                    unread.push(names.entry(found).or_insert(path).clone());
                }
            }
        }
    }
    all.extend(names.into_values());
    all
}

fn included(run: &RunReader, path: &str) -> Vec<Wanted> {
    let text = run.source(path).or_else(|_| read_plain(path.as_ref()));
    let text = text.unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let directory = Path::new(path).parent().map(Path::to_owned);
    (includes(&text, Language::of(path)).filter(|it| !OF_MPI.contains(&it.name)))
        .map(|it| {
            (
                it.name.to_owned(),
                directory.clone().filter(|_| it.is_quoted),
            )
        })
        .collect()
}

/// The file that the compiler took. If its flags do not tell, each one in a `likely` directory.
fn places(
    (name, beside): &Wanted,
    search: &SearchPath,
    likely: &BTreeSet<PathBuf>,
) -> Vec<PathBuf> {
    let inside = |directory: &PathBuf| {
        let path = directory.join(name);
        path.is_file().then(|| fs::canonicalize(path).ok())?
    };
    let mut directories = beside.iter().chain(search.directories(beside.is_some()));
    match directories.find_map(inside) {
        Some(path) => vec![path],
        // A program named `random` must not pass for `<random>`.
        None if beside.is_none() => Vec::new(),
        None => likely.iter().filter_map(inside).collect(),
    }
}

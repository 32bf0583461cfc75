//! The headers that sources include. Debug information names only those with code, but one that
//! holds only constants can change a run as well.
//!
//! A map has its compiler's own list. This search is for files with no map, and precompiled headers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use provscope_trace::format::{RunReader, read_plain};
use provscope_trace::source::{Language, MPI_HEADERS, is_system};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builds::Build;
use crate::parse::{IncludeKind, includes};
use crate::toolchain::SearchPath;

#[derive(Clone, PartialEq, Eq, Hash)]
struct File {
    /// The path of a file that was found, or the name of one that is wanted.
    name: String,
    /// The directory of the Fortran source that it is a part of, whatever its own ending is.
    fortran: Option<PathBuf>,
}

/// A header, and the directory to try first. One in angle brackets has none.
type Wanted = (File, Option<PathBuf>);

/// The true paths of the files without code that the run's maps name.
pub fn listed_in_maps(run: &RunReader) -> Result<BTreeSet<String>> {
    let mut listed = BTreeSet::new();
    for module in run.maps()?.into_iter().flat_map(|hash| run.module(hash)) {
        let files = module.map.sources().iter().filter(|it| !it.has_code());
        listed.extend(files.map(|it| it.path.clone()));
    }
    Ok(listed)
}

/// The sources of a build, with all that they include. One that is `listed` keeps that path.
pub fn with_headers(run: &RunReader, build: &Build, listed: &BTreeSet<String>) -> BTreeSet<String> {
    let as_listed = |path: &String| listed.get(fs::canonicalize(path).ok()?.to_str()?);
    let named = build.sources.values().flatten();
    let mut all = BTreeSet::from_iter(named.map(|it| as_listed(it).unwrap_or(it).clone()));
    // A compiler may have named a header by another path.
    let true_path = |path: &String| Some((fs::canonicalize(path).ok()?, path.clone()));
    let mut names = BTreeMap::from_iter(all.iter().filter_map(true_path));
    let bases = build.sources.keys().map(|it| it.base.clone());
    let likely = BTreeSet::from_iter(all.iter().filter_map(|it| directory(it)).chain(bases));
    let mut wanted_by = FxHashMap::default();
    for (search, sources) in &build.sources {
        let forced = |name| (File::new(name), Some(search.base.clone()));
        let mut wanted = Vec::from_iter(search.forced.iter().cloned().map(forced));
        let mut unread = Vec::from_iter(sources.iter().cloned().map(File::new));
        let mut tried = FxHashSet::default();
        loop {
            for file in unread.drain(..) {
                let own = (wanted_by.entry(file)).or_insert_with_key(|file| file.included(run));
                wanted.extend(own.iter().filter(|it| tried.insert((*it).clone())).cloned());
            }
            let Some((header, beside)) = wanted.pop() else {
                break;
            };
            for found in places(&header.name, beside, search, &likely) {
                let path = found.to_string_lossy().into_owned();
                if !is_system(&path) {
                    let name = names.entry(found).or_insert(path).clone();
                    let fortran = header.fortran.clone();
                    unread.push(File { name, fortran });
                }
            }
        }
    }
    all.extend(names.into_values());
    all
}

impl File {
    fn new(name: String) -> Self {
        let fortran = directory(&name).filter(|_| Language::of(&name).is_fortran());
        Self { name, fortran }
    }

    fn included(&self, run: &RunReader) -> Vec<Wanted> {
        let text = (run.source(&self.name)).or_else(|_| read_plain(self.name.as_ref()));
        let text = text.unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let wanted = |(name, kind): (&str, _)| {
            let beside = match kind {
                IncludeKind::Quoted => directory(&self.name),
                IncludeKind::Angled => None,
                IncludeKind::Fortran => self.fortran.clone(),
            };
            let (name, fortran) = (name.to_owned(), self.fortran.clone());
            (Self { name, fortran }, beside)
        };
        let all = includes(&text, self.fortran.is_some());
        Vec::from_iter(all.filter(|it| !MPI_HEADERS.contains(&it.0)).map(wanted))
    }
}

fn directory(path: &str) -> Option<PathBuf> {
    Path::new(path).parent().map(Path::to_owned)
}

/// The file that the compiler took. If its flags do not tell, each one in a `likely` directory.
fn places(
    name: &str,
    beside: Option<PathBuf>,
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

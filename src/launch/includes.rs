//! The headers that sources include. Debug information names only those with code, but one that
//! holds only constants can change a run as well.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use provscope_trace::format::{RunReader, read_plain};
use provscope_trace::source::{Language, is_system};
use rustc_hash::FxHashSet;

use super::builds::Build;
use crate::parse::{Include, includes};

/// Another MPI is a changed library, and no edit.
const OF_MPI: [&str; 2] = ["mpi.h", "mpif.h"];

/// The sources of a build, with all that they include.
pub fn with_headers(run: &RunReader, build: &Build) -> BTreeSet<String> {
    let mut search = Search {
        build,
        all: build.sources.clone(),
        known: build.sources.iter().flat_map(fs::canonicalize).collect(),
        unread: build.sources.iter().cloned().collect(),
        tried: FxHashSet::default(),
        searched: FxHashSet::default(),
    };
    for (beside, name) in &build.forced {
        search.look_for(name, Some(beside.clone()));
    }
    while let Some(path) = search.unread.pop() {
        let text = run.source(&path).or_else(|_| read_plain(path.as_ref()));
        let text = text.unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        for Include { name, is_quoted } in includes(&text, Language::of(&path)) {
            let beside = is_quoted.then(|| Path::new(&path).with_file_name(name));
            search.look_for(name, beside);
        }
    }
    search.all
}

struct Search<'a> {
    build: &'a Build,
    all: BTreeSet<String>,
    /// By true path, since a compiler may have named a header by another.
    known: BTreeSet<PathBuf>,
    unread: Vec<String>,
    tried: FxHashSet<PathBuf>,
    /// Names, with whether they were in quotes.
    searched: FxHashSet<(String, bool)>,
}

impl Search<'_> {
    /// `beside` is the first place to look, which a name in angle brackets does not have.
    fn look_for(&mut self, name: &str, beside: Option<PathBuf>) {
        let is_quoted = beside.is_some();
        if OF_MPI.contains(&name) || beside.clone().is_some_and(|it| !self.tried.insert(it)) {
            return;
        }
        // These are a guess, so a program named `random` must not pass for `<random>`.
        let likely = self.build.source_directories.iter().filter(|_| is_quoted);
        let directories = self.build.searched.iter().chain(likely);
        let places = match beside.filter(|it| it.is_file()) {
            Some(beside) => vec![beside],
            None if !self.searched.insert((name.to_owned(), is_quoted)) => return,
            None => directories.map(|it| it.join(name)).collect(),
        };
        let found = places.into_iter().filter(|it| it.is_file());
        for header in found.flat_map(fs::canonicalize) {
            let path = header.to_string_lossy().into_owned();
            if !is_system(&path) && self.known.insert(header) {
                self.all.insert(path.clone());
                self.unread.push(path);
            }
        }
    }
}

//! The headers that sources include. Debug information names only those with code, but one that
//! holds only constants can change a run as well.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use provscope_trace::format::{RunReader, read_plain};
use provscope_trace::source::{Language, is_system};
use rustc_hash::FxHashSet;

use super::builds::Build;

/// Another MPI is a changed library, and no edit.
const OF_MPI: [&str; 2] = ["mpi.h", "mpif.h"];

/// The sources of a build, with all that they include in quotes.
pub fn with_headers(run: &RunReader, build: &Build) -> BTreeSet<String> {
    let mut all = build.sources.clone();
    // A compiler may have named a header by another path.
    let mut known = BTreeSet::from_iter(all.iter().flat_map(fs::canonicalize));
    let mut unread = Vec::from_iter(all.iter().cloned());
    let (mut tried, mut searched) = (FxHashSet::default(), FxHashSet::default());
    while let Some(path) = unread.pop() {
        let text = run.source(&path).or_else(|_| read_plain(path.as_ref()));
        let text = text.unwrap_or_default();
        let (text, language) = (String::from_utf8_lossy(&text), Language::of(&path));
        for name in text.lines().filter_map(|line| included(line, language)) {
            let beside = Path::new(&path).with_file_name(name);
            if !tried.insert(beside.clone()) {
                continue;
            }
            let places = match beside.is_file() {
                true => vec![beside],
                false if !searched.insert(name.to_owned()) => continue,
                false => Vec::from_iter(build.directories.iter().map(|it| it.join(name))),
            };
            let found = places.into_iter().filter(|it| it.is_file());
            for header in found.flat_map(fs::canonicalize) {
                let path = header.to_string_lossy().into_owned();
                if !is_system(&path) && known.insert(header) {
                    all.insert(path.clone());
                    unread.push(path);
                }
            }
        }
    }
    all
}

/// The name in C's `#include "name"`, or in Fortran's `include 'name'`.
fn included(line: &str, language: Language) -> Option<&str> {
    let line = line.trim_start_matches(['\u{feff}', ' ', '\t']);
    let line =
        (line.strip_prefix('#').map(str::trim_start)).or(language.is_fortran().then_some(line))?;
    let (word, rest) = line.split_at_checked("include".len())?;
    word.eq_ignore_ascii_case("include").then_some(())?;
    let (name, _) = (rest.trim_start().strip_prefix(['"', '\''])?).split_once(['"', '\''])?;
    (!OF_MPI.contains(&name)).then_some(name)
}

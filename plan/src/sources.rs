//! Lists each source, and keeps it as it was compiled, so that an old build can be recorded after an edit.

use std::fs;
use std::path::Path;

use provscope_trace::hooks::{COMPILED, compiled_name};
use provscope_trace::map::SourceFile;
use provscope_trace::source::{MPI_HEADERS, is_system};
use rustc_hash::FxHashSet;

/// Adds the user's files that have no code, since one of constants can change a run as well.
/// `entered` has each file that the compiler began to read, in order, with the one that included it.
pub fn add_included<F: Copy>(
    files: &mut Vec<SourceFile>,
    entered: impl IntoIterator<Item = (F, Option<F>)>,
    path_of: impl Fn(F) -> String,
    md5_of: impl Fn(F) -> Option<[u8; 16]>,
) {
    let true_path = |path: &str| Some(fs::canonicalize(path).ok()?.display().to_string());
    let mut listed = FxHashSet::from_iter(files.iter().filter_map(|it| true_path(&it.path)));
    let mut foreign = FxHashSet::default();
    for (file, includer) in entered {
        let given = path_of(file);
        if includer.is_some_and(|it| foreign.contains(&path_of(it))) {
            foreign.insert(given);
        } else if let Some(path) = true_path(&given) {
            let is_mpi = MPI_HEADERS.iter().any(|it| Path::new(&given).ends_with(it));
            if is_mpi || is_system(&path) {
                foreign.insert(given);
            } else if listed.insert(path.clone()) {
                let (name, md5) = (String::new(), md5_of(file));
                files.push(SourceFile { name, path, md5 });
            }
        }
    }
}

/// A failure only costs a later run its copy, so it must not fail the build.
pub(crate) fn keep(files: &[SourceFile]) {
    let Some(directory) = std::env::var_os(COMPILED) else {
        return;
    };
    for file in files.iter().filter(|file| !is_system(&file.path)) {
        let copy = file
            .md5
            .map(|md5| Path::new(&directory).join(compiled_name(md5)));
        if let Some(copy) = copy.filter(|copy| !copy.exists()) {
            let draft = copy.with_extension(std::process::id().to_string());
            let saved = fs::copy(&file.path, &draft).and_then(|_| fs::rename(&draft, copy));
            _ = saved.or_else(|_| fs::remove_file(draft));
        }
    }
}

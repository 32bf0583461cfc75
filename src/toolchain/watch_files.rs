//! The header and the Fortran module for watched arrays, kept in the cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use provscope_trace::source::WATCH_FILES;
use xxhash_rust::xxh3::xxh3_64;

use super::gcc::Gcc;
use super::tool;
use crate::os::cache;

const TEXTS: [&str; 2] = [
    include_str!("../../include/provscope.h"),
    include_str!("../../include/provscope.f90"),
];
const ARCHIVE: &str = "provscope_watch";

/// It holds both files.
pub fn directory() -> Result<PathBuf> {
    let name = format!("include/{:016x}", xxh3_64(TEXTS.concat().as_bytes()));
    made_once(cache::root()?.join(name), |draft| {
        let mut files = WATCH_FILES.iter().zip(TEXTS);
        Ok(files.try_for_each(|(name, text)| fs::write(draft.join(name), text))?)
    })
}

/// The flags with which this gfortran finds the compiled module. As it is in an archive, only a
/// program that uses it gets its code.
pub(super) fn fortran_flags(gcc: &Gcc) -> Result<[String; 4]> {
    let sources = directory()?;
    let compiled = made_once(sources.join(gcc.key()?), |draft| {
        let mut compile = Command::new(&gcc.path);
        compile
            .args(["-c", "-O2", "-g1", "-fPIC"])
            .arg(sources.join(WATCH_FILES[1]));
        tool::output_of(compile.current_dir(draft))?;
        let members = ["rcs", &format!("lib{ARCHIVE}.a"), "provscope.o"];
        tool::output_of(Command::new("ar").args(members).current_dir(draft)).map(drop)
    })?;
    let compiled = compiled.display();
    Ok([
        format!("-I{compiled}"),
        format!("-L{compiled}"),
        format!("-l{ARCHIVE}"),
        "-ldl".into(),
    ])
}

/// The directory appears whole, since many compilations may start at once.
fn made_once(directory: PathBuf, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    if !directory.exists() {
        let parent = directory.with_file_name("");
        let draft = fs::create_dir_all(&parent).and_then(|()| tempfile::tempdir_in(&parent));
        let draft = draft.with_context(|| format!("cannot write to {}", parent.display()))?;
        fill(draft.path())?;
        fs::rename(draft.path(), &directory)
            .or_else(|error| directory.exists().then_some(()).ok_or(error))?;
    }
    Ok(directory)
}

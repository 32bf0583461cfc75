//! Copies into a run the source files that it names, so that it can be viewed anywhere, later.
//!
//! A file is stored only if it is the text that was compiled. Other text would put wrong lines on
//! screen, and would hide an edit.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use md5::{Digest, Md5};
use provscope_trace::format::{self, RunReader, layout};
use provscope_trace::map::Module;
use provscope_trace::symbols::Symbols;

use super::binaries;
use crate::os::output::{say, write_bytes};

/// How to tell that a file is the text that was compiled.
#[derive(Clone, Copy)]
enum Proof {
    Digest([u8; 16]),
    /// The compiler gave no digest, so the file must not be newer than this.
    Before(SystemTime),
}

type Files = BTreeMap<String, Proof>;

/// Copies the sources of the instrumented programs and libraries, before the user can edit them.
pub fn copy_before(run: &Path, programs: &[PathBuf]) -> Result<()> {
    let mut files = Files::new();
    for binary in programs.iter().flat_map(|it| binaries::with_libraries(it)) {
        for (_, map) in binaries::maps_in(&binary) {
            add(
                &mut files,
                &map,
                modified(&binary).unwrap_or(SystemTime::UNIX_EPOCH),
            );
        }
    }
    copy(run, files).map(drop)
}

/// Copies the sources of whatever else the job, which began at `start`, turned out to run.
pub fn copy_after(run: &RunReader, symbols: &Symbols, start: SystemTime) -> Result<()> {
    let mut files = Files::new();
    for (binary, file) in symbols.files() {
        let built = modified(binary.as_ref()).map_or(start, |built| built.min(start));
        files.insert(file.to_owned(), Proof::Before(built));
    }
    for module in run.maps()?.into_iter().flat_map(|hash| run.module(hash)) {
        add(&mut files, &module.map, start);
    }
    for path in copy(&run.path, files)? {
        say(&format!(
            "{path} has changed since it was compiled, so the run leaves it out; rebuild the program"
        ));
    }
    Ok(())
}

fn add(files: &mut Files, map: &Module, built: SystemTime) {
    for file in &map.files {
        let proof = (files.entry(file.path.clone())).or_insert(Proof::Before(built));
        *proof = file.md5.map_or(*proof, Proof::Digest);
    }
}

/// Gives the files that have changed.
fn copy(run: &Path, files: Files) -> Result<Vec<String>> {
    let mut changed = Vec::new();
    for (path, proof) in files {
        let copy = layout::source(run, &path);
        // A distribution's binaries name many files that were never on this machine.
        if copy.exists() || !Path::new(&path).is_file() {
            continue;
        }
        let Ok(text) = fs::read(&path) else { continue };
        let was_compiled = match proof {
            Proof::Digest(digest) => digest[..] == Md5::digest(&text)[..],
            Proof::Before(built) => modified(path.as_ref()).is_some_and(|time| time <= built),
        };
        if was_compiled {
            fs::create_dir_all(layout::sources(run))?;
            write_bytes(&copy, &format::encode_file(&text))?;
        } else {
            changed.push(path);
        }
    }
    Ok(changed)
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|it| it.modified()).ok()
}

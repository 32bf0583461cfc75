//! Copies into a run the source files that it names, so that it can be viewed anywhere, later.
//!
//! A file is stored only if it is the text that was compiled. Other text would put wrong lines on
//! screen, and would hide an edit.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use md5::{Digest, Md5};
use provscope_trace::format::{self, RunReader, layout};
use provscope_trace::hooks::compiled_name;
use provscope_trace::map::Module;
use provscope_trace::symbols::Symbols;

use xxhash_rust::xxh3::xxh3_64;

use super::binaries;
use crate::os::cache;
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
        files.insert(file.to_owned(), built(binary, start));
    }
    // A distribution's debug information names many files that are not the user's.
    files.retain(|path, _| Path::new(path).is_absolute());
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

/// Copies the rest of a binary's sources, and gives the hash of each. One that was saved again
/// since the build gets a hash of the build's time, so that it equals only itself.
pub fn copy_of_binary(
    run: &RunReader,
    binary: &str,
    paths: impl IntoIterator<Item = String>,
    start: SystemTime,
) -> Result<Vec<(String, u64)>> {
    let proof = built(binary, start);
    let files = Files::from_iter(paths.into_iter().map(|path| (path, proof)));
    let changed = BTreeSet::from_iter(copy(&run.path, files.clone())?);
    let stand_in = format!("{:?}", modified(binary.as_ref())).into_bytes();
    let hashed = |path: String| {
        let text =
            (run.source(&path).ok()).or_else(|| changed.get(&path).map(|_| stand_in.clone()));
        Some((path, xxh3_64(&text?)))
    };
    Ok(files.into_keys().filter_map(hashed).collect())
}

/// A script is its own binary.
fn built(binary: &str, start: SystemTime) -> Proof {
    Proof::Before(modified(binary.as_ref()).map_or(start, |built| built.min(start)))
}

fn add(files: &mut Files, map: &Module, built: SystemTime) {
    for file in map.sources() {
        let proof = (files.entry(file.path.clone())).or_insert(Proof::Before(built));
        *proof = file.md5.map_or(*proof, Proof::Digest);
    }
}

/// Gives the files that have changed.
fn copy(run: &Path, files: Files) -> Result<Vec<String>> {
    let mut changed = Vec::new();
    for (path, proof) in files {
        let copy = layout::source(run, &path);
        if copy.exists() {
            continue;
        }
        let read = |path: &Path| path.is_file().then(|| fs::read(path).ok())?;
        let text = match proof {
            Proof::Digest(digest) => {
                let is_it = |text: &Vec<u8>| digest[..] == Md5::digest(text)[..];
                let kept = || read(&cache::compiled_sources()?.join(compiled_name(digest)));
                read(path.as_ref())
                    .filter(is_it)
                    .or_else(|| kept().filter(is_it))
            }
            Proof::Before(built) => read(path.as_ref())
                .filter(|_| modified(path.as_ref()).is_some_and(|time| time <= built)),
        };
        if let Some(text) = text {
            fs::create_dir_all(layout::sources(run))?;
            write_bytes(&copy, &format::encode_file(&text))?;
        } else if Path::new(&path).is_file() {
            changed.push(path);
        }
    }
    Ok(changed)
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|it| it.modified()).ok()
}

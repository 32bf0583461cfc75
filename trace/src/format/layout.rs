//! Where things are in a run directory. No name read from a run ever becomes part of a path.

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub const MANIFEST: &str = "manifest.json";
/// The extension of a rank's file of chunks.
pub const RANK: &str = "rank";
/// The extension of the file that holds a running or killed rank's newest bytes.
pub const LIVE: &str = "live";

pub fn manifest(run: &Path) -> PathBuf {
    run.join(MANIFEST)
}

pub fn symbols(run: &Path) -> PathBuf {
    run.join("symbols")
}

pub fn surroundings(run: &Path) -> PathBuf {
    run.join("surroundings")
}

/// A second good run that `compare` left with this one.
pub fn baseline(run: &Path) -> PathBuf {
    run.join("baseline-run")
}

/// A replay that `compare` left with this run, which logged some of its values.
pub fn logged(run: &Path) -> PathBuf {
    run.join("logged-run")
}

pub fn maps(run: &Path) -> PathBuf {
    run.join("maps")
}

/// A module's map, named by [`crate::map::module_hash`].
pub fn map(run: &Path, module_hash: u64) -> PathBuf {
    maps(run).join(format!("{module_hash:016x}.map"))
}

pub fn sources(run: &Path) -> PathBuf {
    run.join("sources")
}

/// The copy of the source file that a map or a call site names as `path`.
pub fn source(run: &Path, path: &str) -> PathBuf {
    let name = xxhash_rust::xxh3::xxh3_64(path.as_bytes());
    sources(run).join(format!("{name:016x}"))
}

pub fn ranks(run: &Path) -> PathBuf {
    run.join("ranks")
}

/// Made by the first process whose recording stopped while its program went on. It holds the
/// cause, if there was room for that.
pub fn stopped(run: &Path) -> PathBuf {
    ranks(run).join("stopped")
}

/// Each `provscope` that is recording into the run holds a shared lock on this file. Its length
/// counts the questions that were put to the ranks.
pub fn lock(run: &Path) -> PathBuf {
    ranks(run).join("lock")
}

/// A rank's file of chunks. Its other files differ only in the extension. `name` is the rank's
/// number, or another name for a process that has no rank.
pub fn rank(run: &Path, name: impl Display) -> PathBuf {
    ranks(run).join(format!("{name}.{RANK}"))
}

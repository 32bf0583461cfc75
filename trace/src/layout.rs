//! Where things are in a run directory. No name read from a run ever becomes part of a path.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// The newest run format that this build reads, and the one that it writes.
pub const FORMAT_VERSION: u32 = 1;

/// Runs with more ranks than this are refused.
pub const MAX_RANKS: u32 = 1 << 20;

/// A map, source or JSON file larger than this is refused.
pub const MAX_FILE_LEN: u64 = 256 << 20;

pub const MANIFEST: &str = "manifest.json";
/// In a rank's directory: [`crate::rank`].
pub const RANK_INFO: &str = "rank.json";
/// In a rank's directory: [`crate::calls`].
pub const CALLS: &str = "calls";
/// Ends the name of a [`tail`].
pub const TAIL: &str = ".tail";

pub fn manifest(run: &Path) -> PathBuf {
    run.join(MANIFEST)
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

/// An empty file, made by the first process whose recording stopped while its program went on.
pub fn stopped(run: &Path) -> PathBuf {
    ranks(run).join(".stopped")
}

pub fn rank(run: &Path, rank: u32) -> PathBuf {
    ranks(run).join(rank.to_string())
}

/// In a rank's directory: a thread's decisions. Thread 0 is the one that runs `main`.
pub fn blocks(thread: u32) -> String {
    format!("thread-{thread}.blocks")
}

/// The live buffer of a stream, which outlasts a killed process.
pub fn tail(stream: &Path) -> PathBuf {
    let mut name = stream.as_os_str().to_owned();
    name.push(TAIL);
    name.into()
}

/// The same error, saying which file it is about.
pub fn named(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// Opens a file of a run for reading. A run may come from a stranger, so a link, which could lead
/// out of it, is refused, and so is a pipe or device, which could block for ever.
pub fn open(path: &Path) -> io::Result<File> {
    if !path.symlink_metadata()?.is_file() {
        return Err(io::Error::other(
            "it is a link or special file, not a plain file",
        ));
    }
    File::open(path)
}

/// Reads a whole file of a run, with the care of [`open`].
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = open(path)?;
    if file.metadata()?.len() > MAX_FILE_LEN {
        let limit = MAX_FILE_LEN >> 20;
        return Err(io::Error::other(format!(
            "it is larger than the limit of {limit} MiB"
        )));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

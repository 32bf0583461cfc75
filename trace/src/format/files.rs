//! Opens files with the care that a stranger's run needs. A link could lead out of the run, and a
//! pipe or device could block for ever, so both are refused.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

/// A map, source or JSON file larger than this is refused.
pub const MAX_FILE_LEN: u64 = 256 << 20;

/// The same error, saying which file it is about.
pub fn named(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

pub fn open_plain(path: &Path) -> io::Result<File> {
    let refusal = "it is a link or special file, not a plain file";
    match path.symlink_metadata()?.is_file() {
        true => File::open(path),
        false => Err(io::Error::other(refusal)),
    }
}

pub fn read_plain(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (open_plain(path)?, Vec::new());
    check_len(file.metadata()?.len())?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn check_len(len: u64) -> io::Result<()> {
    let limit = MAX_FILE_LEN >> 20;
    let refusal = || io::Error::other(format!("it is larger than the limit of {limit} MiB"));
    (len <= MAX_FILE_LEN).then_some(()).ok_or_else(refusal)
}

pub(super) fn check_directory(path: &Path) -> io::Result<()> {
    match path.symlink_metadata()?.is_dir() {
        true => Ok(()),
        false => Err(io::Error::other("it is a link or file, not a directory")),
    }
}

/// What `parse` makes of the names in a directory, in order. A missing directory has none.
pub(super) fn list<T: Ord>(
    directory: &Path,
    parse: impl Fn(&str) -> Option<T>,
) -> io::Result<Vec<T>> {
    let entries = match check_directory(directory).and_then(|()| fs::read_dir(directory)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(|error| named(directory, error))?,
    };
    let mut found = Vec::new();
    for entry in entries {
        found.extend(entry?.file_name().to_str().and_then(&parse));
    }
    found.sort_unstable();
    Ok(found)
}

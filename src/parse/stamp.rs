//! Numbers that change whenever a file does, and that cost far less than reading it.
//!
//! A stamp is of the inode, size and change time. No program can set that time back, and the inode
//! tells apart two files that were written within one tick of the file system's clock.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use provscope_trace::format::{self, RunReader};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// `None` if there is no such file.
pub(super) fn of_file(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| of(&file))
}

/// Of the entries whose names are `wanted`.
pub(super) fn of_directory(directory: &Path, wanted: fn(&OsStr) -> bool) -> io::Result<u64> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if wanted(&entry.file_name()) {
            files.push((entry.path(), entry.metadata()?));
        }
    }
    of_files(&files)
}

pub(super) fn of_files(files: &[(PathBuf, Metadata)]) -> io::Result<u64> {
    files.iter().try_fold(0u64, |sum, (path, file)| {
        let stamp = match RunReader::is_mapped(path) {
            true => xxh3_64_with_seed(&format::read_plain(path)?, of(file)),
            false => of(file),
        };
        let name = path.file_name().unwrap_or_default().as_bytes();
        Ok(sum.wrapping_add(xxh3_64_with_seed(name, stamp)))
    })
}

pub(super) fn of(file: &Metadata) -> u64 {
    let time = [file.ctime(), file.ctime_nsec()].map(i64::cast_unsigned);
    let facts = [file.ino(), file.size(), time[0], time[1]];
    xxh3_64(facts.map(u64::to_le_bytes).as_flattened())
}

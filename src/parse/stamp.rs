//! Numbers that change whenever a file does, and that cost far less than reading it.
//!
//! A stamp is of the inode, size and change time. No program can set that time back, and the inode
//! tells apart two files that were written within one tick of the file system's clock.

use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use provscope_trace::layout;
use rustix::fs::{AtFlags, Mode, OFlags, RawDir, Stat};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// `None` if there is no such file.
pub(super) fn of_file(path: &Path) -> Option<u64> {
    rustix::fs::stat(path).ok().map(|file| of(&file))
}

/// Of the entries whose names are `wanted`.
pub(super) fn of_directory(directory: &Path, wanted: fn(&OsStr) -> bool) -> io::Result<u64> {
    let mut sum = 0u64;
    each(directory, wanted, |name, stamp| {
        sum = sum.wrapping_add(xxh3_64_with_seed(name.as_bytes(), stamp));
    })?;
    Ok(sum)
}

/// Visits each wanted entry of a directory, which must not be a link.
///
/// This is most of the time that a cached pair of many ranks takes to open, and `fs::read_dir`
/// would need more system calls and a large allocation for each rank.
pub(super) fn each(
    directory: &Path,
    wanted: fn(&OsStr) -> bool,
    mut visit: impl FnMut(&OsStr, u64),
) -> io::Result<()> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let opened = rustix::fs::open(directory, flags, Mode::empty())?;
    let mut buffer = [MaybeUninit::uninit(); 8 << 10];
    let mut entries = RawDir::new(&opened, &mut buffer);
    while let Some(entry) = entries.next().transpose()? {
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name == "." || name == ".." || !wanted(name) {
            continue;
        }
        let file = rustix::fs::statat(&opened, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW)?;
        let mut stamp = of(&file);
        // A live rank writes its tails through a mapping, which changes neither size nor time.
        if name.as_bytes().ends_with(layout::TAIL.as_bytes()) {
            stamp = xxh3_64_with_seed(&layout::read(&directory.join(name))?, stamp);
        }
        visit(name, stamp);
    }
    Ok(())
}

fn of(file: &Stat) -> u64 {
    let facts: [i128; 4] = [
        file.st_ino.into(),
        file.st_size.into(),
        file.st_ctime.into(),
        file.st_ctime_nsec.into(),
    ];
    xxh3_64_with_seed(facts.map(i128::to_le_bytes).as_flattened(), 0)
}

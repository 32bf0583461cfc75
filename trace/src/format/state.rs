//! The state of a run's directory: who may enter, whether its job is running, whether its ranks
//! have been asked where they are, and whether part of the job went unrecorded.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, StatxFlags, statx};
use rustix::process::{FlockType, fcntl_getlk};

use super::{files, layout};
use crate::stream::OwnFile;

/// Makes a run's directory if need be, and keeps others out: it will hold sources and arguments.
pub fn create_directory(run: &Path) -> io::Result<()> {
    fs::create_dir_all(run)?;
    let mode = run.metadata()?.permissions().mode();
    match mode & 0o077 {
        0 => Ok(()),
        _ => fs::set_permissions(run, Permissions::from_mode(mode & !0o077)),
    }
}

/// Says in the run why part of its job went unrecorded. False if another process already has.
pub fn mark_stopped(run: &Path, cause: &str) -> bool {
    // An empty file can be made even on a full disk.
    match OwnFile::create(&layout::stopped(run)) {
        Ok(mut file) => _ = file.write_all(cause.as_bytes()),
        Err(error) => return error.kind() != ErrorKind::AlreadyExists,
    }
    true
}

/// Whether another process is recording into the run.
pub fn is_live(run: &Path) -> bool {
    let holder = |file| fcntl_getlk(file, &FlockType::WriteLock.into());
    files::open_plain(&layout::lock(run)).is_ok_and(|file| matches!(holder(file), Ok(Some(_))))
}

/// Asks the stalled ranks of a live run where they are, and gives the question's number.
pub fn ask(run: &Path) -> io::Result<u64> {
    let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    files::check_directory(&layout::ranks(run))?;
    let mut lock = fs::File::from(rustix::fs::open(layout::lock(run), flags, Mode::empty())?);
    lock.write_all(b"?")?;
    Ok(lock.metadata()?.len())
}

/// The number of the latest question, or 0. It opens nothing, and passes NFS's cache.
pub fn latest_question(run: &Path) -> u64 {
    let found = statx(
        CWD,
        layout::lock(run),
        AtFlags::STATX_FORCE_SYNC,
        StatxFlags::SIZE,
    );
    found.map_or(0, |it| it.stx_size)
}

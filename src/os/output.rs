//! All that the commands write: files that appear whole or not at all, and the standard streams.

use std::ffi::OsStr;
use std::fs::{File, Metadata, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use provscope_trace::format::{Error, RunReader};
use provscope_trace::stream::check_written;
use rustix::fs::{Access, access};

use super::printable::printable;

/// Starts the name of a file or directory that is being filled. A killed command leaves one.
pub const DRAFT: &str = ".provscope-draft-";

pub fn is_draft(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(DRAFT.as_bytes())
}

/// Refuses a path that the user named for a report or an export, if it is part of a run.
pub fn check_outside_runs(path: &Path) -> Result<()> {
    let absolute = std::path::absolute(path)?;
    let resolved = absolute.ancestors().find_map(|start| {
        let rest = absolute.strip_prefix(start).ok()?;
        Some(start.canonicalize().ok()?.join(rest))
    });
    let path_in_full = resolved.unwrap_or(absolute);
    let is_run = |it: &&Path| matches!(RunReader::open(it), Ok(_) | Err(Error::Newer { .. }));
    for run in path_in_full.ancestors().filter(is_run) {
        let parts = RunReader::parts(run);
        ensure!(
            path_in_full != run && !parts.iter().any(|part| path_in_full.starts_with(part)),
            "cannot write {}: it is part of the run {}; name another place",
            path.display(),
            run.display()
        );
    }
    Ok(())
}

/// [`write_whole`] to a path that the user named.
pub fn write_named(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    check_outside_runs(path)?;
    // Renaming over a file needs no right to write to it.
    let is_read_only = |old: Metadata| {
        old.is_file() && (old.permissions().readonly() || access(path, Access::WRITE_OK).is_err())
    };
    ensure!(
        !path.metadata().is_ok_and(is_read_only),
        "cannot write {}: it is read-only; name another file",
        path.display()
    );
    write_whole(path, write)
}

/// Writes `path` through a temporary file beside it, so a failure leaves the old one in place.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let attempt = || {
        let old = path.metadata().ok();
        // A link stays a link, and a device or pipe such as /dev/stdout is not replaced.
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return to_pipe(File::create(path)?, write);
        }
        if let Some(stream) = old.as_ref().and_then(standard_stream_to) {
            return to_pipe(stream, write);
        }
        let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut file = tempfile::Builder::new()
            .prefix(DRAFT)
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(path.parent().unwrap_or(path))?;
        if let Some(old) = old {
            file.as_file().set_permissions(old.permissions())?;
        }
        buffered(file.as_file_mut(), write)?;
        // A network file system may report a full quota only now.
        check_written(file.as_file())?;
        file.persist(path)?;
        anyhow::Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Our stdout or stderr, if it is redirected to `file`. Other programs may write there too, so
/// that file must not be replaced.
fn standard_stream_to(file: &Metadata) -> Option<File> {
    let (out, error) = (io::stdout(), io::stderr());
    let streams = [out.as_fd(), error.as_fd()].map(|fd| fd.try_clone_to_owned().map(File::from));
    let is_same = |other: Metadata| (other.dev(), other.ino()) == (file.dev(), file.ino());
    (streams.into_iter().flatten()).find(|stream| stream.metadata().is_ok_and(is_same))
}

pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    write_whole(path, |out| Ok(out.write_all(bytes)?))
}

pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    to_pipe(io::stdout().lock(), write).context("cannot write to standard output")
}

pub fn print_line(line: &str) -> Result<()> {
    to_stdout(|out| Ok(writeln!(out, "{}", printable(line))?))
}

/// Writes a message to stderr in one call, since other ranks share it. A failure is ignored.
pub fn say(words: &str) {
    let line = format!("provscope: {}\n", printable(words));
    _ = io::stderr().write_all(line.as_bytes());
}

/// Prints an error line by line, since it may quote another program's output.
pub fn complain(error: &anyhow::Error) {
    format!("{error:#}").lines().for_each(say);
}

/// It is no error if the reader closes the pipe early, as `head` does.
fn to_pipe(pipe: impl Write, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    buffered(pipe, write).or_else(|error| match error.downcast_ref().map(io::Error::kind) {
        Some(io::ErrorKind::BrokenPipe) => Ok(()),
        _ => Err(error),
    })
}

fn buffered(file: impl Write, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::new(file);
    write(&mut out)?;
    Ok(out.flush()?)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::write_whole;

    #[test]
    fn a_failed_write_keeps_the_old_file_and_a_good_one_keeps_the_link_and_mode() {
        let directory = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| directory.path().join(name));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o662)).unwrap();
        symlink(&file, &link).unwrap();
        write_whole(&link, |_| anyhow::bail!("no room")).unwrap_err();
        assert_eq!(fs::read(&file).unwrap(), b"old");
        write_whole(&link, |out| Ok(out.write_all(b"new")?)).unwrap();
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o662);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 2);
    }
}

//! Directories that appear whole or not at all, and that never replace what is not ours.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::{BufWriter, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use provscope_trace::format::read_plain;
use provscope_trace::stream::check_written;
use tempfile::TempDir;
use xxhash_rust::xxh3::Xxh3;

use crate::os::output::{DRAFT, check_outside_runs, is_draft};

/// Lists the entries that an export wrote, so that the next one replaces just those.
const INVENTORY: &str = ".provscope-export";
/// Starts a line of the inventory that holds an entry's digest. No name starts so.
const DIGEST: &str = "/";

/// Lets `write` fill a new directory, whose entries then go to `path`. That may be missing, empty,
/// or an earlier export. What others have added to an earlier export stays.
/// Without `force`, one that has been edited is not replaced.
pub fn write_directory(
    path: &Path,
    force: bool,
    write: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    check_outside_runs(path)?;
    let attempt = || {
        let existing = match names_in(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            names => Some(split_off_ours(path, names?, force)?),
        };
        let mut draft = scratch_in(existing.as_ref().map_or(beside(path), |_| path))?;
        write(draft.path())?;
        let mut names = names_in(draft.path())?;
        let digests = names.iter().map(|name| digest_line(draft.path(), name));
        let lines: Vec<_> = names.iter().cloned().map(Ok).chain(digests).try_collect()?;
        names.push(INVENTORY.into());
        let inventory = lines.join("\n".as_ref());
        fs::write(draft.path().join(INVENTORY), inventory.as_encoded_bytes())?;
        match existing {
            Some((ours, others)) => replace(path, &ours, &others, draft.path(), &names)?,
            None => {
                fs::rename(draft.path(), path)?;
                draft.disable_cleanup(true);
            }
        }
        anyhow::Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// The directory that holds `path`.
pub fn beside(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
}

/// Writes one file of a directory that is being filled.
pub fn write_file(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> Result<()>,
) -> Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, File::create_new(path)?);
    write(&mut out)?;
    out.flush()?;
    Ok(check_written(out.get_ref())?)
}

fn scratch_in(directory: &Path) -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(0o777));
    builder.prefix(DRAFT).tempdir_in(directory)
}

fn names_in(directory: &Path) -> std::io::Result<Vec<OsString>> {
    fs::read_dir(directory)?.process_results(|all| all.map(|it| it.file_name()).sorted().collect())
}

/// Splits a directory's entries into those of an earlier export and the others.
fn split_off_ours(
    path: &Path,
    names: Vec<OsString>,
    force: bool,
) -> Result<(Vec<OsString>, Vec<OsString>)> {
    let inventory = match read_plain(&path.join(INVENTORY)) {
        Ok(inventory) => inventory,
        Err(_) if names.iter().all(|name| is_draft(name)) => Vec::new(),
        Err(_) => bail!("it holds files, and is not an earlier export; name a new directory"),
    };
    let lines: rustc_hash::FxHashSet<_> = inventory.split(|&byte| byte == b'\n').collect();
    let is_listed = |line: &OsString| lines.contains(line.as_encoded_bytes());
    for name in names
        .iter()
        .filter(|it| !force && is_listed(it) && *it != INVENTORY)
    {
        ensure!(
            is_listed(&digest_line(path, name)?),
            "{} is not as the last export left it; name a new directory, or add --force",
            name.display()
        );
    }
    Ok(
        (names.into_iter())
            .partition(|name| is_draft(name) || is_listed(name) || name == INVENTORY),
    )
}

/// The inventory's line for the content of an entry.
fn digest_line(directory: &Path, name: &OsStr) -> std::io::Result<OsString> {
    fn add(path: &Path, digest: &mut Xxh3) -> std::io::Result<()> {
        digest.update(path.file_name().unwrap_or_default().as_encoded_bytes());
        match path.symlink_metadata()? {
            found if found.is_file() => std::io::copy(&mut File::open(path)?, digest).map(drop),
            found if found.is_dir() => {
                (names_in(path)?.iter()).try_for_each(|name| add(&path.join(name), digest))
            }
            _ => Ok(()),
        }
    }
    let mut digest = Xxh3::new();
    add(&directory.join(name), &mut digest)?;
    Ok(format!("{DIGEST}{:016x}", digest.digest()).into())
}

fn replace(
    path: &Path,
    old: &[OsString],
    others: &[OsString],
    draft: &Path,
    new: &[OsString],
) -> Result<()> {
    for name in new {
        ensure!(
            others.binary_search(name).is_err(),
            "it holds {}, which no export wrote; name a new directory",
            name.display()
        );
    }
    let discarded = scratch_in(path)?;
    for name in old {
        fs::rename(path.join(name), discarded.path().join(name))?;
    }
    for name in new {
        fs::rename(draft.join(name), path.join(name))?;
    }
    Ok(())
}

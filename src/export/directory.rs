//! Directories that appear whole or not at all, and that never replace what is not ours.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{BufWriter, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use provscope_trace::format::read_plain;
use tempfile::TempDir;

use crate::os::output::{DRAFT, is_draft};

/// Lists the entries that an export wrote, so that the next one replaces just those.
const INVENTORY: &str = ".provscope-export";

/// Lets `write` fill a new directory, whose entries then go to `path`. That may be missing, empty,
/// or an earlier export. What others have added to an earlier export stays.
pub fn write_directory(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let attempt = || {
        let existing = match names_in(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            names => Some(split_off_ours(path, names?)?),
        };
        let mut draft = scratch_in(existing.as_ref().map_or(beside(path), |_| path))?;
        write(draft.path())?;
        let mut names = names_in(draft.path())?;
        names.push(INVENTORY.into());
        let inventory = names.join("\n".as_ref());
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
    Ok(out.flush()?)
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
fn split_off_ours(path: &Path, names: Vec<OsString>) -> Result<(Vec<OsString>, Vec<OsString>)> {
    let inventory = match read_plain(&path.join(INVENTORY)) {
        Ok(inventory) => inventory,
        Err(_) if names.iter().all(|name| is_draft(name)) => Vec::new(),
        Err(_) => bail!("it holds files, and is not an earlier export; name a new directory"),
    };
    let listed: rustc_hash::FxHashSet<_> = inventory.split(|&byte| byte == b'\n').collect();
    Ok((names.into_iter())
        .partition(|name| is_draft(name) || listed.contains(name.as_encoded_bytes())))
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

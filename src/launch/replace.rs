//! Replaces a run only once the new one is whole.
//!
//! The old run waits in a directory inside the new one. So the new one is at the name that the
//! user gave from its first moment, and nothing is lost if we are killed.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use provscope_trace::format::{self, RunReader};

fn replaced(run: &Path) -> PathBuf {
    run.join("replaced-run")
}

/// Where a new run goes that is not whole, when the old one comes back.
fn partial(run: &Path) -> PathBuf {
    run.join("partial-run")
}

/// What a run lacks, if not every rank of its job was recorded. A rank may have crashed.
pub fn lack(run: &Path) -> Option<String> {
    let run = match RunReader::open(run) {
        Ok(run) => run,
        Err(problem) => return Some(problem.to_string()),
    };
    let ranks = run.ranks().unwrap_or_default();
    let Some(first) = ranks.first() else {
        return run.stop_cause().or(Some(
            "no rank was recorded; the command must run a program that is dynamically linked \
             with MPI, on hosts that see this directory"
                .into(),
        ));
    };
    let size = (run.rank(*first).and_then(|rank| rank.info())).map_or(0, |info| info.size);
    let missing = || format!("only {} of {size} ranks were recorded", ranks.len());
    (run.stop_cause()).or_else(|| (ranks.len() < size as usize).then(missing))
}

/// The run, if any rank has left something in it.
pub fn open_if_begun(run: &Path) -> Option<RunReader> {
    let has_ranks = |run: &RunReader| run.ranks().is_ok_and(|ranks| !ranks.is_empty());
    RunReader::open(run).ok().filter(has_ranks)
}

/// Moves the run in this directory out of the way, and leaves what the user has put beside it.
pub fn set_aside(run: &Path) -> io::Result<()> {
    let aside = replaced(run);
    let is_link_or_file = |path: &&Path| path.symlink_metadata().is_ok_and(|found| !found.is_dir());
    let partial = partial(run);
    if let Some(path) = [&*aside, &partial].into_iter().find(is_link_or_file) {
        return Err(io::Error::other(format!(
            "{} is in the way",
            path.display()
        )));
    }
    // A replacement was interrupted, so the run that it set aside is still the last whole one.
    let to = if is_under_way(run) { partial } else { aside };
    discard(&to)?;
    move_parts(run, &to)
}

/// Whether replacing the run in `output` would move or remove `run`.
pub fn touches(output: &Path, run: &Path) -> bool {
    let places = [output.to_owned(), replaced(output), partial(output)];
    (places.iter()).any(|place| place.canonicalize().is_ok_and(|place| place == run))
}

/// Once the new run is whole.
pub fn commit(run: &Path) -> io::Result<()> {
    discard(&replaced(run))?;
    discard(&partial(run))
}

/// Brings back the old run, if there was one, and says so.
pub fn roll_back(run: &Path) -> io::Result<Option<String>> {
    let (aside, partial) = (replaced(run), partial(run));
    if !is_under_way(run) {
        return Ok(None);
    }
    let mut words = format!("{} still holds the earlier run", run.display());
    if open_if_begun(run).is_some() {
        discard(&partial)?;
        move_parts(run, &partial)?;
        words += &format!(", and the new one is in {}", partial.display());
    }
    clear(run)?;
    move_parts(&aside, run)?;
    discard(&aside).map(|()| Some(words))
}

/// Whether the directory holds a run that was set aside, even if no new one was begun.
pub fn is_under_way(run: &Path) -> bool {
    RunReader::open(&replaced(run)).is_ok()
}

/// Replaces any run in `to` with a copy of the one in `from`.
pub fn copy_run(from: &Path, to: &Path) -> Result<()> {
    ensure!(!format::is_live(to), "{} is being recorded", to.display());
    if to.canonicalize().ok() == Some(from.canonicalize()?) {
        return Ok(());
    }
    let copy = || {
        format::create_directory(to)?;
        set_aside(to)?;
        let mut parts = RunReader::parts(from).into_iter().zip(RunReader::parts(to));
        let copied = parts.try_for_each(|(from, to)| copy_tree(&from, &to));
        copied.inspect_err(|_| _ = roll_back(to))?;
        commit(to)
    };
    copy().with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

/// Links are left out, as they are by whoever reads a run.
fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    match from.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            fs::create_dir(to)?;
            fs::read_dir(from)?.try_for_each(|entry| {
                let name = entry?.file_name();
                copy_tree(&from.join(&name), &to.join(&name))
            })
        }
        Ok(found) if found.is_file() => fs::copy(from, to).map(drop),
        _ => Ok(()),
    }
}

/// Replaces any run in `to` with the one in `from`.
pub fn move_run(from: &Path, to: &Path) -> io::Result<()> {
    discard(to)?;
    format::create_directory(to)?;
    move_parts(from, to)?;
    discard(from)
}

fn move_parts(from: &Path, to: &Path) -> io::Result<()> {
    let parts = RunReader::parts(from).into_iter().zip(RunReader::parts(to));
    for (old, new) in parts.filter(|(old, _)| old.symlink_metadata().is_ok()) {
        fs::create_dir_all(to)?;
        fs::rename(old, new)?;
    }
    Ok(())
}

pub fn discard(run: &Path) -> io::Result<()> {
    if run.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        clear(run)?;
        // It stays if the user has put something there.
        _ = fs::remove_dir(run);
    }
    Ok(())
}

/// The manifest goes last, so that what an interruption leaves is still a run.
fn clear(run: &Path) -> io::Result<()> {
    RunReader::parts(run).iter().try_for_each(|it| remove(it))
}

pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

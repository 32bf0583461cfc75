//! Taking a directory for a new run without harming anything that was there.
//!
//! Inside a launcher every rank has its own `provscope`, and each must tell an old run from the
//! one that a sibling has just begun. They keep a roster, under a lock: the job's name and a byte
//! for each rank. Whoever finds its task free joins; whoever does not begins a run, if it may.
//! Nobody waits for anybody, and the last to leave removes the roster.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use provscope_trace::format::{self, RunReader, layout};
use provscope_trace::manifest::Manifest;

use super::launcher::Task;
use crate::os::output::write_bytes;

const ROSTER: &str = "launching";
const FREE: u8 = b'.';
const TAKEN: u8 = b'+';
const LEFT: u8 = b'-';

pub struct Directory {
    run: PathBuf,
    shared: Option<(File, Task)>,
}

impl Directory {
    pub fn take(run: &Path, manifest: &Manifest, force: bool, task: Option<Task>) -> Result<Self> {
        let shared = match task {
            Some(task) => Some((join(run, manifest, force, &task)?, task)),
            None => {
                begin(run, manifest, force)?;
                if is_ours(&run.join(ROSTER)) {
                    remove(&run.join(ROSTER))?;
                }
                None
            }
        };
        let run = run.to_owned();
        Ok(Self { run, shared })
    }

    /// Runs `finish` while no sibling does, and says whether the whole job has now ended.
    pub fn leave(self, finish: impl FnOnce() -> Result<()>) -> Result<bool> {
        let Some((roster, task)) = self.shared else {
            return finish().map(|()| true);
        };
        roster.lock()?;
        finish()?;
        roster.write_all_at(&[LEFT], task.rank.into())?;
        let mut states = vec![0; task.size as usize];
        roster.read_exact_at(&mut states, 0)?;
        let last = states.iter().all(|task| *task == LEFT);
        if last {
            remove(&self.run.join(ROSTER))?;
        }
        Ok(last)
    }
}

fn join(run: &Path, manifest: &Manifest, force: bool, task: &Task) -> Result<File> {
    let path = run.join(ROSTER);
    if !is_ours(&path) {
        bail!(
            "{} is in the way; move it, or name another directory",
            path.display()
        );
    }
    // A sibling makes the roster before anything else, so without one a refusal is final.
    if let Err(refusal) = check(run, force)
        && !path.exists()
    {
        return Err(refusal);
    }
    let mut roster = locked(&path).with_context(|| format!("cannot lock {}", path.display()))?;
    let mut entries = Vec::new();
    roster.read_to_end(&mut entries)?;
    let is_open = (entries.split_at_checked(task.size as usize))
        .is_some_and(|(states, job)| job == job_line(task) && states[task.rank as usize] == FREE);
    if !is_open {
        begin(run, manifest, force)?;
        roster.set_len(0)?;
        roster.write_all_at(
            &[vec![FREE; task.size as usize], job_line(task)].concat(),
            0,
        )?;
    }
    roster.write_all_at(&[TAKEN], task.rank.into())?;
    roster.unlock()?;
    Ok(roster)
}

/// False if something of the user's has the roster's name. A roster is empty at first.
fn is_ours(roster: &Path) -> bool {
    let starts_with_states = |file| {
        let mut bytes = BufReader::new(file).bytes().map_while(Result::ok);
        let is_state = |byte: &u8| [FREE, TAKEN, LEFT].contains(byte);
        (bytes.next()).is_none_or(|first| {
            is_state(&first) && bytes.find(|byte| !is_state(byte)) == Some(b'\n')
        })
    };
    match roster.symlink_metadata() {
        Ok(found) => found.is_file() && File::open(roster).is_ok_and(starts_with_states),
        Err(_) => true,
    }
}

fn job_line(task: &Task) -> Vec<u8> {
    format!("\n{}\n", task.job).into_bytes()
}

fn locked(path: &Path) -> io::Result<File> {
    fs::create_dir_all(path.with_file_name(""))?;
    let mut options = File::options();
    options.read(true).write(true).create(true);
    let file = options.custom_flags(libc::O_NOFOLLOW).open(path)?;
    file.lock()?;
    Ok(file)
}

fn begin(run: &Path, manifest: &Manifest, force: bool) -> Result<()> {
    check(run, force)?;
    (clear(run).and_then(|()| fs::create_dir_all(run)))
        .with_context(|| format!("cannot make a run in {}", run.display()))?;
    // Half a manifest, from a full disk, would be neither empty nor a run.
    write_bytes(&layout::manifest(run), &format::encode_manifest(manifest))
}

fn check(run: &Path, force: bool) -> Result<()> {
    let mut entries = fs::read_dir(run).into_iter().flatten().flatten();
    if entries.all(|entry| entry.file_name() == ROSTER && is_ours(&entry.path())) {
        return Ok(());
    }
    let name = run.display();
    match RunReader::open(run) {
        Ok(_) | Err(format::Error::Newer { .. }) if force => Ok(()),
        Ok(_) | Err(format::Error::Newer { .. }) => {
            bail!("{name} already holds a run; name another directory, or add --force")
        }
        Err(_) => bail!("{name} is neither empty nor a run; name another directory"),
    }
}

/// Leaves what the user has put beside the run. The manifest goes last, so that what an
/// interruption leaves is still a run.
fn clear(run: &Path) -> io::Result<()> {
    RunReader::parts(run).iter().try_for_each(|it| remove(it))
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

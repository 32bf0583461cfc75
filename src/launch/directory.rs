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

use anyhow::{Context, Result, bail, ensure};
use provscope_trace::format::{self, RunReader, layout};
use provscope_trace::manifest::Manifest;
use rustix::fs::{FlockOperation, fcntl_lock};

use super::launcher::Task;
use super::replace::{self, remove};
use super::sources;
use crate::os::output::write_bytes;

const ROSTER: &str = "launching";
const FREE: u8 = b'.';
const TAKEN: u8 = b'+';
const LEFT: u8 = b'-';

pub struct Directory {
    run: PathBuf,
    shared: Option<(File, Task)>,
    /// Shows others that the run is live, for as long as this process is.
    _lock: File,
}

/// What to put into a new run.
pub struct Start<'a> {
    pub manifest: &'a Manifest,
    /// Whether a run in the directory may be replaced.
    pub force: bool,
    /// The programs whose sources to copy.
    pub programs: &'a [PathBuf],
}

impl Directory {
    pub fn take(run: &Path, start: &Start, task: Option<Task>) -> Result<Self> {
        let (_lock, shared) = match task {
            Some(task) => {
                let (lock, roster) = join(run, start, &task)?;
                (lock, Some((roster, task)))
            }
            None => {
                let lock = begin(run, start)?;
                if is_ours(&run.join(ROSTER)) {
                    remove(&run.join(ROSTER))?;
                }
                (lock, None)
            }
        };
        let run = run.to_owned();
        Ok(Self { run, shared, _lock })
    }

    /// Runs `finish` while no sibling does, and says whether the whole job has now ended.
    pub fn leave(self, finish: impl FnOnce() -> Result<()>) -> Result<bool> {
        let last = match self.shared {
            None => finish().map(|()| true)?,
            Some((roster, task)) => {
                roster.lock()?;
                finish()?;
                roster.write_all_at(&[LEFT], task.rank.into())?;
                let mut states = vec![0; task.size as usize];
                roster.read_exact_at(&mut states, 0)?;
                let last = states.iter().all(|task| *task == LEFT);
                if last {
                    remove(&self.run.join(ROSTER))?;
                }
                last
            }
        };
        if last {
            remove(&layout::lock(&self.run))?;
        }
        Ok(last)
    }
}

/// Gives the run's lock and the roster.
fn join(run: &Path, start: &Start, task: &Task) -> Result<(File, File)> {
    let path = run.join(ROSTER);
    if !is_ours(&path) {
        bail!(
            "{} is in the way; move it, or name another directory",
            path.display()
        );
    }
    // A sibling makes the roster before anything else, so without one a refusal is final.
    if let Err(refusal) = check(run, start.force)
        && !path.exists()
    {
        return Err(refusal);
    }
    let mut roster = locked(&path).with_context(|| format!("cannot lock {}", path.display()))?;
    let mut entries = Vec::new();
    roster.read_to_end(&mut entries)?;
    // A job that was killed leaves tasks taken, and launchers may give the next the same name.
    let is_dead = |states: &[u8]| states.contains(&TAKEN) && !format::is_live(run);
    let is_open = (entries.split_at_checked(task.size as usize)).is_some_and(|(states, job)| {
        job == job_line(task) && states[task.rank as usize] == FREE && !is_dead(states)
    });
    let lock = if is_open {
        mark_live(run)?
    } else {
        let lock = begin(run, start)?;
        let entries = [vec![FREE; task.size as usize], job_line(task)].concat();
        roster.set_len(0)?;
        roster.write_all_at(&entries, 0)?;
        lock
    };
    roster.write_all_at(&[TAKEN], task.rank.into())?;
    roster.unlock()?;
    Ok((lock, roster))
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

fn begin(run: &Path, start: &Start) -> Result<File> {
    check(run, start.force)?;
    ensure!(
        !format::is_live(run),
        "{} is being recorded; wait for that job, or name another directory",
        run.display()
    );
    let cannot_make = || format!("cannot make a run in {}", run.display());
    (format::create_directory(run).and_then(|()| replace::set_aside(run)))
        .with_context(cannot_make)?;
    let fill = || {
        // Half a manifest, from a full disk, would be neither empty nor a run.
        write_bytes(
            &layout::manifest(run),
            &format::encode_manifest(start.manifest),
        )?;
        let lock = mark_live(run).with_context(cannot_make)?;
        sources::copy_before(run, start.programs).map(|()| lock)
    };
    fill().inspect_err(|_| _ = replace::roll_back(run))
}

fn mark_live(run: &Path) -> io::Result<File> {
    fs::create_dir_all(layout::ranks(run))?;
    let mut options = File::options();
    let file = (options.read(true).append(true).create(true)).open(layout::lock(run))?;
    // A file system without locks still takes a run, but cannot show that it is live.
    _ = fcntl_lock(&file, FlockOperation::NonBlockingLockShared);
    Ok(file)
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
        Err(_) if force && replace::is_under_way(run) => Ok(()),
        Err(_) => bail!("{name} is neither empty nor a run; name another directory"),
    }
}

//! The process's directory, which it needs before MPI has told it its rank.
//!
//! It starts as that of the rank which the launcher names, or of rank 0, so that a process which
//! never gets further still leaves a run. If that one is taken it starts under a name of its own.
//! An MPI process displaces one that never called `MPI_Init`, such as a tool in a job script.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::UNIX_EPOCH;

use provscope_trace::layout;
use provscope_trace::rank::RankInfo;

use crate::sys::process::lock;

pub struct Directory {
    run: PathBuf,
    handle: File,
    through_handle: PathBuf,
    name: Mutex<PathBuf>,
    aside: PathBuf,
}

impl Directory {
    pub fn claim(run: &Path, process: &RankInfo) -> io::Result<Self> {
        fs::create_dir_all(layout::ranks(run))?;
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let aside = format!(".unranked-{}-{}-{now}", process.host, process.pid);
        let aside = layout::ranks(run).join(aside);
        let mut name = layout::rank(run, process.rank);
        if fs::create_dir(&name).is_err() {
            name.clone_from(&aside);
            fs::create_dir(&name)?;
        }
        let handle = File::open(&name)?;
        Ok(Self {
            run: run.to_owned(),
            through_handle: format!("/proc/self/fd/{}", handle.as_raw_fd()).into(),
            handle,
            name: Mutex::new(name),
            aside,
        })
    }

    pub fn path(&self) -> &Path {
        &self.through_handle
    }

    pub fn step_aside(&self) -> io::Result<()> {
        self.rename(&self.aside)
    }

    pub fn become_rank(&self, rank: u32) -> io::Result<()> {
        let wanted = layout::rank(&self.run, rank);
        if wanted.exists() && !self.is_at(&wanted) {
            if RankInfo::read(&wanted).is_ok_and(|other| other.mpi.is_some()) {
                self.step_aside()?;
                return Err(io::Error::other(
                    "it already holds another MPI job (record each job in a directory of its own)",
                ));
            }
            let mut displaced = self.aside.clone().into_os_string();
            displaced.push("-displaced");
            fs::rename(&wanted, displaced)?;
        }
        self.rename(&wanted)
    }

    /// Removes the directory if it never became a rank's.
    pub fn discard_if_unranked(&self) -> io::Result<()> {
        match self.is_at(&self.aside) {
            true => fs::remove_dir_all(&self.aside),
            false => Ok(()),
        }
    }

    fn rename(&self, to: &Path) -> io::Result<()> {
        let mut name = lock(&self.name);
        if *name != to {
            fs::rename(&*name, to)?;
            *name = to.to_owned();
        }
        Ok(())
    }

    fn is_at(&self, path: &Path) -> bool {
        let inode = |found: io::Result<fs::Metadata>| found.map(|file| file.ino()).ok();
        inode(fs::metadata(path)) == inode(self.handle.metadata())
    }
}

//! The name of the process's files, which it needs before MPI has told it its rank.
//!
//! They start as those of the rank which the launcher names, or of rank 0, so that a process which
//! never gets further still leaves a run. If that name is taken they start under one of their own.
//! An MPI process displaces one that never called `MPI_Init`, such as a tool in a job script.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::UNIX_EPOCH;
use std::{fs, io};

use provscope_trace::format::{self, RankWriter, RunReader, layout};
use provscope_trace::rank::RankInfo;

use crate::sys::process::lock;

/// Who had a rank's name before its process took it.
#[derive(PartialEq)]
pub enum Predecessor {
    Other,
    /// The same process, before it called `exec`.
    OwnTracedImage,
}

pub struct Files {
    process: (String, u32),
    run: PathBuf,
    /// No other process has this name.
    own_name: String,
    writer: Mutex<RankWriter>,
}

impl Files {
    pub fn create(run: &Path, process: &RankInfo) -> io::Result<Self> {
        // Readers would not look for our files in a run of another format.
        let is_foreign = match RunReader::open(run) {
            Ok(run) => run.format() != format::VERSION,
            Err(error) => matches!(error, format::Error::Newer { .. }),
        };
        if is_foreign {
            return Err(another_job());
        }
        fs::create_dir_all(layout::ranks(run))?;
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let own_name = format!("unranked-{}-{}-{now}", process.host, process.pid);
        let writer = RankWriter::create(layout::rank(run, process.rank))
            .or_else(|_| RankWriter::create(layout::rank(run, &own_name)))?;
        Ok(Self {
            process: (process.host.clone(), process.pid),
            run: run.to_owned(),
            own_name,
            writer: writer.into(),
        })
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut RankWriter) -> T) -> T {
        work(&mut lock(&self.writer))
    }

    pub fn save_map(&self, map: &[u8]) -> io::Result<()> {
        format::write_map(&self.run, map, &self.own_name)
    }

    pub fn step_aside(&self) -> io::Result<()> {
        self.with(|writer| writer.rename(layout::rank(&self.run, &self.own_name)))
    }

    pub fn become_rank(&self, rank: u32) -> io::Result<Predecessor> {
        let mut predecessor = Predecessor::Other;
        let wanted = layout::rank(&self.run, rank);
        if wanted.exists() && !self.with(|writer| writer.is_at(&wanted)) {
            let run = RunReader::open(&self.run).map_err(io::Error::other)?;
            let other = run.rank(rank).and_then(|other| other.info());
            if other.as_ref().is_ok_and(|other| other.mpi.is_some()) {
                self.step_aside()?;
                return Err(another_job());
            }
            if other.is_ok_and(|it| !it.modules.is_empty() && (it.host, it.pid) == self.process) {
                predecessor = Predecessor::OwnTracedImage;
            }
            let displaced = layout::rank(&self.run, format!("{}-displaced", self.own_name));
            RankWriter::move_files(&wanted, &displaced)?;
        }
        self.with(|writer| writer.rename(wanted))?;
        Ok(predecessor)
    }

    /// Closes the files, or removes them if they never became a rank's.
    pub fn close(&self) -> io::Result<()> {
        let aside = layout::rank(&self.run, &self.own_name);
        self.with(|writer| match writer.is_at(&aside) {
            true => writer.discard(),
            false => writer.close(),
        })
    }
}

fn another_job() -> io::Error {
    io::Error::other("it already holds another MPI job (record each job in a directory of its own)")
}

//! `provscope record` and `provscope replay`. A replay is also a recording.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use provscope_trace::layout;
use provscope_trace::manifest::{Manifest, Outcome, Symbols, env};

use super::mpi::{self, Mpi};
use super::{directory, job, libraries, sources};
use crate::output::write_whole;

#[derive(clap::Args)]
pub struct Args {
    /// The run directory to write
    #[arg(short, long, value_name = "RUN")]
    output: PathBuf,
    /// Replace the run that is in that directory
    #[arg(long)]
    force: bool,
    /// Leave the program's source files out of the run
    #[arg(long)]
    no_sources: bool,
    /// Counters to read at each MPI call, by perf's names or PAPI's presets
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    counters: Vec<String>,
    /// The command to run, such as: mpirun -n 4 ./app
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// The run whose message order to force
    original: PathBuf,
    /// Let MPI_Wtime give the real time, not the recorded one
    #[arg(long)]
    live_clock: bool,
    #[command(flatten)]
    recording: Args,
}

pub struct Replay<'a> {
    original: &'a Path,
    live_clock: bool,
}

impl ReplayArgs {
    pub fn run(self) -> Result<ExitCode> {
        Manifest::read(&self.original)?;
        let original = self.original.canonicalize()?;
        ensure!(
            !(self.recording.output.canonicalize()).is_ok_and(|run| original.starts_with(run)),
            "the replay would overwrite its original, {}; name another directory",
            self.original.display()
        );
        self.recording.run(Some(Replay {
            original: &self.original,
            live_clock: self.live_clock,
        }))
    }
}

impl Args {
    pub fn run(&self, replay: Option<Replay>) -> Result<ExitCode> {
        let run = &self.output;
        let library = self.library()?;
        let words = self.command.iter().map(|word| word.display().to_string());
        let mut manifest = Manifest {
            replay_of: (replay.as_ref()).map(|replay| replay.original.display().to_string()),
            counters: self.counters.clone(),
            ..Manifest::new(words.collect())
        };
        directory::prepare(run, &manifest, self.force)?;
        let outcome = job::run(&self.command, &library, &self.settings(replay.as_ref())?)?;
        manifest.outcome = Some(outcome);
        write_whole(&layout::manifest(run), |out| {
            Ok(out.write_all(&manifest.encode())?)
        })?;
        if !self.no_sources {
            sources::copy(run, &Symbols::default())?;
        }
        Ok(ExitCode::from(match outcome {
            Outcome::Exit(code) => code as u8,
            Outcome::Signal(signal) => 128 + signal as u8,
        }))
    }

    fn library(&self) -> Result<PathBuf> {
        let programs = mpi::programs(&self.command);
        let soname = mpi::soname_for(&programs)?;
        match libraries::shipped_intercept(&soname) {
            Some(library) => Ok(library),
            None => libraries::intercept(&Mpi::providing(&soname, &programs)?),
        }
    }

    fn settings(&self, replay: Option<&Replay>) -> Result<Vec<(&'static str, OsString)>> {
        let mut settings = vec![(env::RECORD, self.output.canonicalize()?.into())];
        if !self.counters.is_empty() {
            settings.push((env::COUNTERS, self.counters.join(",").into()));
        }
        if let Some(replay) = replay {
            settings.push((env::REPLAY, replay.original.canonicalize()?.into()));
            settings.extend(replay.live_clock.then(|| (env::LIVE_CLOCK, "1".into())));
        }
        Ok(settings)
    }
}

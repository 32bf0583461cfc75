//! `provscope record` and `provscope replay`. A replay is also a recording.

use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use provscope_trace::counters::Counters;
use provscope_trace::layout;
use provscope_trace::manifest::{Manifest, env};

use super::directory::{self, Directory};
use super::launcher::{self, Seat};
use super::preload::{self, Setting};
use super::{job, original, sources, summary, symbolise};
use crate::os::output::{say, write_bytes};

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

impl ReplayArgs {
    pub fn run(&self) -> Result<ExitCode> {
        let Args {
            command, output, ..
        } = &self.recording;
        let seat = Seat::of(command);
        let ranks = (seat.as_ref().map(|seat| seat.size)).or_else(|| launcher::ranks(command));
        original::check(&self.original, ranks, seat.as_ref())?;
        ensure!(
            output.canonicalize().ok() != Some(self.original.canonicalize()?),
            "the replay would overwrite its original, {}; name another directory",
            self.original.display()
        );
        self.recording.launch(Some(self))
    }
}

impl Args {
    pub fn run(&self) -> Result<ExitCode> {
        self.launch(None)
    }

    fn launch(&self, replay: Option<&ReplayArgs>) -> Result<ExitCode> {
        // All that can be refused comes before --force removes anything.
        let cannot_run = || format!("cannot run {}", self.command[0].display());
        which::which(&self.command[0]).with_context(cannot_run)?;
        Counters::open(&self.counters).map_err(anyhow::Error::msg)?;
        let library = preload::library_for(&self.command)?;
        let command = preload::command(&self.command, &library, self.settings(replay)?);
        let mut manifest = self.manifest(replay);
        let seat = Seat::of(&self.command);
        let own_rank = seat.as_ref().map(|seat| seat.rank);
        let directory = Directory::take(&self.output, &manifest, self.force, seat)?;

        let outcome = job::run(command).with_context(cannot_run)?;
        manifest.outcome = Some(outcome);
        match directory.leave(|| self.finish(&manifest, own_rank)) {
            Ok(true) => self.conclude(replay.is_some()),
            Ok(false) => {}
            // The program's own status still matters more, on a full disk too.
            Err(problem) => say(&format!("the run may lack lines and sources: {problem:#}")),
        }
        Ok(job::end_like(outcome))
    }

    fn manifest(&self, replay: Option<&ReplayArgs>) -> Manifest {
        let words = self.command.iter().map(|word| word.display().to_string());
        Manifest {
            replay_of: replay.map(|replay| replay.original.display().to_string()),
            counters: self.counters.clone(),
            ..Manifest::new(words.collect())
        }
    }

    fn settings(&self, replay: Option<&ReplayArgs>) -> Result<Vec<Setting>> {
        let original = replay
            .map(|replay| replay.original.canonicalize())
            .transpose()?;
        let live_clock = replay.is_some_and(|replay| replay.live_clock);
        let counters = (!self.counters.is_empty()).then(|| self.counters.join(","));
        Ok(vec![
            (env::RECORD, Some(path::absolute(&self.output)?.into())),
            (env::REPLAY, original.map(Into::into)),
            (env::LIVE_CLOCK, live_clock.then(|| "1".into())),
            (env::COUNTERS, counters.map(Into::into)),
        ])
    }

    /// Makes the run self-contained. Inside a launcher each process does its own rank's share,
    /// since the others may be killed before they get here.
    fn finish(&self, manifest: &Manifest, own_rank: Option<u32>) -> Result<()> {
        let run = &self.output;
        let ranks = own_rank.map_or_else(|| directory::ranks(run), |rank| vec![rank]);
        let symbols = symbolise::add(run, &ranks)?;
        if !self.no_sources {
            sources::copy(run, &symbols)?;
        }
        if own_rank.is_none() {
            write_bytes(&layout::manifest(run), &manifest.encode())?;
        }
        Ok(())
    }

    fn conclude(&self, replayed: bool) {
        if directory::ranks(&self.output).is_empty() {
            say(
                "no rank was recorded; the command must run a program that is dynamically linked \
                 with MPI, on hosts that see this directory",
            );
        } else if replayed {
            summary::of_replay(&self.output)
                .iter()
                .for_each(|line| say(line));
        }
    }
}

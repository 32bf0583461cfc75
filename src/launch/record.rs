//! Records one job, from the checks before it to the summary after it. A replay is recorded too.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use provscope_trace::counters::Counters;
use provscope_trace::format::{self, RunReader, layout};
use provscope_trace::manifest::{Manifest, Outcome, env};

use super::directory::Directory;
use super::launcher::{self, Task};
use super::preload::{self, Setting};
use super::{job, original, sources, summary, symbolise};
use crate::os::output::{say, write_bytes};

/// A job to run, and where to record it.
pub struct Recording {
    pub command: Vec<OsString>,
    pub output: PathBuf,
    /// Whether a run in `output` may be replaced.
    pub force: bool,
    pub copy_sources: bool,
    pub counters: Vec<String>,
    pub replay: Option<Replay>,
}

/// The earlier run that the job must follow.
pub struct Replay {
    pub original: PathBuf,
    pub live_clock: bool,
}

impl Recording {
    pub fn run(&self) -> Result<Outcome> {
        // Every check comes before --force removes anything.
        let task = Task::of(&self.command);
        if let Some(replay) = &self.replay {
            self.check_original(&replay.original, task.as_ref())?;
        }
        let cannot_run = || format!("cannot run {}", self.command[0].display());
        which::which(&self.command[0]).with_context(cannot_run)?;
        Counters::open(&self.counters).map_err(anyhow::Error::msg)?;
        let library = preload::library_for(&self.command)?;
        let command = preload::command(&self.command, &library, self.settings()?);
        let mut manifest = self.manifest();
        let own_rank = task.as_ref().map(|task| task.rank);
        let directory = Directory::take(&self.output, &manifest, self.force, task)?;

        let outcome = job::run(command).with_context(cannot_run)?;
        manifest.outcome = Some(outcome);
        match directory.leave(|| self.finish(&manifest, own_rank)) {
            Ok(true) => self.conclude(),
            Ok(false) => {}
            // The caller needs the job's status even if the disk is full.
            Err(problem) => say(&format!("the run may lack lines and sources: {problem:#}")),
        }
        Ok(outcome)
    }

    fn check_original(&self, original: &Path, task: Option<&Task>) -> Result<()> {
        let ranks = (task.map(|task| task.size)).or_else(|| launcher::ranks(&self.command));
        original::check(original, ranks, task)?;
        ensure!(
            self.output.canonicalize().ok() != Some(original.canonicalize()?),
            "the replay would overwrite its original, {}; name another directory",
            original.display()
        );
        Ok(())
    }

    fn manifest(&self) -> Manifest {
        let words = self.command.iter().map(|word| word.display().to_string());
        Manifest {
            replay_of: (self.replay.as_ref()).map(|replay| replay.original.display().to_string()),
            counters: self.counters.clone(),
            ..Manifest::new(words.collect())
        }
    }

    fn settings(&self) -> Result<Vec<Setting>> {
        let replay = self.replay.as_ref();
        let original = replay.map(|replay| replay.original.canonicalize());
        let live_clock = replay.is_some_and(|replay| replay.live_clock);
        let counters = (!self.counters.is_empty()).then(|| self.counters.join(","));
        Ok(vec![
            (env::RECORD, Some(path::absolute(&self.output)?.into())),
            (env::REPLAY, original.transpose()?.map(Into::into)),
            (env::LIVE_CLOCK, live_clock.then(|| "1".into())),
            (env::COUNTERS, counters.map(Into::into)),
        ])
    }

    /// Makes the run self-contained. Inside a launcher each process does its own rank's share,
    /// since the others may be killed before they get here.
    fn finish(&self, manifest: &Manifest, own_rank: Option<u32>) -> Result<()> {
        let run = &RunReader::open(&self.output)?;
        let ranks = own_rank.map_or_else(|| run.ranks(), |rank| Ok(vec![rank]))?;
        let symbols = symbolise::add(run, &ranks)?;
        if self.copy_sources {
            sources::copy(run, &symbols)?;
        }
        if own_rank.is_none() {
            write_bytes(
                &layout::manifest(&run.path),
                &format::encode_manifest(manifest),
            )?;
        }
        Ok(())
    }

    fn conclude(&self) {
        let Ok(run) = RunReader::open(&self.output) else {
            return;
        };
        if run.ranks().is_ok_and(|ranks| ranks.is_empty()) {
            say(
                "no rank was recorded; the command must run a program that is dynamically linked \
                 with MPI, on hosts that see this directory",
            );
        } else if self.replay.is_some() {
            summary::of_replay(&run).iter().for_each(|line| say(line));
        }
    }
}

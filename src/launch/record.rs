//! Records one job, from the checks before it to the summary after it. A replay is recorded too.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use provscope_trace::counters::Counters;
use provscope_trace::format::{self, RunReader, layout};
use provscope_trace::manifest::{CutShort, Manifest, Outcome, env};

use super::directory::{Directory, Start};
use super::launcher::{self, Task};
use super::preload::{self, Setting};
use super::{binaries, job, original, replace, sources, summary, surroundings, symbolise};
use crate::os::TROUBLE;
use crate::os::output::{say, write_bytes};

/// A job to run, and where to record it.
pub struct Recording {
    pub command: Vec<OsString>,
    pub output: PathBuf,
    /// Whether a run in `output` may be replaced.
    pub force: bool,
    pub copy_sources: bool,
    pub no_data: bool,
    pub timeout: Option<Duration>,
    pub counters: Vec<String>,
    pub replay: Option<Replay>,
}

/// The earlier run that the job must follow.
pub struct Replay {
    pub original: PathBuf,
    pub live_clock: bool,
    /// A file with more orders.
    pub orders: Option<PathBuf>,
}

/// The status of a job that ran out of time, as from `timeout`.
const TIMED_OUT: i32 = 124;

impl Recording {
    /// Gives the job's status, unless that would pass a run as good which is not whole.
    pub fn run(&self) -> Result<Outcome> {
        let task = Task::of(&self.command)?;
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
        let start = Start {
            manifest: &manifest,
            force: self.force,
            programs: &match self.copy_sources {
                true => launcher::programs(&self.command),
                false => Vec::new(),
            },
        };
        if let Some(replay) = self.replay.as_ref().filter(|it| !it.live_clock)
            && own_rank.unwrap_or(0) == 0
        {
            super::dated::save(&replay.original)?;
        }
        let directory = Directory::take(&self.output, &start, task)?;

        let began = SystemTime::now();
        let ask = || {
            if own_rank.is_none_or(|rank| rank == 0) {
                _ = provscope_trace::format::ask(&self.output);
            }
        };
        let ended = job::run(command, self.timeout, own_rank.is_some(), ask);
        if let Ok(ended) = &ended {
            (manifest.outcome, manifest.cut_short) = (Some(ended.outcome), ended.cut_short);
            let since = ended.time.duration_since(SystemTime::UNIX_EPOCH);
            manifest.ended = since.ok().map(|it| it.as_nanos() as u64);
        }
        let left = directory.leave(|| self.finish(&manifest, own_rank, began));
        let left = left.and_then(|is_last| {
            // A file is whole only once every rank has ended.
            if is_last {
                surroundings::add(&RunReader::open(&self.output)?, self.copy_sources, began)?;
            }
            Ok(is_last)
        });
        // The caller needs the job's status even if the disk is full.
        if let Err(problem) = &left {
            say(&format!("the run may lack lines and sources: {problem:#}"));
        }
        let is_last = left.as_ref().map_or(own_rank.is_none(), |last| *last);
        let is_whole = (!is_last || self.conclude(left.is_ok())) && left.is_ok();
        let ended = ended.with_context(cannot_run)?;
        Ok(match ended.outcome {
            _ if ended.cut_short == Some(CutShort::Timeout) => Outcome::Exit(TIMED_OUT),
            Outcome::Exit(0) if !is_whole => Outcome::Exit(TROUBLE.into()),
            outcome => outcome,
        })
    }

    fn check_original(&self, original: &Path, task: Option<&Task>) -> Result<()> {
        let ranks = (task.map(|task| task.size)).or_else(|| launcher::ranks(&self.command));
        original::check(original, ranks, task)?;
        ensure!(
            !replace::touches(&self.output, &original.canonicalize()?),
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
            no_data: self.no_data,
            ..Manifest::new(words.collect())
        }
    }

    fn settings(&self) -> Result<Vec<Setting>> {
        let replay = self.replay.as_ref();
        let original = replay.map(|replay| replay.original.canonicalize());
        let orders = replay.and_then(|it| it.orders.as_ref()).map(path::absolute);
        let live_clock = replay.is_some_and(|replay| replay.live_clock);
        let counters = (!self.counters.is_empty()).then(|| self.counters.join(","));
        Ok(vec![
            (env::RECORD, Some(path::absolute(&self.output)?.into())),
            (env::REPLAY, original.transpose()?.map(Into::into)),
            (env::LIVE_CLOCK, live_clock.then(|| "1".into())),
            (env::ORDERS, orders.transpose()?.map(Into::into)),
            (env::NO_DATA, self.no_data.then(|| "1".into())),
            (env::COUNTERS, counters.map(Into::into)),
        ])
    }

    /// Makes the run self-contained. Inside a launcher each process does its own rank's share,
    /// since the others may be killed before they get here.
    fn finish(&self, manifest: &Manifest, own_rank: Option<u32>, began: SystemTime) -> Result<()> {
        let run = &RunReader::open(&self.output)?;
        let ranks = own_rank.map_or_else(|| run.ranks(), |rank| Ok(vec![rank]))?;
        let symbols = symbolise::add(run, &ranks)?;
        if self.copy_sources {
            sources::copy_after(run, &symbols, began)?;
        }
        if let Some(binary) = binaries::unhooked(run, &symbols) {
            let cause = format!(
                "{binary} is instrumented, but no block of it was recorded; build it as \
                 position-independent code, and link it with ld or lld: mold drops the hooks"
            );
            format::mark_stopped(&run.path, &cause);
        }
        if own_rank.is_none() {
            write_bytes(
                &layout::manifest(&run.path),
                &format::encode_manifest(manifest),
            )?;
        }
        Ok(())
    }

    /// Keeps the new run or the one that it was to replace, and says whether the new one is whole.
    fn conclude(&self, is_finished: bool) -> bool {
        let lack = replace::lack(&self.output);
        if self.replay.is_some()
            && let Some(run) = replace::open_if_begun(&self.output)
        {
            summary::of_replay(&run).iter().for_each(|line| say(line));
        }
        if let Some(lack) = &lack {
            say(&format!("the run is not whole: {lack}"));
        }
        let settled = match lack.is_none() && is_finished {
            true => replace::commit(&self.output).map(|()| None),
            false => replace::roll_back(&self.output),
        };
        match settled {
            Ok(words) => words.iter().for_each(|words| say(words)),
            Err(problem) => say(&format!("cannot tidy {}: {problem}", self.output.display())),
        }
        lack.is_none()
    }
}

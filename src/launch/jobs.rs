//! Starts the jobs of a comparison or a hunt, each as the command that a batch script could run in its place.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use provscope_trace::format::{self, layout};
use provscope_trace::orders::Orders;
use rustix::process::{Pid, Signal, kill_process, set_parent_process_death_signal};

use super::input::Input;
use super::replace;
use crate::os::output::say;

/// What a shell would act on, outside quotes or inside double ones.
const SHELL_SYNTAX: &[char] = &['<', '>', '|', '&', ';', '$', '`', '*', '?', '(', '~', '\n'];
const LOG_LINES_SHOWN: usize = 10;
const TICK: Duration = Duration::from_millis(10);
/// It also marks the directory as ours.
const ORDERS: &str = "provscope-orders.json";

/// A command as the user typed it.
pub struct Job(Vec<String>);

impl Job {
    pub fn parse(text: &str) -> Result<Self> {
        let mut words =
            shell_words::split(text).with_context(|| format!("cannot read `{text}`"))?;
        ensure!(!words.is_empty(), "a command is empty");
        if text.contains(SHELL_SYNTAX) {
            words = ["sh", "-c", text].map(str::to_owned).into();
        } else if words[0].contains('=') {
            words.insert(0, "env".to_owned());
        }
        Ok(Self(words))
    }

    pub fn of_words(words: Vec<String>) -> Self {
        Self(words)
    }

    /// The number of ranks, if the command spells it out.
    pub fn ranks(&self) -> Option<u32> {
        let words = self.0.iter().flat_map(|word| word.split_whitespace());
        let words = Vec::from_iter(words.map(Into::into));
        (0..words.len()).find_map(|start| super::launcher::ranks(&words[start..]))
    }
}

/// Each replay has its original.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    Record,
    Replay(&'a Path),
    LiveClock(&'a Path),
    Ordered(&'a Path, &'a Orders),
}

pub struct Jobs {
    /// Where the runs and logs go.
    directory: PathBuf,
    /// For each `record` and `replay`.
    flags: Vec<String>,
    /// How many more may start.
    left: u32,
    input: Input,
}

impl Jobs {
    /// The directory may hold an earlier comparison, but no other runs.
    pub fn new(directory: &Path, flags: Vec<String>, most: u32) -> Result<Self> {
        let is_ours = directory.join(ORDERS).exists();
        let is_empty = fs::read_dir(directory).map_or(true, |mut it| it.next().is_none());
        ensure!(
            is_ours || is_empty,
            "{} is neither empty nor an earlier comparison or hunt; name another directory",
            directory.display()
        );
        let cannot_make = || format!("cannot make {}", directory.display());
        format::create_directory(directory).with_context(cannot_make)?;
        File::create(directory.join(ORDERS)).with_context(cannot_make)?;
        let directory = directory.to_owned();
        Ok(Self {
            directory,
            flags,
            left: most,
            input: Input::new(),
        })
    }

    /// Whether another job may start. If not, says what is left undone.
    pub fn may_start(&self, purpose: &str) -> bool {
        if self.left == 0 {
            say(&format!("--runs leaves no job {purpose}"));
        }
        self.left > 0
    }

    pub fn left(&self) -> u32 {
        self.left
    }

    /// Where the output of a run's job goes.
    pub fn log(&self, run: &Path) -> PathBuf {
        // A run inside another may share its name with one that is deeper still.
        let inside = run.strip_prefix(&self.directory).unwrap_or(run);
        let name = inside.iter().map(|it| it.to_string_lossy()).join("-");
        self.directory.join(name + ".log")
    }

    /// Moves a run with its job's output.
    pub fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        replace::move_run(from, to)?;
        Ok(fs::rename(self.log(from), self.log(to))?)
    }

    /// `provscope ACTION -o RUN -- JOB`, which ends if we do.
    pub fn command(&self, action: Action, run: &Path, job: &Job) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        match action {
            Action::Record => command.arg("record"),
            Action::Replay(original) => command.arg("replay").arg(original),
            Action::LiveClock(original) => command.arg("replay").arg(original).arg("--live-clock"),
            Action::Ordered(original, orders) => {
                let file = self.directory.join(ORDERS);
                orders.write(&file)?;
                command
                    .arg("replay")
                    .arg(original)
                    .arg("--orders")
                    .arg(file)
            }
        };
        command
            .args(&self.flags)
            .args(["--force", "-o"])
            .arg(run)
            .arg("--")
            .args(&job.0);
        // SAFETY: the closure makes one async-signal-safe call.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
        Ok(command)
    }

    /// Says what it starts and why. Gives whether the job succeeded.
    pub fn start(&mut self, purpose: &str, action: Action, run: &Path, job: &Job) -> Result<bool> {
        ensure!(self.left > 0, "--runs leaves no job {purpose}");
        let command = self.command(action, run, job)?;
        let shown = shell_words::join(command.get_args().map(|word| word.to_string_lossy()));
        say(&format!("{purpose}: provscope {shown}"));
        let status = self.watch(action, run, job, || false)?;
        if !status.success() {
            say(&format!(
                "that job failed ({status}); its output is in {}",
                self.log(run).display()
            ));
        }
        Ok(status.success())
    }

    /// Runs a job with its output in a log, until it is over or `ends` says so.
    pub fn watch(
        &mut self,
        action: Action,
        run: &Path,
        job: &Job,
        mut ends: impl FnMut() -> bool,
    ) -> Result<ExitStatus> {
        self.left = self.left.saturating_sub(1);
        let log = self.log(run);
        let out = File::create(&log).with_context(|| format!("cannot write {}", log.display()))?;
        let written = || {
            layout::manifest(run)
                .metadata()
                .and_then(|it| it.modified())
                .ok()
        };
        let before = written();
        let mut child = self
            .command(action, run, job)?
            .stdin(self.input.for_next_job()?)
            .stdout(out.try_clone()?)
            .stderr(out)
            .spawn()?;
        self.input.feed(&mut child);
        while child.try_wait()?.is_none() && !ends() {
            std::thread::sleep(TICK);
        }
        let status = end_job(&mut child)?;
        // A run that is not whole has given way to the one before it.
        if written() == before || replace::lack(run).is_some() {
            let text = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
            let lines = Vec::from_iter(text.lines());
            let last = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
            last.iter()
                .for_each(|line| say(line.trim_start_matches("provscope: ")));
            bail!(
                "that job left no whole run; its output is in {}",
                log.display()
            );
        }
        Ok(status)
    }
}

/// Tells it to end, unless it has, and waits for it to complete its run.
pub fn end_job(job: &mut Child) -> Result<ExitStatus> {
    if job.try_wait()?.is_none() {
        kill_process(Pid::from_child(job), Signal::TERM)?;
    }
    Ok(job.wait()?)
}

//! Starts the jobs of a comparison, each as the command that a batch script could run in its place.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use provscope_trace::format::{self, layout};
use rustix::process::{Signal, set_parent_process_death_signal};

use super::replace;
use crate::os::output::say;

/// What a shell would act on, outside quotes or inside double ones.
const SHELL_SYNTAX: &[char] = &['<', '>', '|', '&', ';', '$', '`', '*', '?', '(', '~', '\n'];
const LOG_LINES_SHOWN: usize = 10;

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

    /// The number of ranks, if the command spells it out.
    pub fn ranks(&self) -> Option<u32> {
        let words = self.0.iter().flat_map(|word| word.split_whitespace());
        let words = Vec::from_iter(words.map(Into::into));
        (0..words.len()).find_map(|start| super::launcher::ranks(&words[start..]))
    }
}

pub struct Jobs {
    /// Where the runs and logs go.
    directory: PathBuf,
    /// For each `record` and `replay`.
    flags: Vec<String>,
    /// How many more may start.
    left: u32,
}

impl Jobs {
    /// The directory may hold an earlier comparison, but no other runs.
    pub fn new(directory: &Path, flags: Vec<String>, most: u32) -> Result<Self> {
        let is_ours = directory.join("b.log").exists();
        let is_empty = fs::read_dir(directory).map_or(true, |mut it| it.next().is_none());
        ensure!(
            is_ours || is_empty,
            "{} is neither empty nor an earlier comparison; name another directory",
            directory.display()
        );
        let cannot_make = || format!("cannot make {}", directory.display());
        format::create_directory(directory).with_context(cannot_make)?;
        File::create(directory.join("b.log")).with_context(cannot_make)?;
        let directory = directory.to_owned();
        Ok(Self {
            directory,
            flags,
            left: most,
        })
    }

    /// Whether another job may start. If not, says what is left undone.
    pub fn may_start(&self, purpose: &str) -> bool {
        if self.left == 0 {
            say(&format!("--runs leaves no job {purpose}"));
        }
        self.left > 0
    }

    /// Runs `provscope ACTION -o RUN -- JOB`, with its output in a log. Says whether the job succeeded.
    pub fn start(
        &mut self,
        purpose: &str,
        action: &[&Path],
        run: &Path,
        job: &Job,
    ) -> Result<bool> {
        ensure!(self.left > 0, "--runs leaves no job {purpose}");
        self.left -= 1;
        let mut words = Vec::from_iter(action.iter().map(|word| word.as_os_str().to_owned()));
        words.extend(self.flags.iter().map(Into::into));
        words.extend(["--force".into(), "-o".into(), run.into(), "--".into()]);
        words.extend(job.0.iter().map(Into::into));
        let shown = shell_words::join(words.iter().map(|word| word.to_string_lossy()));
        say(&format!("{purpose}: provscope {shown}"));

        let log = self
            .directory
            .join(run.file_name().unwrap_or_default())
            .with_extension("log");
        let out = File::create(&log).with_context(|| format!("cannot write {}", log.display()))?;
        let written = || {
            layout::manifest(run)
                .metadata()
                .and_then(|it| it.modified())
                .ok()
        };
        let before = written();
        let mut command = Command::new(std::env::current_exe()?);
        command.args(words).stdout(out.try_clone()?).stderr(out);
        // SAFETY: the closure makes one async-signal-safe call.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
        let status = command.status()?;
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
        if !status.success() {
            say(&format!(
                "that job failed ({status}); its output is in {}",
                log.display()
            ));
        }
        Ok(status.success())
    }
}

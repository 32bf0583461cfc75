//! `provscope check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use super::diff::deliver;
use crate::check::{check, live};
use crate::findings::Checked;
use crate::launch::symbols_of_live;
use crate::os::progress::{Progress, with_bar};
use crate::parse::Run;
use crate::report::Format;

#[derive(clap::Args)]
pub struct Args {
    /// A run directory. Its job may still be running
    run: PathBuf,
    /// Write the report here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The form of the report [default: by the ending of its file, or else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
}

impl Args {
    pub fn run(&self) -> Result<ExitCode> {
        let (_, checked) = with_bar(|progress| open_and_check(&self.run, progress))?;
        deliver((&checked).into(), self.format, self.output.as_deref())?;
        Ok(checked.exit_status().into())
    }
}

pub fn open_and_check(path: &Path, progress: &Progress) -> Result<(Run, Checked)> {
    let watched = live::watch(&Run::open(path, progress)?, progress)?;
    let run = open(path, progress)?;
    // The job may have ended meanwhile.
    let watched = watched.filter(|_| run.manifest().is_some_and(|it| it.outcome.is_none()));
    let checked = check(&run, watched.as_ref(), progress)?;
    Ok((run, checked))
}

/// A run that holds its lock is a job of the user's own, so its programs may be read.
pub fn open(path: &Path, progress: &Progress) -> Result<Run> {
    let mut run = Run::open(path, progress)?;
    if run.is_live() {
        run.lend_symbols(symbols_of_live(path)?);
    }
    Ok(run)
}

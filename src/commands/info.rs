//! `provscope info`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::os::output::to_stdout;
use crate::os::progress::with_bar;
use crate::parse::Run;
use crate::report::info;

#[derive(clap::Args)]
pub struct Args {
    /// A run directory
    run: PathBuf,
}

impl Args {
    pub fn run(&self) -> Result<ExitCode> {
        let (run, ranks) = with_bar(|progress| {
            let run = Run::open(&self.run, progress)?;
            let ranks = info::survey(&run, progress)?;
            anyhow::Ok((run, ranks))
        })?;
        to_stdout(|out| Ok(info::write(&run, &ranks, out)?))?;
        Ok(ExitCode::SUCCESS)
    }
}

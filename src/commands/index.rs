//! `provscope index`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::align::{Alignment, Indexed};
use crate::findings::words;
use crate::os::output::print_line;
use crate::os::progress::{Progress, with_bar};
use crate::parse;

#[derive(clap::Args)]
pub struct Args {
    /// A run directory
    #[arg(value_name = "RUN_A")]
    first: PathBuf,
    /// The run to compare it with
    #[arg(value_name = "RUN_B")]
    second: PathBuf,
}

impl Args {
    pub fn run(&self) -> Result<ExitCode> {
        let paths = [self.first.as_path(), &self.second];
        let (share, shares) = provscope_trace::rank::from_launcher().unwrap_or((0, 1));
        // Reading text runs is nearly all of the work, and each process would have to do all of it.
        let workers = match parse::is_read_whole(paths[0]) {
            true => 1,
            false => shares,
        };
        let index = |progress: &Progress| {
            let runs = parse::open_and_cache(paths, progress)?;
            Alignment::index(runs, share, workers, progress)
        };
        let indexed = match share < workers {
            true => with_bar(index)?,
            false => Indexed::default(),
        };
        let ranks = words::counted(indexed.ranks as u64, "rank");
        let mut line = format!("indexed {ranks} (share {} of {shares})", share + 1);
        if indexed.found > 0 {
            line += &format!("; {} in the cache already", indexed.found);
        }
        if indexed.damaged > 0 {
            line += &format!("; {} damaged, and not kept", indexed.damaged);
        }
        print_line(&line)?;
        Ok(ExitCode::SUCCESS)
    }
}

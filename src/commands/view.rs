//! `provscope-tui`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;

use super::check;
use super::diff::{Lenience, Pair};
use crate::os::progress::{Progress, with_bar};
use crate::parse;
use crate::report::{self, Format};
use crate::tui::{App, Filling, OneRun, Theme, run};

/// Step through two runs of an MPI program side by side, or see what is wrong with one
///
/// Press ? in the viewer for its keys. If standard output is not a terminal, this prints the report
/// of `provscope diff` or `provscope check`, and exits as that does.
#[derive(Parser)]
#[command(name = "provscope-tui", version)]
pub struct Args {
    /// A run directory
    #[arg(value_name = "RUN_A")]
    first: PathBuf,
    /// The run to compare it with
    #[arg(value_name = "RUN_B")]
    second: Option<PathBuf>,
    #[command(flatten)]
    lenience: Lenience,
    /// The loops.dot of ProvScopeMPI's text runs, if it is not beside them
    #[arg(long, value_name = "FILE", requires = "second")]
    loops: Option<PathBuf>,
}

pub fn main() -> Result<ExitCode> {
    let Args {
        first,
        second,
        lenience,
        loops,
    } = Args::parse();
    crate::os::limits::fit_to_limits()?;
    match second {
        Some(second) => view_pair(&Pair {
            first,
            second,
            lenience,
            loops,
        }),
        None => {
            ensure!(
                lenience == Lenience::default(),
                "these flags set differences aside, so they need two runs"
            );
            view_one(&first)
        }
    }
}

fn view_pair(pair: &Pair) -> Result<ExitCode> {
    if !std::io::stdout().is_terminal() {
        let findings = with_bar(|progress| pair.findings_before_exit(progress))?;
        report::print(&findings, Format::Text)?;
        return Ok(findings.exit_status().into());
    }
    let (ignore, theme) = (pair.lenience.patterns()?, Theme::from_environment());
    let (has_start, pair) = (!parse::is_read_whole(&pair.first), pair.clone());
    let open = move |bytes, progress: &Progress| {
        Ok(App::new(pair.align_start(bytes, progress)?, &ignore, theme))
    };
    run(theme, |_| Filling::new(open, has_start, theme))?;
    Ok(ExitCode::SUCCESS)
}

fn view_one(path: &Path) -> Result<ExitCode> {
    if !std::io::stdout().is_terminal() {
        let (_, checked) = with_bar(|progress| check::open_and_check(path, progress))?;
        report::print(&checked, Format::Text)?;
        return Ok(checked.exit_status().into());
    }
    let theme = Theme::from_environment();
    run(theme, |progress| {
        let (run, checked) = check::open_and_check(path, progress)?;
        Ok(OneRun::new(run, checked, check::open, theme))
    })?;
    Ok(ExitCode::SUCCESS)
}

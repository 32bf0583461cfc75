//! `provscope-tui`.

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::Parser;

use super::diff::Pair;
use crate::os::progress::with_bar;
use crate::report::{self, Format};
use crate::tui::{App, Theme, run};

/// Step through two runs of an MPI program side by side
///
/// Press ? in the viewer for its keys. If standard output is not a terminal, this prints the report
/// of `provscope diff` and exits as that does.
#[derive(Parser)]
#[command(name = "provscope-tui", version)]
pub struct Args {
    #[command(flatten)]
    pair: Pair,
}

pub fn main() -> anyhow::Result<ExitCode> {
    let Args { pair } = Args::parse();
    crate::os::limits::fit_to_limits()?;
    if !std::io::stdout().is_terminal() {
        let findings = with_bar(|progress| pair.findings(progress))?;
        report::print(&findings, Format::Text)?;
        return Ok(findings.exit_status().into());
    }
    let ignore = pair.lenience.patterns()?;
    let theme = Theme::from_environment();
    run(theme, |progress| {
        Ok(App::new(pair.align(progress)?, &ignore, theme))
    })?;
    Ok(ExitCode::SUCCESS)
}

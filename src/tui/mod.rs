//! The viewer.
//!
//! [`App`] takes events and draws screens, and knows no terminal; `driver` and `terminal` connect
//! it to one. `app` holds the state and what each key does, `view` draws it, and `outline` and
//! `ledger` turn a rank's events and MPI calls into rows.

mod app;
mod cause;
mod driver;
pub mod keys;
mod ledger;
mod outline;
mod paint;
mod rank;
mod source;
mod terminal;
mod theme;
mod view;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::Parser;

use crate::progress::with_bar;
use crate::report::{self, Format, Pair};

pub use app::{App, Effect};
pub use driver::run;
pub use theme::Theme;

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
    crate::resources::fit_to_limits()?;
    if !std::io::stdout().is_terminal() {
        let findings = with_bar(|progress| pair.compare(progress))?;
        report::print(&findings, Format::Text)?;
        return Ok(report::exit_status(findings.verdict, false));
    }
    let theme = Theme::from_environment();
    run(theme, |progress| {
        Ok(App::new(pair.compare(progress)?, theme))
    })?;
    Ok(ExitCode::SUCCESS)
}

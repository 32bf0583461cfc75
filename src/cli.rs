//! The `provscope` command line, and the one place where an error becomes an exit status.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::resources::fit_to_limits;
use crate::{export, launch, output, report};

/// The exit status for trouble of our own.
pub const TROUBLE: u8 = 2;

/// Find where two runs of an MPI program part, and why
#[derive(Parser)]
#[command(name = "provscope", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Launch(launch::Command),
    #[command(flatten)]
    Report(report::Command),
    /// Convert a run for another tool
    Export(export::Args),
}

pub fn main() -> ExitCode {
    exit_status(match Cli::parse().command {
        Command::Launch(command) => command.run(),
        Command::Report(command) => fit_to_limits().and_then(|()| command.run()),
        Command::Export(args) => fit_to_limits().and_then(|()| args.run()),
    })
}

pub fn exit_status(outcome: anyhow::Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        output::complain(&error);
        ExitCode::from(TROUBLE)
    })
}

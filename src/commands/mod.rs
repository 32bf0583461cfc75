//! The `provscope` command line, and the one place where an error becomes an exit status.

pub mod diff;
mod index;
mod info;
pub mod view;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::os::limits::fit_to_limits;
use crate::os::{TROUBLE, output};
use crate::{export, launch};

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
    /// Report where two runs part, and why
    ///
    /// Exits 0 if control flow agrees, 1 if it diverges, and 2 on trouble or if a run is
    /// incomplete.
    Diff(diff::Args),
    /// Say what a run holds, how its ranks ended and what was not captured
    Info(info::Args),
    /// Compare two runs ahead of time, so that the viewer and diff open them at once
    ///
    /// Under mpirun or srun, each process takes a share of the ranks. All must see one cache
    /// directory.
    Index(index::Args),
    /// Convert a run for another tool
    Export(export::Args),
}

pub fn main() -> ExitCode {
    exit_status(match Cli::parse().command {
        Command::Launch(command) => command.run(),
        Command::Diff(args) => fit_to_limits().and_then(|()| args.run()),
        Command::Info(args) => fit_to_limits().and_then(|()| args.run()),
        Command::Index(args) => fit_to_limits().and_then(|()| args.run()),
        Command::Export(args) => fit_to_limits().and_then(|()| args.run()),
    })
}

pub fn exit_status(outcome: anyhow::Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        output::complain(&error);
        ExitCode::from(TROUBLE)
    })
}

//! The `provscope` command line, and the one place where an error becomes an exit status.

mod baselines;
pub mod cc;
mod check;
mod compare;
mod debug;
pub mod diff;
pub mod export;
mod hunt;
mod index;
mod info;
mod record;
mod replay;
mod setup;
pub mod view;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::os::limits::fit_to_limits;
use crate::os::{TROUBLE, output};
use crate::toolchain::Language;

/// Find where two runs of an MPI program part, and why
#[derive(Parser)]
#[command(name = "provscope", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run two commands, or one against a golden run, and report what changed and where it mattered
    ///
    /// Exits 0 if only noise differs, 1 if anything else does, and 2 on trouble or if a gap could
    /// hide a difference.
    Compare(compare::Args),
    /// Say what is wrong with one run, finished or still running
    ///
    /// Exits 0 if it finds nothing, 1 if it finds something, and 2 on trouble or if a gap could
    /// hide something.
    Check(check::Args),
    /// Force other legal orders of messages until a run goes bad, and name the choice that did it
    ///
    /// Exits 0 if it finds no bad run, 1 if it finds one, and 2 on trouble.
    Hunt(hunt::Args),
    /// Replay a run, and stop one rank in gdb
    Debug(debug::Args),
    /// Compile and link C like mpicc, with block tracing
    #[command(disable_help_flag = true)]
    Cc(cc::Args),
    /// Compile and link C++ like mpicxx, with block tracing
    #[command(name = "c++", disable_help_flag = true)]
    Cxx(cc::Args),
    /// Compile and link Fortran like mpif90, with block tracing
    #[command(disable_help_flag = true)]
    Fc(cc::Args),
    /// Run an MPI program and record it
    Record(record::Args),
    /// Run an MPI program with the message order of an earlier run, and record it
    Replay(replay::Args),
    /// Build the libraries for this machine's MPI and compilers, and say what was found
    Setup,
    /// Report where two runs part, and why
    ///
    /// Exits as `compare` does.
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
        Command::Cc(args) => args.run(Language::C),
        Command::Cxx(args) => args.run(Language::Cxx),
        Command::Fc(args) => args.run(Language::Fortran),
        Command::Record(args) => args.run(None),
        Command::Replay(args) => args.run(),
        Command::Compare(args) => args.run(),
        Command::Hunt(args) => args.run(),
        Command::Debug(args) => args.run(),
        Command::Setup => setup::run(),
        Command::Diff(args) => fit_to_limits().and_then(|()| args.run()),
        Command::Check(args) => fit_to_limits().and_then(|()| args.run()),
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

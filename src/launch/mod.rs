//! The commands that make runs: `cc`, `c++`, `record`, `replay` and `setup`.

mod cc;
mod clang;
mod directory;
mod job;
mod launcher;
mod libraries;
mod mpi;
mod original;
mod preload;
mod record;
mod setup;
mod sources;
mod summary;
mod symbolise;
mod tool;

use std::ffi::OsString;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compile and link C like mpicc, with block tracing
    #[command(disable_help_flag = true)]
    Cc(CompilerArgs),
    /// Compile and link C++ like mpicxx, with block tracing
    #[command(name = "c++", disable_help_flag = true)]
    Cxx(CompilerArgs),
    /// Run an MPI program and record it
    Record(record::Args),
    /// Run an MPI program with the message order of an earlier run, and record it
    Replay(record::ReplayArgs),
    /// Build the libraries for this machine's MPI and clang, and say what was found
    Setup,
}

#[derive(clap::Args)]
pub struct CompilerArgs {
    /// Arguments for clang, and filters on what is traced: --include-function=PATTERN,
    /// --exclude-function=PATTERN, --include-file=PATTERN, --exclude-file=PATTERN
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    C,
    Cxx,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Cc(args) => cc::run(Language::C, args.arguments),
            Self::Cxx(args) => cc::run(Language::Cxx, args.arguments),
            Self::Record(args) => args.run(),
            Self::Replay(args) => args.run(),
            Self::Setup => setup::run(),
        }
    }
}

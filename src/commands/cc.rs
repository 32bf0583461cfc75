//! `provscope cc`, `provscope c++` and `provscope fc`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result};

pub use crate::toolchain::Language;
use crate::toolchain::command_line;

#[derive(clap::Args)]
pub struct Args {
    /// Arguments for the compiler, and filters on what is traced: --include-function=PATTERN,
    /// --exclude-function=PATTERN, --include-file=PATTERN, --exclude-file=PATTERN. With --values,
    /// computed floating-point values are compared too
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Args {
    /// Replaces this process with the compiler, so it returns only on failure.
    pub fn run(self, language: Language) -> Result<ExitCode> {
        let mut compiler = command_line::command(language, self.arguments)?;
        Err(compiler.exec())
            .with_context(|| format!("cannot run {}", compiler.get_program().display()))
    }
}

/// The whole of `provscope-cc` and the like, for build scripts that take a compiler to be one word.
pub fn as_one_word(language: Language) -> ExitCode {
    let arguments = std::env::args_os().skip(1).collect();
    super::exit_status(Args { arguments }.run(language))
}

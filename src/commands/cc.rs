//! `provscope cc` and `provscope c++`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::toolchain::{Language, compiler};

#[derive(clap::Args)]
pub struct Args {
    /// Arguments for clang, and filters on what is traced: --include-function=PATTERN,
    /// --exclude-function=PATTERN, --include-file=PATTERN, --exclude-file=PATTERN
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Args {
    /// Replaces this process with the compiler, so it returns only on failure.
    pub fn run(self, language: Language) -> Result<ExitCode> {
        let mut clang = compiler::command(language, self.arguments)?;
        Err(clang.exec()).with_context(|| format!("cannot run {}", clang.get_program().display()))
    }
}

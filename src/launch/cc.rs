//! `provscope cc` and `provscope c++`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use super::clang::Clang;
use super::mpi::Mpi;
use super::{Language, libraries};

pub fn run(language: Language, arguments: Vec<OsString>) -> Result<ExitCode> {
    let clang = Clang::find()?;
    let mut command = Command::new(&clang.path);
    if language == Language::Cxx {
        command.arg("--driver-mode=g++");
    }
    let plugin = libraries::pass(&clang)?;
    command.arg(format!("-fpass-plugin={}", plugin.display()));
    command.args(arguments).args(Mpi::find()?.show(language)?);
    Err(command.exec()).with_context(|| format!("cannot run {}", clang.path.display()))
}

//! `provscope setup`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::clang::Clang;
use super::mpi::Mpi;
use super::{libraries, say};
use crate::cli::TROUBLE;

/// Tries both halves, so that one run names all that is missing.
pub fn run() -> Result<ExitCode> {
    let mut status = ExitCode::SUCCESS;
    for half in [for_mpi, for_clang] {
        if let Err(problem) = half() {
            format!("{problem:#}").lines().for_each(say);
            status = ExitCode::from(TROUBLE);
        }
    }
    Ok(status)
}

fn for_mpi() -> Result<()> {
    let mpi = Mpi::find()?;
    let (wrapper, soname) = (mpi.wrapper.display(), mpi.soname()?);
    writeln!(io::stdout(), "mpi      {wrapper} ({soname})")?;
    let library = libraries::intercept(&mpi)?;
    Ok(writeln!(io::stdout(), "library  {}", library.display())?)
}

fn for_clang() -> Result<()> {
    let clang = Clang::find()?;
    let (path, major) = (clang.path.display(), clang.major);
    writeln!(io::stdout(), "clang    {path} (LLVM {major})")?;
    let pass = libraries::pass(&clang)?;
    Ok(writeln!(io::stdout(), "pass     {}", pass.display())?)
}

//! `provscope setup`.

use std::process::ExitCode;

use anyhow::Result;

use crate::os::TROUBLE;
use crate::os::output::{complain, print_line, say};
use crate::toolchain::{Clang, Mpi};

/// Goes on after a failure, so that one run names all that is missing.
pub fn run() -> Result<ExitCode> {
    let mut status = ExitCode::SUCCESS;
    for step in [for_mpi, for_clang] {
        if let Err(problem) = step() {
            complain(&problem);
            status = ExitCode::from(TROUBLE);
        }
    }
    Ok(status)
}

fn for_mpi() -> Result<()> {
    let mpi = Mpi::find(&[])?;
    let (wrapper, soname) = (mpi.wrapper.display(), mpi.soname()?);
    print_line(&format!("mpi      {wrapper} ({soname})"))?;
    print_line(&format!("library  {}", mpi.recorder()?.display()))
}

fn for_clang() -> Result<()> {
    let clang = Clang::find()?;
    let (path, major) = (clang.path.display(), clang.major);
    print_line(&format!("clang    {path} (LLVM {major})"))?;
    if !clang.has_openmp() {
        say(&format!(
            "{path} has no omp.h; for OpenMP programs, install libomp \
             (Debian, Ubuntu: libomp-{major}-dev)"
        ));
    }
    print_line(&format!("pass     {}", clang.pass()?.display()))
}

//! `provscope setup`.

use std::process::ExitCode;

use anyhow::Result;

use crate::os::TROUBLE;
use crate::os::output::{complain, print_line, say};
use crate::toolchain::{Clang, Compiler, Language, Mpi, watch_files};

/// Goes on after a failure, so that one run names all that is missing.
pub fn run() -> Result<ExitCode> {
    let mut status = ExitCode::SUCCESS;
    for step in [for_mpi, for_c, for_watches] {
        if let Err(problem) = step() {
            complain(&problem);
            status = ExitCode::from(TROUBLE);
        }
    }
    // A machine with no Fortran is still set up.
    if let Err(problem) = Compiler::find(Language::Fortran).and_then(|it| for_compiler(&it)) {
        say(&format!("for Fortran: {problem:#}"));
    }
    Ok(status)
}

fn for_mpi() -> Result<()> {
    let mpi = Mpi::find(&[])?;
    let (wrapper, soname) = (mpi.wrapper.display(), mpi.soname()?);
    print_line(&format!("mpi      {wrapper} ({soname})"))?;
    print_line(&format!("library  {}", mpi.recorder()?.display()))
}

fn for_watches() -> Result<()> {
    print_line(&format!("include  {}", watch_files::directory()?.display()))
}

fn for_c() -> Result<()> {
    let [c, cxx] = [Language::C, Language::Cxx].map(Compiler::find);
    let (c, cxx) = (c?, cxx?);
    for_compiler(&c)?;
    match (&c, &cxx) {
        (Compiler::Clang(c), Compiler::Clang(cxx)) if c.major == cxx.major => Ok(()),
        _ => for_compiler(&cxx),
    }
}

fn for_compiler(compiler: &Compiler) -> Result<()> {
    match compiler {
        Compiler::Clang(clang) => for_clang(clang),
        Compiler::Gcc(gcc) => {
            print_line(&format!(
                "gcc      {} (GCC {})",
                gcc.path.display(),
                gcc.version
            ))?;
            print_line(&format!("plugin   {}", gcc.plugin()?.display()))
        }
    }
}

fn for_clang(clang: &Clang) -> Result<()> {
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

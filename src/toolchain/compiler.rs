//! Chooses the compiler underneath `provscope cc`, `c++` and `fc`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::gcc::Gcc;
use super::{Clang, Language, Mpi, tool};

pub enum Compiler {
    Clang(Clang),
    Gcc(Gcc),
}

impl Compiler {
    pub fn find(language: Language) -> Result<Self> {
        let (variable, gcc) = match language {
            Language::C => ("PROVSCOPE_CC", "gcc"),
            Language::Cxx => ("PROVSCOPE_CXX", "g++"),
            Language::Fortran => ("PROVSCOPE_FC", "gfortran"),
        };
        if let Some(path) = tool::named_by(variable)? {
            return Self::at(path, language, variable);
        }
        if language == Language::Fortran {
            // Only the compiler that built the MPI can read its modules.
            let name = Mpi::find(&[])?.compiler(language)?;
            let path = which::which(&name).ok().with_context(|| {
                format!("the MPI's Fortran compiler, {name}, is not on PATH; install it, or name another in {variable}")
            })?;
            return Self::at(path, language, variable);
        }
        let usable_gcc = || {
            Gcc::at(which::which(gcc).ok()?)
                .ok()
                .filter(|it| it.key().is_ok())
        };
        match Clang::find() {
            Ok(clang) if clang.is_usable() => Ok(Self::Clang(clang)),
            clang if Clang::is_named() => clang.map(Self::Clang),
            clang => usable_gcc().map_or(clang.map(Self::Clang), |gcc| Ok(Self::Gcc(gcc))),
        }
    }

    fn at(path: PathBuf, language: Language, variable: &str) -> Result<Self> {
        let banner = tool::output_of(Command::new(&path).arg("--version"))?;
        match language {
            _ if banner.contains("Free Software Foundation") => Gcc::at(path).map(Self::Gcc),
            Language::C | Language::Cxx if banner.contains("clang") => {
                Clang::at(path).map(Self::Clang)
            }
            Language::C | Language::Cxx => bail!(
                "{} is neither GCC nor clang; correct {variable}",
                path.display()
            ),
            Language::Fortran => bail!(
                "{} is not gfortran, which is the only Fortran compiler that provscope can trace; \
                 use an MPI that was built with it, or name it in {variable}",
                path.display()
            ),
        }
    }
}

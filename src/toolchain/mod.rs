//! Finds the machine's compilers and MPI, and builds the libraries that must match them.

mod clang;
pub mod command_line;
mod compiler;
mod gcc;
mod libraries;
pub mod mpi;
mod search_path;
pub mod tool;
pub mod watch_files;

pub use clang::Clang;
pub use compiler::Compiler;
pub use mpi::Mpi;
pub use search_path::SearchPath;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

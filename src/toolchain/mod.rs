//! Finds the machine's clang and MPI, and builds the two libraries that must match them.

mod clang;
pub mod compiler;
mod libraries;
pub mod mpi;
pub mod tool;

pub use clang::Clang;
pub use mpi::Mpi;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}

//! The exported C symbols.

#[macro_use]
pub mod mpi;
pub mod process;
pub mod signals;

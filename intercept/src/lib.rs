//! The library inside the user's process.

pub mod blocks;
mod mpi;
mod openmp;
mod replay;
pub mod session;

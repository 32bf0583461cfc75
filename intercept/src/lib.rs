//! The library inside the user's process.

mod blocks;
mod mpi;
mod openmp;
mod process;
mod replay;
mod session;

//! The libraries underneath: MPI, libomp, libc and the loader.

pub mod callers;
pub mod context;
pub mod deferred;
pub mod errors;
pub mod handlers;
pub mod handles;
pub mod heap;
pub mod job;
pub mod loader;
pub mod next;
pub mod openmp;
pub mod process;
pub mod python;
pub mod real;
pub mod tools;

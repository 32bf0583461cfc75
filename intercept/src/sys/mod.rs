//! MPI, libomp and libc.

pub mod errors;
pub mod handles;
pub mod libomp;
pub mod real;

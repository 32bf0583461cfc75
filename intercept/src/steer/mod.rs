//! Carries out the policy's answers.

pub mod mpi;
pub mod threads;

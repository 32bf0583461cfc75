//! Makes each call in the way that the policy answers, and logs it through `record`.

pub mod mpi;
pub mod readings;
pub mod threads;

//! The library inside the user's process.

pub mod blocks;
pub mod openmp;
pub mod session;

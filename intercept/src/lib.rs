//! The library inside the user's process.

pub mod blocks;
mod openmp;
pub mod session;

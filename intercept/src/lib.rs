//! The library inside the user's process.

mod blocks;
mod openmp;
pub mod session;

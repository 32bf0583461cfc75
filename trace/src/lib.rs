//! What the pass, the MPI library and the viewer share: the run format, the program map, and
//! the one definition of a position.
//!
//! ```text
//! map + stream --walk--> positions --merge--> aligned events and divergences
//!                                  --follow-> the original's call at a replay's position
//! ```
//!
//! This crate is internal to provscope. Its Rust items are no stable interface.

pub mod calls;
pub mod computed;
pub mod counters;
pub mod equality;
mod floats;
pub mod follow;
pub mod format;
pub mod hooks;
pub mod identity;
pub mod manifest;
pub mod map;
pub mod matching;
pub mod merge;
pub mod mpi_library;
pub mod notes;
pub mod orders;
pub mod position;
mod prefix;
pub mod program;
pub mod rank;
pub mod samples;
pub mod schedule;
pub mod source;
pub mod strands;
pub mod stream;
pub mod surroundings;
pub mod symbols;
#[cfg(test)]
mod tests;
pub mod token;
pub mod values;
pub mod walk;
pub mod watch;

//! The library inside the user's process. Each layer uses only those under it.
//!
//! ```text
//! wrappers  the exported C symbols
//! steer     makes each call in the way that the policy answers
//! policy    decides what a call is to come back with
//! record    describes what a call was
//! blocks    the streams of the program's decisions
//! session   the process's files and life cycle
//! sys       the MPI, libomp and libc underneath
//! ```

mod blocks;
mod policy;
mod record;
mod session;
mod steer;
mod sys;
mod wrappers;

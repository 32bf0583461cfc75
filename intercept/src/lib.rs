//! The library inside the user's process.

#[macro_use]
mod wrappers;

mod blocks;
mod policy;
mod record;
mod session;
mod steer;
mod sys;

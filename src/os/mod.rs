//! What provscope needs from the operating system: output, signals, limits and a cache directory.

pub mod cache;
pub mod interrupt;
pub mod limits;
pub mod output;
pub mod printable;
pub mod progress;
pub mod signals;

/// The exit status for trouble of our own.
pub const TROUBLE: u8 = 2;

//! Runs the user's job with the recorder loaded, and completes the run that it leaves.

mod binaries;
mod directory;
mod job;
mod launcher;
mod original;
mod preload;
mod record;
mod replace;
mod sources;
mod summary;
mod symbolise;

pub use record::{Recording, Replay};

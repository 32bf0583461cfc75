//! Runs the user's job with the recorder loaded, and completes the run that it leaves.

mod binaries;
mod builds;
mod dated;
mod directory;
mod files;
mod job;
mod jobs;
mod launcher;
mod original;
mod preload;
mod record;
mod replace;
mod sources;
mod summary;
mod surroundings;
mod symbolise;

pub use jobs::{Job, Jobs};
pub use record::{Recording, Replay};
pub use replace::{copy_run, move_run};
pub use symbolise::of_live as symbols_of_live;

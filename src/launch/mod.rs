//! Runs the user's job with the recorder loaded, and completes the run that it leaves.

mod binaries;
mod builds;
mod dated;
mod directory;
mod files;
mod includes;
mod input;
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
mod uses;

pub use jobs::{Action, Job, Jobs, end_job};
pub use record::{Recording, Replay};
pub use replace::{copy_run, discard as discard_run};
pub use symbolise::of_live as symbols_of_live;

//! A run on disk. `docs/internals/run-format.md` gives the bytes.
//!
//! [`RunReader`] is the one way to read a run, and nothing above it knows the run's version.
//! Only the newest format is written. A released format's wire types are frozen in a folder of
//! their own, such as `v1/`, which converts them to the types in memory.

mod files;
pub mod layout;
mod rank_reader;
mod rank_writer;
mod run_reader;
pub mod section;
mod state;
#[cfg(test)]
mod tests;
mod v1;
mod v2;

pub use files::{MAX_FILE_LEN, named, open_plain, read_plain};
pub use rank_reader::RankReader;
pub use rank_writer::{Chunks, MAILBOX, RankWriter};
pub use run_reader::{Error, RunReader};
pub use state::{ask, create_directory, is_live, latest_question, mark_stopped};
pub use v2::{create_manifest, encode_file, encode_json, encode_manifest, write_map};

/// The newest run format that this build reads, and the one that it writes.
pub const VERSION: u32 = 2;

//! Which other outcomes a run's calls could have had, and in which order to try them.
//!
//! ```text
//! history   a run's calls, with what each message and collective had to wait for
//! rivals    the outcomes that MPI would have allowed too
//! search    trying them, and shrinking those that matter
//! ```

mod history;
mod rivals;
mod search;

pub use history::History;
pub use rivals::Move;
pub use search::{Search, Tally, Trial, Tried};

//! What a run says about itself as a whole.

use serde::{Deserialize, Serialize};

/// The environment variables that tell the library in the user's process what to do.
pub mod env {
    /// The run directory to write. Without it the library does nothing.
    pub const RECORD: &str = "PROVSCOPE_RECORD";
    /// The run whose decisions to force.
    pub const REPLAY: &str = "PROVSCOPE_REPLAY";
    /// Set to `1`, a replay leaves `MPI_Wtime` alone.
    pub const LIVE_CLOCK: &str = "PROVSCOPE_LIVE_CLOCK";
    /// Set to `1`, no message buffer is read.
    pub const NO_DATA: &str = "PROVSCOPE_NO_DATA";
    /// A file with [`crate::orders::Orders`] for a replay.
    pub const ORDERS: &str = "PROVSCOPE_INTERNAL_ORDERS";
    /// Names of counters, with commas between them.
    pub const COUNTERS: &str = "PROVSCOPE_COUNTERS";
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    /// The release that wrote the run.
    pub version: String,
    pub command: Vec<String>,
    /// The original run, as the user named it.
    pub replay_of: Option<String>,
    pub counters: Vec<String>,
    /// Whether the run was asked to hold no hashes of data.
    #[serde(default)]
    pub no_data: bool,
    /// `None` unless `record` or `replay` saw the whole job end.
    pub outcome: Option<Outcome>,
    /// When provscope told the job to end, or else saw it end, in nanoseconds since the Unix epoch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<CutShort>,
}

/// Why provscope told the job to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CutShort {
    Timeout,
    /// As by Ctrl-C, or by a batch system at its time limit.
    Interrupt,
}

/// How the command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Exit(i32),
    Signal(i32),
}

impl Manifest {
    pub fn new(command: Vec<String>) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            command,
            ..Self::default()
        }
    }
}

//! What `compare`, `hunt` and `debug` ask of a replay, besides following its original.
//!
//! They pass it in a file of JSON, which no run keeps.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::calls::OpId;
use crate::computed::{Site, Window};

#[derive(Default, Serialize, Deserialize)]
pub struct Orders {
    /// Where to log computed values.
    pub windows: Vec<Window>,
    /// The lines whose first values to log wherever they come, each with its rank.
    pub lines: Vec<(u32, Site)>,
    pub choices: Vec<Choice>,
    pub stop: Option<Stop>,
}

/// Another outcome than the original's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub rank: u32,
    /// The original's receive or probe. For a wait or test, its call with slot 0.
    pub op: OpId,
    pub wanted: Wanted,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Wanted {
    Source(u32),
    Request(OpId),
    /// A poll finds nothing.
    Nothing,
}

/// Where a rank is to wait for a debugger.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Stop {
    pub rank: u32,
    pub at: Moment,
    /// The process that will start the debugger.
    pub parent: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Moment {
    /// Before the MPI call with this index.
    Call(u64),
    /// When the main thread's buffer of tokens starts at this offset in its stream.
    Buffer(u64),
}

/// What the rank then writes into its run.
#[derive(Serialize, Deserialize)]
pub struct Waiting {
    pub host: String,
    pub pid: u32,
    /// The address of a byte that lets it go on once it is set.
    pub gate: u64,
    /// The address of the buffer.
    pub buffer: u64,
}

impl Orders {
    pub fn read(path: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(path)?)?)
    }

    pub fn write(&self, path: &Path) -> io::Result<()> {
        std::fs::write(path, serde_json::to_vec(self)?)
    }
}

impl Waiting {
    const FILE: &str = "waiting";

    pub fn read(run: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(
            run.join(Self::FILE),
        )?)?)
    }

    pub fn write(&self, run: &Path) -> io::Result<()> {
        std::fs::write(run.join(Self::FILE), serde_json::to_vec(self)?)
    }
}

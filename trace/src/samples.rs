//! Where a rank was when it ended, or when `check` asked.
//!
//! A signal handler writes them, so they name their modules themselves and need no definitions.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::calls::OpId;
use crate::stream::Record;

/// MPI and the C library take a part of these.
pub const MAX_FRAMES: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample<'a> {
    #[serde(borrow)]
    pub occasion: Occasion<'a>,
    /// How many MPI calls had begun.
    pub calls: u64,
    /// In nanoseconds since the Unix epoch.
    pub time: u64,
    /// Whether the stack is that of the thread which started the recording.
    pub by_main_thread: bool,
    /// Innermost first.
    pub frames: SmallVec<[Address<'a>; MAX_FRAMES]>,
}

impl Record for Sample<'_> {
    const MAX_LEN: usize = 16 << 10;
}

/// An instruction, as [`crate::calls::Site`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address<'a> {
    pub module: &'a str,
    pub build_id: &'a [u8],
    pub offset: u64,
}

/// The order of the variants is part of the format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Occasion<'a> {
    Signal(Signal),
    /// MPI is about to end the process.
    MpiError {
        text: &'a str,
        /// The latest receives, each with the size of its buffer.
        receives: Vec<(OpId, u64)>,
    },
    /// It exits with this status, and has not finished with MPI.
    Exit(i32),
    /// It answers the question with this number, and runs on.
    Asked(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    pub number: i32,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// An instruction raised it, with this `si_code` and address.
    Fault(i32, u64),
    StackOverflow,
    /// As by `abort`, or by a write to a closed pipe.
    Own,
    /// Another process or the kernel sent it.
    Outside,
}

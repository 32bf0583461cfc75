//! What a process takes in and gives out apart from messages: lines, files, variables and clocks.
//! Also what `check` needs to know of its calls, and the log does not show.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

use crate::calls::{CommId, FrameId, OpId};
use crate::computed::{Digest, Logged};
use crate::stream::Record;
use crate::watch::Share;

/// A longer line is cut into pieces. Linux allows no longer path.
pub const MAX_TEXT: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note<'a> {
    /// How many MPI calls came before it.
    pub calls: u64,
    pub stack: Option<FrameId>,
    #[serde(borrow)]
    pub what: What<'a>,
}

impl Record for Note<'_> {
    const MAX_LEN: usize = 2 * MAX_TEXT + 128;
}

/// The order of the variants is part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum What<'a> {
    /// A line, without its end.
    Printed {
        to_stderr: bool,
        by_main_thread: bool,
        text: &'a [u8],
    },
    /// The hash of all that was printed past the limit.
    PrintedMore(u64),
    /// In nanoseconds.
    Time(Clock, i64),
    /// Something else that differs in every run, such as a random seed.
    Drew(Source, &'a [u8]),
    Opened(#[serde(borrow)] Opened<'a>),
    /// The first reading of an environment variable.
    Variable {
        name: &'a [u8],
        /// `None` if it is not set.
        hash: Option<u64>,
        /// The value, if it is a plain number.
        number: Option<&'a str>,
    },
    /// A shared library that was loaded. Only rank 0 lists them.
    Library {
        path: &'a str,
        build_id: &'a [u8],
    },
    /// The current call is a collective one on a file or window of this communicator.
    Joined(CommId),
    /// So many handles that were made at the note's stack have not been freed.
    Live(Handle, u64),
    /// The current call has this suspect argument.
    Argument(Argument, i64),
    /// The current call completed this send, whose buffer had changed since it began.
    SendChanged(OpId),
    /// The program says that this step begins.
    Step(i64),
    /// The program shows its share of the array with this name.
    Watched(&'a [u8], Share),
    Digest(Digest),
    /// A value in a window that the replay was asked to log.
    Logged(Logged),
    /// The first NaN, or the first Inf, that a statement worked out.
    NotFinite(Logged),
    /// One of the first values on a line that it was asked to log.
    OnLine(Logged),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Handle {
    Communicator,
    Datatype,
    Group,
    Operator,
    Request,
    /// A file or a window.
    Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Argument {
    Count,
    /// A negative one that has wrapped around, or that leads to no memory.
    Displacement,
    /// Any other negative one, which MPI allows.
    BackwardDisplacement,
    Rank,
    Tag,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Clock {
    /// One of Linux's, by its number.
    System(u8),
    UserTime,
    KernelTime,
    /// What `times` returns.
    Ticks,
    OpenMp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    Random,
    /// The counts of `getrusage`.
    Usage,
    /// The processor times of `times`.
    Times,
}

/// A regular file, just after it was opened or renamed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opened<'a> {
    /// As the program gave it.
    pub name: &'a [u8],
    /// Absolute, and without links.
    pub path: &'a [u8],
    pub access: Access,
    pub size: u64,
    /// In nanoseconds since the Unix epoch.
    pub modified: i64,
}

/// A file's time as [`Opened`] holds it.
pub fn modified(file: &Metadata) -> i64 {
    (file.mtime().wrapping_mul(1_000_000_000)).wrapping_add(file.mtime_nsec())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    Read,
    /// Fortran opens a file so unless it is told otherwise, so its first read and write are noted too.
    ReadOrWrite,
    Write,
    Append,
    /// The program is about to delete or rename it.
    Removed,
    /// Takes back the `Read` of a stream that was closed unused.
    Unread,
    /// The program has just made or removed this name. It need not be a file's, and has no size or time.
    Named,
}

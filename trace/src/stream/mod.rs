//! Byte streams, stored as checksummed chunks that can each be read alone.
//!
//! One file holds the chunks of many streams. A finished stream ends with an empty closing chunk.
//! While it grows, its newest bytes are in a memory-mapped live file, so a killed process loses
//! nothing. A stream with neither a closing chunk nor a live buffer was cut short, and says so.

mod chunk;
mod container;
mod live;
mod own_file;
mod pack;
mod reader;
pub(crate) mod records;
mod writer;

use std::sync::Arc;

pub(crate) use chunk::{Framing, Header, Kind, field};
pub use chunk::{MAX_CHUNK_LEN, StreamId};
pub(crate) use container::Container;
pub(crate) use live::HEADER_LEN as LIVE_HEADER_LEN;
pub use live::LiveBuffer;
pub(crate) use live::{LiveFile, Unflushed};
pub use own_file::{OwnFile, check_written};
pub use reader::Stream;
pub use records::{Record, RecordReader, RecordWriter};
pub use writer::ChunkWriter;

/// Why a stream has no more bytes.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Ending {
    /// The process closed it.
    Closed,
    /// The process died here, or is still running.
    Killed,
    /// The process went on, but the record is lost from here. Holds the file and the cause.
    Broken(String),
}

impl Ending {
    pub fn is_broken(&self) -> bool {
        matches!(self, Self::Broken(_))
    }

    /// Gives the damage as an error. A killed stream has none.
    pub fn check(&self) -> Result<(), String> {
        match self {
            Self::Broken(problem) => Err(problem.clone()),
            Self::Closed | Self::Killed => Ok(()),
        }
    }

    /// The ending of a record that has both parts.
    pub fn or_worse(self, other: Self) -> Self {
        match (&self, &other) {
            (Self::Closed, _) | (Self::Killed, Self::Broken(_)) => other,
            _ => self,
        }
    }
}

/// One chunk's bytes.
#[derive(Clone, Debug, Default)]
pub struct Piece {
    /// Where `bytes` start in the stream.
    pub offset: u64,
    pub bytes: Arc<Vec<u8>>,
}

/// Random access to a stream's bytes.
pub trait Pieces: Send + Sync {
    /// The piece that holds `offset`, `None` past the end, or what is damaged there.
    fn piece(&self, offset: u64) -> Result<Option<Piece>, String>;
    /// The offset past the last byte.
    fn end(&self) -> u64;
    /// `None` while more bytes may come.
    fn ending(&self) -> Option<&Ending>;
    /// What to call the stream in a message.
    fn name(&self) -> &str;
}

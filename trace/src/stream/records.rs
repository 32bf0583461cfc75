//! A stream of small records that is whole at every instruction.
//!
//! A record is its length, stored last, and then a value in postcard's encoding. The length is one
//! byte, or [`LONG`] and two more.

use std::io;
use std::sync::atomic::{Ordering, compiler_fence};

use serde::Serialize;

use super::{ChunkWriter, LiveBuffer, OwnFile, Piece, Pieces, Stream};

pub(crate) const BUFFER_LEN: usize = 64 << 10;
const LONG: u8 = 0xFF;

pub trait Record: Serialize {
    /// No encoding is longer than this.
    const MAX_LEN: usize;
}

pub struct RecordWriter {
    chunks: ChunkWriter<OwnFile>,
    buffer: LiveBuffer,
    used: usize,
}

impl RecordWriter {
    /// `buffer` holds [`BUFFER_LEN`] bytes.
    pub(crate) fn new(chunks: ChunkWriter<OwnFile>, buffer: LiveBuffer) -> Self {
        Self {
            chunks,
            buffer,
            used: 0,
        }
    }

    #[inline]
    pub fn push<R: Record>(&mut self, record: &R) -> io::Result<()> {
        let is_long = R::MAX_LEN >= LONG.into();
        let header = if is_long { 3 } else { 1 };
        if self.used + header + R::MAX_LEN > BUFFER_LEN {
            self.flush()?;
        }
        // SAFETY: within the mapping, by the check above, and borrowed with `self`.
        let room = unsafe {
            std::slice::from_raw_parts_mut(self.buffer.start().add(self.used), header + R::MAX_LEN)
        };
        let body = postcard::to_slice(record, &mut room[header..]).map_err(io::Error::other)?;
        let len = body.len();
        if is_long {
            room[1..3].copy_from_slice(&(len as u16).to_le_bytes());
        }
        compiler_fence(Ordering::SeqCst);
        room[0] = if is_long { LONG } else { len as u8 };
        self.used += header + len;
        Ok(())
    }

    /// Whether a record would fit the buffer, so that a signal handler may push it.
    pub fn has_room<R: Record>(&self) -> bool {
        self.used + 3 + R::MAX_LEN <= BUFFER_LEN
    }

    /// Marks the stream as whole.
    pub fn close(mut self) -> io::Result<()> {
        self.flush()?;
        self.chunks.close().map(drop)
    }

    #[cold]
    pub fn flush(&mut self) -> io::Result<()> {
        // SAFETY: `used` bytes of the mapping, which only `self` writes.
        unsafe {
            let bytes = std::slice::from_raw_parts(self.buffer.start(), self.used);
            self.chunks.append(bytes, 0)?;
            self.buffer.restart(self.used, self.chunks.offset(), 0);
        }
        self.used = 0;
        Ok(())
    }
}

/// Reads a stream's records in order.
pub struct RecordReader {
    stream: Stream,
    piece: Piece,
    read: usize,
}

impl RecordReader {
    pub(crate) fn new(stream: Stream) -> Self {
        Self {
            stream,
            piece: Piece::default(),
            read: 0,
        }
    }

    /// The next record, `None` at the end, or what is damaged there.
    pub fn next_with<'a, T>(
        &'a mut self,
        decode: impl FnOnce(&'a [u8]) -> Option<T>,
    ) -> Result<Option<T>, String> {
        if self.read == self.piece.bytes.len() {
            let Some(piece) = self.stream.piece(self.piece.offset + self.read as u64)? else {
                return self.stream.ending.check().map(|()| None);
            };
            (self.piece, self.read) = (piece, 0);
        }
        let damaged = || format!("{}: a record is damaged", self.stream.name());
        let (body, rest) = split(&self.piece.bytes[self.read..]).ok_or_else(damaged)?;
        self.read = self.piece.bytes.len() - rest.len();
        decode(body).map(Some).ok_or_else(damaged)
    }

    /// In a sorted stream, goes to the last chunk whose first record `is_before`, or to the start.
    pub fn seek<T: serde::de::DeserializeOwned>(&mut self, is_before: impl Fn(T) -> bool) {
        (self.piece, self.read) = (Piece::default(), 0);
        let (mut low, mut high) = (0, self.stream.end());
        while low < high
            && let Ok(Some(piece)) = self.stream.piece(low.midpoint(high))
        {
            let first = split(&piece.bytes).and_then(|(body, _)| postcard::from_bytes(body).ok());
            match first.is_some_and(&is_before) {
                true => (low, self.piece) = (piece.offset + piece.bytes.len() as u64, piece),
                false => high = piece.offset,
            }
        }
    }

    pub fn next_record<'a, T: serde::Deserialize<'a>>(&'a mut self) -> Result<Option<T>, String> {
        self.next_with(|body| postcard::from_bytes(body).ok())
    }
}

fn split(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    match bytes {
        [LONG, low, high, rest @ ..] => {
            rest.split_at_checked(u16::from_le_bytes([*low, *high]).into())
        }
        [len, rest @ ..] if ![0, LONG].contains(len) => rest.split_at_checked((*len).into()),
        _ => None,
    }
}

/// How many bytes at the start of a killed process's buffer are whole records.
pub(crate) fn whole_prefix(buffer: &[u8]) -> usize {
    let mut rest = buffer;
    while let Some((_, after)) = split(rest) {
        rest = after;
    }
    buffer.len() - rest.len()
}

//! Compresses a stream's chunks and appends them.

use std::io::{self, IoSlice, Write};

use xxhash_rust::xxh3::xxh3_64;

use super::chunk::{HEADER_LEN, Header, Kind, StreamId};
use super::pack::pack;

/// Trying to compress noise costs more than writing it. So after each chunk in a row that
/// compresses badly, twice as many are stored raw, up to this.
const MAX_BACK_OFF: u32 = 32;
/// A chunk that shrinks by this much is worth a second pass, which is then cheap.
const REPETITIVE: usize = 32;

/// Appends chunks to a file or to memory.
#[derive(Default)]
pub struct ChunkWriter<W> {
    out: W,
    stream: StreamId,
    offset: u64,
    back_off: u32,
    raw_chunks_left: u32,
    scratch: Vec<u8>,
}

impl<W: Write> ChunkWriter<W> {
    /// For a file that holds only this stream.
    pub fn new(out: W) -> Self {
        Self::of(out, StreamId::MAIN)
    }

    pub fn of(out: W, stream: StreamId) -> Self {
        Self {
            out,
            stream,
            offset: 0,
            back_off: 0,
            raw_chunks_left: 0,
            scratch: Vec::new(),
        }
    }

    /// How many bytes of the stream have been appended.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Appends one chunk of at most [`super::MAX_CHUNK_LEN`] bytes. `mark` is the caller's own
    /// rising key for it, such as the index of its first record.
    pub fn append(&mut self, bytes: &[u8], mark: u64) -> io::Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let packed_len = self.compress(bytes);
        let is_repetitive = packed_len.is_some_and(|len| len < bytes.len() / REPETITIVE);
        let again = is_repetitive.then(|| lz4_flex::block::compress(&self.scratch));
        let (kind, stored) = match (packed_len, &again) {
            (Some(len), Some(again)) if again.len() < len => (Kind::Lz4Twice, &again[..]),
            (Some(len), _) => (Kind::Lz4, &self.scratch[..len]),
            (None, _) => (Kind::Raw, bytes),
        };
        let header = self.header(kind, bytes.len(), stored, mark);
        // Other threads append to the same file, so a chunk must be one system call.
        let mut parts = &mut [IoSlice::new(&header), IoSlice::new(stored)][..];
        while !parts.is_empty() {
            match self.out.write_vectored(parts) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => IoSlice::advance_slices(&mut parts, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        self.offset += bytes.len() as u64;
        Ok(())
    }

    /// Marks the stream as finished.
    pub fn close(mut self) -> io::Result<W> {
        let header = self.header(Kind::Closing, 0, &[], 0);
        self.out.write_all(&header)?;
        Ok(self.out)
    }

    fn compress(&mut self, bytes: &[u8]) -> Option<usize> {
        if self.raw_chunks_left > 0 {
            self.raw_chunks_left -= 1;
            return None;
        }
        pack(bytes, &mut self.scratch);
        let len = self.scratch.len();
        (self.raw_chunks_left, self.back_off) = match len > bytes.len() / 3 {
            true => (self.back_off, (2 * self.back_off).clamp(1, MAX_BACK_OFF)),
            false => (0, 0),
        };
        (len < bytes.len()).then_some(len)
    }

    fn header(&self, kind: Kind, raw_len: usize, stored: &[u8], mark: u64) -> [u8; HEADER_LEN] {
        let header = Header {
            stream: self.stream,
            kind,
            raw_len: raw_len as u32,
            stored_len: stored.len() as u32,
            offset: self.offset,
            mark,
            checksum: xxh3_64(stored),
        };
        header.encode()
    }
}

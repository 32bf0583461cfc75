//! Reads one stream of a container, a chunk at a time.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::container::{Backing, Chunks, Container};
use super::{Ending, Piece, Pieces, StreamId, Unflushed};

pub struct Stream {
    name: String,
    backing: Backing,
    chunks: Chunks,
    /// What follows the chunks, if the writer was killed.
    unflushed: Option<Unflushed>,
    pub(crate) ending: Ending,
}

impl Stream {
    /// `unflushed` is the buffer that the stream's writer left behind, if it did. A stream that
    /// is neither closed nor followed by its buffer is [`Ending::Broken`].
    pub(crate) fn new(
        name: String,
        container: &Container,
        id: StreamId,
        unflushed: Option<Unflushed>,
    ) -> Self {
        let chunks = container.streams.get(&id).cloned().unwrap_or_default();
        // A buffer's offset has no checksum, but it must be where a chunk starts or the last ends.
        let fits = |buffer: &Unflushed| {
            let mut starts = chunks.list.iter().map(|(chunk, _)| chunk.offset);
            buffer.piece.offset == chunks.end || starts.any(|start| start == buffer.piece.offset)
        };
        let unflushed =
            unflushed.filter(|it| container.merely_stops && !chunks.is_closed && fits(it));
        let ending = match &container.ending {
            _ if chunks.is_closed => Ending::Closed,
            _ if unflushed.is_some() => Ending::Killed,
            Ending::Closed => Ending::Broken(format!("{name} is missing")),
            broken => broken.clone(),
        };
        // A buffer that the chunks have passed was flushed just before the kill.
        let is_new = |buffer: &Unflushed| {
            buffer.piece.offset == chunks.end && !buffer.piece.bytes.is_empty()
        };
        Self {
            name,
            backing: container.backing.clone(),
            unflushed: unflushed.filter(is_new),
            chunks,
            ending,
        }
    }

    /// Reads what a [`super::ChunkWriter`] wrote to memory, and closed.
    pub fn from_memory(name: String, chunks: Vec<u8>, ending: Ending) -> Self {
        let container = Container::in_memory(&name, chunks);
        let mut stream = Self::new(name, &container, StreamId::MAIN, None);
        if stream.ending == Ending::Closed {
            stream.ending = ending;
        }
        stream
    }

    /// Drops the chunks that begin past so many bytes, as if they were lost.
    pub(crate) fn keep_start(&mut self, bytes: u64) {
        let list = &mut self.chunks.list;
        let kept = list.partition_point(|(chunk, _)| chunk.offset < bytes);
        if let Some((first, _)) = list.drain(kept..).next() {
            (self.chunks.end, self.unflushed) = (first.offset, None);
            self.ending = Ending::Broken(format!("only the start of {} was read", self.name));
        }
    }

    /// The offset of the last chunk whose mark is at most `mark`, and that chunk's mark.
    pub fn find_mark(&self, mark: u64) -> Option<(u64, u64)> {
        if let Some(buffer) = self.unflushed.as_ref().filter(|it| it.mark <= mark) {
            return Some((buffer.piece.offset, buffer.mark));
        }
        let chunks = &self.chunks.list;
        let after = chunks.partition_point(|(chunk, _)| chunk.mark <= mark);
        let (chunk, _) = chunks[..after].last()?;
        Some((chunk.offset, chunk.mark))
    }

    /// All pieces in order. It stops after yielding what is damaged.
    pub fn pieces(&self) -> impl Iterator<Item = Result<Piece, String>> {
        let next = |last: &Result<Piece, String>| {
            let last = last.as_ref().ok()?;
            self.piece(last.offset + last.bytes.len() as u64)
                .transpose()
        };
        std::iter::successors(self.piece(0).transpose(), next)
    }

    /// Reads every chunk, and says what is damaged. A killed stream is sound.
    pub fn verify(&self) -> Result<(), String> {
        self.pieces().try_for_each(|piece| piece.map(drop))?;
        self.ending.check()
    }
}

/// For a cache. Only a stream in memory can be written.
impl Serialize for Stream {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.backing {
            Backing::Memory(chunks) => (&self.name, chunks, &self.ending).serialize(serializer),
            Backing::File(_) => Err(ser::Error::custom("the stream is a file")),
        }
    }
}

impl<'de> Deserialize<'de> for Stream {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (name, chunks, ending) = Deserialize::deserialize(deserializer)?;
        Ok(Self::from_memory(name, chunks, ending))
    }
}

impl Pieces for Stream {
    fn piece(&self, offset: u64) -> Result<Option<Piece>, String> {
        if offset >= self.chunks.end {
            let buffer = self.unflushed.as_ref().filter(|_| offset < self.end());
            return Ok(buffer.map(|buffer| buffer.piece.clone()));
        }
        let chunks = &self.chunks.list;
        let (header, at) = chunks[chunks.partition_point(|(chunk, _)| chunk.offset <= offset) - 1];
        let located =
            |problem: &dyn std::fmt::Display| format!("{}, byte {at}: {problem}", self.name);
        let mut stored = vec![0; header.stored_len as usize];
        (self.backing.read(&mut stored, at)).map_err(|error| located(&error))?;
        let bytes = header.unpack(stored).map_err(|problem| located(&problem))?;
        Ok(Some(Piece {
            offset: header.offset,
            bytes: Arc::new(bytes),
        }))
    }

    fn end(&self) -> u64 {
        let unflushed = self.unflushed.as_ref().map_or(0, |it| it.piece.bytes.len());
        self.chunks.end + unflushed as u64
    }

    fn ending(&self) -> Option<&Ending> {
        Some(&self.ending)
    }

    fn name(&self) -> &str {
        &self.name
    }
}

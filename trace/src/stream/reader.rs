use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::chunk::{HEADER_LEN, Header, Kind};
use super::tail::LeftTail;
use super::{Ending, Piece, Pieces};
use crate::layout;

enum Backing {
    File(File),
    Memory(Vec<u8>),
}

impl Backing {
    fn read(&self, into: &mut [u8], at: u64) -> io::Result<()> {
        match self {
            Self::File(file) => file.read_exact_at(into, at),
            Self::Memory(bytes) => io::Read::read_exact(&mut &bytes[at as usize..], into),
        }
    }
}

/// A stream opened for reading. Opening reads only the chunk headers.
pub struct Stream {
    name: String,
    backing: Backing,
    /// Each with the place of its stored bytes.
    chunks: Vec<(Header, u64)>,
    /// With its mark.
    tail: Option<(Piece, u64)>,
    end: u64,
    ending: Ending,
    merely_stops: bool,
}

impl Stream {
    /// Opens the stream in `path`. `whole_prefix` says how much of a killed process's buffer is
    /// whole records. Damage is no error: the stream is then shorter and [`Ending::Broken`].
    pub fn open(path: &Path, whole_prefix: fn(&[u8]) -> usize) -> io::Result<Self> {
        let file = layout::open(path)?;
        let len = file.metadata()?.len();
        let mut stream = Self::scan(path.display().to_string(), Backing::File(file), len);
        if stream.merely_stops
            && let Ok(tail) = layout::open(&layout::tail(path)).and_then(LeftTail::read)
        {
            stream.attach(tail, whole_prefix);
        }
        Ok(stream)
    }

    /// Reads what a [`super::ChunkWriter`] wrote to memory, and closed.
    pub fn from_memory(name: String, chunks: Vec<u8>, ending: Ending) -> Self {
        let len = chunks.len() as u64;
        let mut stream = Self::scan(name, Backing::Memory(chunks), len);
        if stream.ending == Ending::Closed {
            stream.ending = ending;
        }
        stream
    }

    /// The offset of the last chunk whose mark is at most `mark`, and that chunk's mark.
    pub fn find_mark(&self, mark: u64) -> Option<(u64, u64)> {
        if let Some((piece, tail_mark)) = &self.tail
            && *tail_mark <= mark
        {
            return Some((piece.offset, *tail_mark));
        }
        let after = self.chunks.partition_point(|(chunk, _)| chunk.mark <= mark);
        let (chunk, _) = self.chunks[..after].last()?;
        Some((chunk.offset, chunk.mark))
    }

    /// Whether all that is wrong with the file is that it stops, as that of a killed process does.
    pub fn merely_stops(&self) -> bool {
        self.merely_stops
    }

    fn scan(name: String, backing: Backing, len: u64) -> Self {
        const CUT: &str = "the recording stops early (a full disk, or a file cut short)";
        let mut chunks = Vec::new();
        let (mut at, mut end) = (0, 0);
        let problem = loop {
            let mut bytes = [0; HEADER_LEN];
            if backing.read(&mut bytes, at).is_err() {
                break Some(CUT.to_owned());
            }
            let header = match Header::decode(&bytes) {
                Ok(header) if header.offset == end => header,
                Ok(_) => break Some("a chunk is out of place".to_owned()),
                Err(problem) => break Some(problem),
            };
            let stored_at = at + HEADER_LEN as u64;
            let next = stored_at + u64::from(header.stored_len);
            match header.kind {
                _ if next > len => break Some(CUT.to_owned()),
                Kind::Closing if next == len => break None,
                Kind::Closing => break Some("bytes follow the closing chunk".to_owned()),
                Kind::Raw | Kind::Lz4 => chunks.push((header, stored_at)),
            }
            end += u64::from(header.raw_len);
            at = next;
        };
        let merely_stops = problem.as_deref() == Some(CUT);
        let ending = problem.map_or(Ending::Closed, |problem| {
            Ending::Broken(format!("{name}, byte {at}: {problem}"))
        });
        Self {
            name,
            backing,
            chunks,
            tail: None,
            end,
            ending,
            merely_stops,
        }
    }

    fn attach(&mut self, mut tail: LeftTail, whole_prefix: fn(&[u8]) -> usize) {
        if tail.offset > self.end {
            return;
        }
        self.ending = Ending::Killed;
        tail.buffer.truncate(whole_prefix(&tail.buffer));
        if tail.offset == self.end && !tail.buffer.is_empty() {
            tail.buffer.shrink_to_fit();
            self.end += tail.buffer.len() as u64;
            let piece = Piece {
                offset: tail.offset,
                bytes: Arc::new(tail.buffer),
            };
            self.tail = Some((piece, tail.mark));
        }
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
        if offset >= self.end {
            return Ok(None);
        }
        if let Some((piece, _)) = &self.tail
            && piece.offset <= offset
        {
            return Ok(Some(piece.clone()));
        }
        let after = (self.chunks).partition_point(|(chunk, _)| chunk.offset <= offset);
        let (header, at) = self.chunks[after - 1];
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
        self.end
    }

    fn ending(&self) -> Option<&Ending> {
        Some(&self.ending)
    }

    fn name(&self) -> &str {
        &self.name
    }
}

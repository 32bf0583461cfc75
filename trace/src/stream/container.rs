//! A file of chunks, sorted into its streams. Opening it reads only the chunk headers.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::Ending;
use super::chunk::{Framing, HEADER_LEN, Header, Kind, MAX_CHUNK_LEN, StreamId};

const CUT: &str = "the recording stops early (a full disk, or a file cut short)";

#[derive(Clone)]
pub(super) enum Backing {
    File(Arc<File>),
    Memory(Arc<Vec<u8>>),
}

impl Backing {
    pub fn read(&self, into: &mut [u8], at: u64) -> io::Result<()> {
        match self {
            Self::File(file) => file.read_exact_at(into, at),
            Self::Memory(bytes) => io::Read::read_exact(&mut &bytes[at as usize..], into),
        }
    }
}

/// The chunks of one stream.
#[derive(Clone, Default)]
pub(super) struct Chunks {
    /// Each with the place of its stored bytes in the file.
    pub list: Vec<(Header, u64)>,
    /// The stream offset past the last chunk.
    pub end: u64,
    pub is_closed: bool,
}

pub(crate) struct Container {
    pub(super) backing: Backing,
    pub(super) streams: BTreeMap<StreamId, Chunks>,
    /// Broken if the scan stopped before the file's closing chunk.
    pub ending: Ending,
    /// Whether all that is wrong with the file is that it stops, as that of a killed process does.
    pub merely_stops: bool,
}

impl Container {
    /// Damage is no error here: the streams are then shorter, and say why.
    pub fn open(name: &str, file: Arc<File>, framing: Framing) -> io::Result<Self> {
        let len = file.metadata()?.len();
        Ok(Self::scan(name, Backing::File(file), len, framing))
    }

    pub(super) fn in_memory(name: &str, bytes: Vec<u8>) -> Self {
        let len = bytes.len() as u64;
        Self::scan(name, Backing::Memory(bytes.into()), len, Framing::CURRENT)
    }

    pub fn ids(&self) -> impl Iterator<Item = StreamId> {
        self.streams.keys().copied()
    }

    fn scan(name: &str, backing: Backing, len: u64, framing: Framing) -> Self {
        let mut container = Self {
            backing,
            streams: BTreeMap::new(),
            ending: Ending::Closed,
            merely_stops: false,
        };
        let mut next = Some(0);
        while let Some(at) = next {
            next = container.add(at, len, framing).unwrap_or_else(|problem| {
                container.merely_stops = problem == CUT;
                container.ending = Ending::Broken(format!("{name}, byte {at}: {problem}"));
                None
            });
        }
        container
    }

    /// Adds the chunk at `at` to its stream, and gives the place of the next one, if there is any.
    fn add(&mut self, at: u64, len: u64, framing: Framing) -> Result<Option<u64>, String> {
        let bytes = &mut [0; HEADER_LEN][..framing.header_len];
        self.backing.read(bytes, at).map_err(|_| CUT)?;
        let header = (framing.decode)(bytes).ok_or("a chunk header is damaged")?;
        if header.raw_len.max(header.stored_len) as usize > MAX_CHUNK_LEN {
            let limit = MAX_CHUNK_LEN >> 20;
            return Err(format!("a chunk is larger than the limit of {limit} MiB"));
        }
        let stream = self.streams.entry(header.stream).or_default();
        let stored_at = at + framing.header_len as u64;
        let next = stored_at + u64::from(header.stored_len);
        let ends_file = header.kind == Kind::Closing && header.stream == StreamId::MAIN;
        match header.kind {
            _ if stream.is_closed || header.offset != stream.end => Err("a chunk is out of place")?,
            _ if next > len => Err(CUT)?,
            _ if ends_file && next < len => Err("bytes follow the closing chunk")?,
            Kind::Closing => stream.is_closed = true,
            Kind::Raw | Kind::Lz4 | Kind::Lz4Twice => {
                stream.list.push((header, stored_at));
                stream.end += u64::from(header.raw_len);
            }
        }
        Ok((!ends_file).then_some(next))
    }
}

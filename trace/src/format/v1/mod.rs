//! Format 1, which release 0.1 wrote. A rank is a directory with a file for each stream.

mod upgrade;
mod wire;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::{files, layout, section};
use crate::calls::Decoding;
use crate::manifest::Manifest;
use crate::map::Module;
use crate::rank::RankInfo;
use crate::schedule::Event;
use crate::stream::{
    Container, Ending, Framing, Header, Kind, MAX_CHUNK_LEN, Pieces, Stream, StreamId, Unflushed,
    field,
};
use crate::symbols::Symbols;
use upgrade::{Upgrade, from_postcard};

/// The extension that is added to a stream's file name for its live buffer.
pub const TAIL: &str = "tail";
const TAIL_HEADER_LEN: usize = 4096;

pub const CALLS: Decoding = Decoding {
    begin: from_postcard::<wire::Begin>,
    end: from_postcard::<wire::End>,
    definition: from_postcard::<wire::Definition>,
};

const FRAMING: Framing = Framing {
    header_len: 40,
    decode: decode_header,
};

fn decode_header(bytes: &[u8]) -> Option<Header> {
    let word = |at| u32::from_le_bytes(field(bytes, at));
    let is_sound = bytes.starts_with(b"PSC") && word(36) == xxh3_64(&bytes[..36]) as u32;
    is_sound.then_some(Header {
        stream: StreamId::MAIN,
        kind: *[Kind::Raw, Kind::Lz4, Kind::Closing].get(usize::from(bytes[3]))?,
        raw_len: word(4),
        stored_len: word(8),
        offset: u64::from_le_bytes(field(bytes, 12)),
        mark: u64::from_le_bytes(field(bytes, 20)),
        checksum: u64::from_le_bytes(field(bytes, 28)),
    })
}

pub fn symbols(run: &Path) -> PathBuf {
    run.join("symbols.json")
}

pub fn stopped(run: &Path) -> PathBuf {
    layout::ranks(run).join(".stopped")
}

pub fn decode_manifest(fields: serde_json::Value) -> io::Result<Manifest> {
    Ok(serde_json::from_value::<wire::Manifest>(fields)?.upgrade())
}

pub fn decode_symbols(bytes: &[u8]) -> serde_json::Result<Symbols> {
    serde_json::from_slice::<wire::Symbols>(bytes).map(|all| Symbols(all.upgrade()))
}

pub fn decode_map(bytes: &[u8]) -> Result<Module, String> {
    let module = postcard::from_bytes::<wire::Module>(bytes).map_err(|error| error.to_string())?;
    module.upgrade().checked()
}

pub fn decode_event(bytes: &[u8]) -> Option<Event> {
    from_postcard::<wire::Event>(bytes)
}

pub struct RankFiles {
    pub path: PathBuf,
}

impl RankFiles {
    pub fn open(run: &Path, rank: u32) -> io::Result<Self> {
        let path = layout::ranks(run).join(rank.to_string());
        files::check_directory(&path).map_err(|error| files::named(&path, error))?;
        Ok(Self { path })
    }

    pub fn paths(&self) -> io::Result<Vec<PathBuf>> {
        files::list(&self.path, |name| Some(self.path.join(name)))
    }

    /// The block streams and schedule logs, in order.
    pub fn thread_ids(&self) -> io::Result<Vec<StreamId>> {
        files::list(&self.path, |name| {
            let (number, _) = name.strip_prefix("thread-")?.split_once('.')?;
            let ids = [section::blocks, section::schedule].map(|id| number.parse().ok().map(id));
            ids.into_iter().flatten().find(|&id| file_name(id) == name)
        })
    }

    pub fn info(&self) -> io::Result<RankInfo> {
        let path = self.path.join("rank.json");
        let info = files::read_plain(&path)
            .and_then(|bytes| Ok(serde_json::from_slice::<wire::RankInfo>(&bytes)?.upgrade()));
        info.map_err(|error| files::named(&path, error))
    }

    pub fn stream(&self, id: StreamId) -> io::Result<Stream> {
        let path = self.path.join(file_name(id));
        let name = path.display().to_string();
        let container = files::open_plain(&path)
            .and_then(|file| Container::open(&name, file.into(), FRAMING))
            .map_err(|error| files::named(&path, error))?;
        let unflushed = match section::buffering(id) {
            _ if !container.merely_stops => None,
            Some(whole_prefix) => read_tail(&path, whole_prefix),
            // The definitions have no tail. They were left open if the calls were.
            None => (self.stream(section::CALLS)?.ending() != Some(&Ending::Closed))
                .then(Unflushed::default),
        };
        Ok(Stream::new(name, &container, StreamId::MAIN, unflushed))
    }
}

fn file_name(id: StreamId) -> String {
    match id.section {
        section::BLOCKS => format!("thread-{}.blocks", id.number),
        section::SCHEDULE => format!("thread-{}.schedule", id.number),
        _ if id == section::CALLS => "calls".into(),
        _ => "calls.definitions".into(),
    }
}

fn read_tail(stream: &Path, whole_prefix: section::WholePrefix) -> Option<Unflushed> {
    let file = files::open_plain(&stream.with_added_extension(TAIL)).ok()?;
    let mut bytes = Vec::new();
    let limit = (TAIL_HEADER_LEN + MAX_CHUNK_LEN) as u64;
    file.take(limit).read_to_end(&mut bytes).ok()?;
    let (header, buffer) = bytes.split_at_checked(TAIL_HEADER_LEN)?;
    let [offset, mark] = [0, 8].map(|at| u64::from_le_bytes(field(header, at)));
    let whole = &buffer[..whole_prefix(buffer)];
    Some(Unflushed::new(offset, mark, whole))
}

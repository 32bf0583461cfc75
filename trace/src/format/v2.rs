//! Format 2, the one that is written. Its wire types are those in memory.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::{files, layout, section};
use crate::manifest::Manifest;
use crate::map::module_hash;
use crate::rank::RankInfo;
use crate::stream::{
    ChunkWriter, Container, Ending, Framing, OwnFile, Pieces, Stream, StreamId, Unflushed,
};

const CHECKSUM: &str = "checksum";
const FILE_CHUNK_LEN: usize = 1 << 20;
const PLAIN_DATA: &str = "plain data is written to memory";

pub(super) fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect(PLAIN_DATA)
}

/// The checksum is of the values, so it survives a change of layout or line endings.
fn checksum(mut fields: Value) -> Value {
    fields.sort_all_objects();
    format!("{:016x}", xxh3_64(&json(&fields))).into()
}

pub fn encode_manifest(manifest: &Manifest) -> Vec<u8> {
    let mut fields = serde_json::to_value(manifest).expect(PLAIN_DATA);
    fields["provscope_format"] = super::VERSION.into();
    fields[CHECKSUM] = checksum(fields.clone());
    format!("{fields:#}\n").into_bytes()
}

pub(super) fn decode_manifest(mut fields: Value) -> io::Result<Manifest> {
    let stated = fields.as_object_mut().and_then(|all| all.remove(CHECKSUM));
    match stated == Some(checksum(fields.clone())) {
        true => Ok(serde_json::from_value(fields)?),
        false => Err(io::Error::other("it fails its checksum")),
    }
}

/// Makes the run's directory and manifest, unless another rank or the launcher already has.
pub fn create_manifest(run: &Path, manifest: &Manifest) -> io::Result<()> {
    super::create_directory(run)?;
    match OwnFile::create(&layout::manifest(run)) {
        Ok(mut file) => file.write_all(&encode_manifest(manifest)),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    }
}

/// The content of a file that holds `bytes` with checksums, such as the copy of a source.
pub fn encode_file(bytes: &[u8]) -> Vec<u8> {
    let mut chunks = ChunkWriter::new(Vec::new());
    for chunk in bytes.chunks(FILE_CHUNK_LEN) {
        chunks.append(chunk, 0).expect(PLAIN_DATA);
    }
    chunks.close().expect(PLAIN_DATA)
}

/// The same for the symbols or the surroundings.
pub fn encode_json(value: &impl Serialize) -> Vec<u8> {
    encode_file(&json(value))
}

/// Reads what [`encode_file`] made.
pub(super) fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let damaged = |problem| io::Error::new(ErrorKind::InvalidData, problem);
    let stream = Stream::from_memory("it".into(), files::read_plain(path)?, Ending::Closed);
    files::check_len(stream.end())?;
    stream.ending.check().map_err(damaged)?;
    let mut bytes = Vec::new();
    for piece in stream.pieces() {
        bytes.extend_from_slice(&piece.map_err(damaged)?.bytes);
    }
    Ok(bytes)
}

/// Stores an encoded map. Ranks race to write the same bytes, so each writes a draft under a name
/// of its own, `writer`, and renames it into place.
pub fn write_map(run: &Path, map: &[u8], writer: &str) -> io::Result<()> {
    let path = layout::map(run, module_hash(map));
    if path.exists() {
        return Ok(());
    }
    fs::create_dir_all(layout::maps(run))?;
    let draft = path.with_extension(format!("{writer}.draft"));
    let saved = fs::write(&draft, map).and_then(|()| fs::rename(&draft, path));
    saved.inspect_err(|_| _ = fs::remove_file(&draft))
}

pub(super) fn rank_number(file_name: &str) -> Option<u32> {
    let (number, extension) = file_name.split_once('.')?;
    number.parse().ok().filter(|_| extension == layout::RANK)
}

/// A rank's one or two files.
pub(super) struct RankFiles {
    pub path: PathBuf,
    container: Container,
    /// `None` if there is no live file.
    unflushed: Option<BTreeMap<StreamId, Unflushed>>,
}

impl RankFiles {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        let file = files::open_plain(&path).map_err(|error| files::named(&path, error))?;
        let live = files::open_plain(&path.with_extension(layout::LIVE)).ok();
        Self::new(path, file.into(), live.as_ref())
    }

    pub fn new(path: PathBuf, file: Arc<File>, live: Option<&File>) -> io::Result<Self> {
        // The buffers are read first. If the rank is running, the chunks can then only be ahead.
        let whole_prefix = |id, bytes: &[u8]| section::buffering(id).map_or(0, |it| it(bytes));
        let unflushed = live.map(|live| Unflushed::read_all(live, whole_prefix));
        let container = Container::open(&path.display().to_string(), file, Framing::CURRENT)?;
        Ok(Self {
            path,
            container,
            unflushed,
        })
    }

    pub fn ids(&self) -> Vec<StreamId> {
        let unflushed = self.unflushed.iter().flat_map(BTreeMap::keys).copied();
        let mut ids = Vec::from_iter(self.container.ids().chain(unflushed));
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    pub fn has(&self, id: StreamId) -> bool {
        self.container.ids().any(|it| it == id)
            || (self.unflushed.as_ref()).is_some_and(|all| all.contains_key(&id))
    }

    pub fn stream(&self, id: StreamId) -> Stream {
        let unflushed = (self.unflushed.as_ref()).and_then(|all| match section::buffering(id) {
            Some(_) => all.get(&id).cloned(),
            None => Some(Unflushed::default()),
        });
        let name = format!("{} ({})", self.path.display(), section::describe(id));
        Stream::new(name, &self.container, id, unflushed)
    }

    /// The last summary before any damage to the file, which [`Self::check`] reports.
    pub fn info(&self) -> io::Result<RankInfo> {
        let damaged = |problem: &dyn std::fmt::Display| {
            io::Error::other(format!("{}: {problem}", self.path.display()))
        };
        let Some(last) = self.stream(section::INFO).pieces().last() else {
            self.check().map_err(io::Error::other)?;
            return Err(damaged(&"the process died before it wrote anything"));
        };
        let summary = last.map_err(io::Error::other)?.bytes;
        let mut info: RankInfo = serde_json::from_slice(&summary).map_err(|it| damaged(&it))?;
        for piece in self.stream(section::MODULES).pieces() {
            let hash = piece.map_err(io::Error::other)?.bytes[..].try_into();
            let hash = hash.map_err(|_| damaged(&"the list of modules is damaged"))?;
            info.modules.push(u64::from_le_bytes(hash));
        }
        Ok(info)
    }

    /// Says what is wrong with the file as a whole.
    pub fn check(&self) -> Result<(), String> {
        self.stream(section::INFO).ending.check()?;
        self.stream(section::MODULES).ending.check()
    }
}

//! Files without their checksums and compression, and back again. A stranger can make those right,
//! and nothing behind them would be reached otherwise.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use lz4_flex::block::decompress;
use memchr::memmem;
use provscope_trace::format::layout;
use provscope_trace::map::{self, Module};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

/// Stands between two chunks. The byte after it is the second one's mark.
const BOUNDARY: &[u8] = b"<|>";
/// In format 1. Format 2 adds the stream's id.
const CHUNK_HEADER_LEN: usize = 40;
const STREAM_ID_LEN: usize = 8;
const SLOT_HEADER_LEN: usize = 64;
const TAIL_HEADER_LEN: usize = 4096;
/// The part of a tail's header that is used.
const TAIL_FIELDS_LEN: usize = 16;

/// The section, and the number within it.
pub type StreamId = [usize; 2];

#[derive(Clone, Copy)]
pub enum Form {
    Plain,
    /// A stream as it is on disk.
    Chunks,
    /// What the chunks of a stream of format 1 hold.
    Stream,
    /// The same for the stream with this id, in a file of format 2.
    Section(StreamId),
    /// What the slot at this offset of a live file holds, without the zeros that fill it.
    Slot(usize),
    /// Of format 2, which has a checksum.
    Manifest,
    /// Without the zeros that fill it.
    Tail,
    /// The run is made to refer to the new one.
    Map,
    /// A file of the cache, which starts with the checksum of the rest.
    Cached,
}

/// Puts files back as they were when it is dropped.
#[derive(Default)]
pub struct Replaced(Vec<(PathBuf, Option<Vec<u8>>)>);

impl Replaced {
    fn set(&mut self, path: &Path, bytes: Option<&[u8]>) -> Result<()> {
        self.0.push((path.to_owned(), fs::read(path).ok()));
        put(path, bytes)
    }
}

impl Drop for Replaced {
    fn drop(&mut self) {
        for (path, bytes) in self.0.iter().rev() {
            put(path, bytes.as_deref()).expect("it was written before");
        }
    }
}

fn put(path: &Path, bytes: Option<&[u8]>) -> Result<()> {
    Ok(bytes.map_or_else(|| fs::remove_file(path), |bytes| fs::write(path, bytes))?)
}

impl Form {
    pub fn unseal(self, path: &Path) -> Result<Vec<u8>> {
        let mut bytes = fs::read(path)?;
        match self {
            Self::Stream => bytes = unpack(chunks(&bytes))?,
            Self::Section(id) => bytes = unpack(chunks(&bytes).filter(|it| id_of(it) == id))?,
            Self::Slot(at) => {
                bytes = bytes[room_in_slot(&bytes, at)].to_vec();
                bytes.truncate(
                    bytes
                        .iter()
                        .rposition(|&byte| byte != 0)
                        .map_or(0, |it| it + 1),
                );
            }
            Self::Tail => {
                let used = bytes.iter().rposition(|&byte| byte != 0).unwrap_or(0);
                bytes.truncate(used.max(TAIL_HEADER_LEN) + 16);
                bytes.drain(TAIL_FIELDS_LEN..TAIL_HEADER_LEN);
            }
            Self::Plain | Self::Chunks | Self::Manifest | Self::Map | Self::Cached => {}
        }
        Ok(bytes)
    }

    pub fn seal(self, path: &Path, content: &[u8], forged: bool) -> Result<Replaced> {
        let mut bytes = content.to_vec();
        match self {
            Self::Map => return replace_map(path, content),
            Self::Stream => bytes = pack(content, None),
            Self::Section(id) => bytes = replace_stream(&fs::read(path)?, id, content),
            Self::Slot(at) => {
                bytes = fs::read(path)?;
                let room = room_in_slot(&bytes, at);
                let filled = content.iter().copied().chain(std::iter::repeat(0));
                bytes.splice(room.clone(), filled.take(room.len()));
            }
            Self::Manifest => bytes = forge_manifest(content).unwrap_or(bytes),
            Self::Chunks if forged => forge_headers(&mut bytes),
            Self::Cached if forged && bytes.len() >= 8 => {
                bytes[..8].copy_from_slice(&xxh3_64(&content[8..]).to_le_bytes());
            }
            Self::Tail if bytes.len() >= TAIL_FIELDS_LEN => {
                let zeros = [0; TAIL_HEADER_LEN - TAIL_FIELDS_LEN];
                bytes.splice(TAIL_FIELDS_LEN..TAIL_FIELDS_LEN, zeros);
            }
            Self::Plain | Self::Chunks | Self::Cached | Self::Tail => {}
        }
        let mut replaced = Replaced::default();
        replaced.set(path, Some(&bytes))?;
        Ok(replaced)
    }
}

fn word(bytes: &[u8], at: usize) -> usize {
    u32::from_le_bytes([0, 1, 2, 3].map(|byte| bytes[at + byte])) as usize
}

fn header_len(chunk: &[u8]) -> usize {
    CHUNK_HEADER_LEN + STREAM_ID_LEN * usize::from(chunk.starts_with(b"PS2"))
}

fn chunks(mut file: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let header = file.get(..header_len(file))?;
        file.split_off(..header.len() + word(header, 8))
    })
}

fn id_of(chunk: &[u8]) -> StreamId {
    [36, 40].map(|at| word(chunk, at))
}

/// Of a file of format 2.
pub fn streams(file: &[u8]) -> BTreeSet<StreamId> {
    chunks(file).map(id_of).collect()
}

fn room_in_slot(file: &[u8], at: usize) -> Range<usize> {
    at + SLOT_HEADER_LEN..at + word(file, at + 16)
}

/// The offset and the section of each.
pub fn slots(file: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    let next = |&at: &usize| Some(room_in_slot(file, at).end).filter(|it| *it < file.len());
    std::iter::successors(Some(0), next).map(|at| (at, word(file, at + 24) & 0xFFFF))
}

fn unpack<'a>(chunks: impl Iterator<Item = &'a [u8]>) -> Result<Vec<u8>> {
    let mut contents = Vec::new();
    for chunk in chunks {
        let (stored, len) = (&chunk[header_len(chunk)..], word(chunk, 4));
        let most = lz4_flex::block::get_maximum_output_size(len);
        contents.push(match chunk[3] {
            0 => stored.to_vec(),
            1 => decompress(stored, len)?,
            3 => decompress(&decompress(stored, most)?, len)?,
            _ => break,
        });
    }
    Ok(contents.join(&[BOUNDARY, &[0]].concat()[..]))
}

/// The first section's closing chunk ends a file, so that section goes last.
fn replace_stream(file: &[u8], id: StreamId, content: &[u8]) -> Vec<u8> {
    let new = pack(content, Some(id));
    let others = chunks(file).filter(|it| id_of(it) != id);
    let mut all = Vec::from_iter(others.chain(chunks(&new)));
    all.sort_by_key(|it| id_of(it)[0] == 0);
    all.concat()
}

fn forge_manifest(content: &[u8]) -> Option<Vec<u8>> {
    let mut fields: Value = serde_json::from_slice(content).ok()?;
    fields.as_object_mut()?.remove("checksum");
    fields.sort_all_objects();
    fields["checksum"] = format!("{:016x}", xxh3_64(fields.to_string().as_bytes())).into();
    Some(fields.to_string().into_bytes())
}

/// With an id, in format 2.
fn pack(mut content: &[u8], id: Option<StreamId>) -> Vec<u8> {
    let (mut file, mut offset, mut mark) = (Vec::new(), 0, 0);
    let mut append = |bytes: &[u8], mark| {
        if !bytes.is_empty() {
            file.extend(chunk(0, [offset, mark], id, bytes));
            offset += bytes.len() as u64;
        }
    };
    while let Some(end) = memmem::find(content, BOUNDARY)
        && let [next_mark, rest @ ..] = &content[end + BOUNDARY.len()..]
    {
        append(&content[..end], mark);
        (mark, content) = (u64::from(*next_mark), rest);
    }
    append(content, mark);
    [file, chunk(2, [offset, 0], id, &[])].concat()
}

/// An uncompressed chunk as release 0.1 wrote it.
pub fn format_1_chunk(kind: u8, offset_and_mark: [u64; 2], bytes: &[u8]) -> Vec<u8> {
    chunk(kind, offset_and_mark, None, bytes)
}

fn chunk(kind: u8, offset_and_mark: [u64; 2], id: Option<StreamId>, bytes: &[u8]) -> Vec<u8> {
    let len = (bytes.len() as u32).to_le_bytes();
    let place = offset_and_mark.map(u64::to_le_bytes);
    let id = Vec::from_iter(
        id.into_iter()
            .flatten()
            .flat_map(|it| (it as u32).to_le_bytes()),
    );
    let magic = if id.is_empty() { b"PSC" } else { b"PS2" };
    let mut chunk = [
        &magic[..],
        &[kind],
        &len,
        &len,
        place.as_flattened(),
        &[0; 8],
        &id,
        &[0; 4],
        bytes,
    ]
    .concat();
    forge_headers(&mut chunk);
    chunk
}

/// Makes both checksums of each chunk right, by the layout in `docs/internals/run-format.md`.
fn forge_headers(mut bytes: &mut [u8]) {
    let len = header_len(bytes);
    while let Some((header, rest)) = bytes.split_at_mut_checked(len) {
        let stored;
        (stored, bytes) = rest.split_at_mut(rest.len().min(word(header, 8)));
        header[28..36].copy_from_slice(&xxh3_64(stored).to_le_bytes());
        let own = xxh3_64(&header[..len - 4]) as u32;
        header[len - 4..].copy_from_slice(&own.to_le_bytes());
    }
}

/// A map's hash names its file, is listed by each rank, and is part of each function's id.
fn replace_map(path: &Path, new: &[u8]) -> Result<Replaced> {
    let run = path.ancestors().nth(2).context("a map is in a run")?;
    let old = fs::read(path)?;
    let hashes = [&old[..], new].map(map::module_hash);
    let mut replaced = Replaced::default();
    replaced.set(path, None)?;
    replaced.set(&layout::map(run, hashes[1]), Some(new))?;

    let function_count = Module::decode(&old).map_or(0, |module| module.functions.len());
    let id = |hash, index| map::function_id(hash, index).to_le_bytes()[..7].to_vec();
    let mut renamed = vec![hashes.map(|hash| hash.to_string().into_bytes())];
    renamed.extend((0..function_count as u32).map(|index| hashes.map(|hash| id(hash, index))));
    for file in super::files_under(&layout::ranks(run))? {
        let form = match file.extension().and_then(|ending| ending.to_str()) {
            Some("json") => Form::Plain,
            Some("blocks") if !file.with_added_extension("tail").exists() => Form::Stream,
            _ => continue,
        };
        let content = renamed.iter().fold(form.unseal(&file)?, substitute);
        replaced.0.append(&mut form.seal(&file, &content, true)?.0);
    }
    Ok(replaced)
}

fn substitute(mut bytes: Vec<u8>, [old, new]: &[Vec<u8>; 2]) -> Vec<u8> {
    for at in memmem::rfind_iter(&bytes, old).collect::<Vec<_>>() {
        bytes.splice(at..at + old.len(), new.iter().copied());
    }
    bytes
}

//! Files without their checksums and compression, and back again. A stranger can make those right,
//! and nothing behind them would be reached otherwise.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memchr::memmem;
use provscope_trace::layout;
use provscope_trace::map::{self, Module};
use provscope_trace::stream::{ChunkWriter, Pieces, Stream};
use xxhash_rust::xxh3::xxh3_64;

/// Stands between two chunks. The byte after it is the second one's mark.
const BOUNDARY: &[u8] = b"<|>";
const CHUNK_HEADER_LEN: usize = 40;
const TAIL_HEADER_LEN: usize = 4096;
/// The part of a tail's header that is used.
const TAIL_FIELDS_LEN: usize = 16;

#[derive(Clone, Copy)]
pub enum Form {
    Plain,
    /// A stream as it is on disk.
    Chunks,
    /// What a stream's chunks hold.
    Stream,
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
            Self::Stream => bytes = unpack(path)?,
            Self::Tail => {
                let used = bytes.iter().rposition(|&byte| byte != 0).unwrap_or(0);
                bytes.truncate(used.max(TAIL_HEADER_LEN) + 16);
                bytes.drain(TAIL_FIELDS_LEN..TAIL_HEADER_LEN);
            }
            Self::Plain | Self::Chunks | Self::Map | Self::Cached => {}
        }
        Ok(bytes)
    }

    pub fn seal(self, path: &Path, content: &[u8], forged: bool) -> Result<Replaced> {
        let mut bytes = content.to_vec();
        match self {
            Self::Map => return replace_map(path, content),
            Self::Stream => bytes = pack(content)?,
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

fn unpack(path: &Path) -> Result<Vec<u8>> {
    let stream = Stream::open(path, |_| 0)?;
    let (mut chunks, mut offset) = (Vec::new(), 0);
    while let Some(piece) = stream.piece(offset).map_err(anyhow::Error::msg)? {
        offset += piece.bytes.len() as u64;
        chunks.push(piece.bytes.to_vec());
    }
    Ok(chunks.join(&[BOUNDARY, &[0]].concat()[..]))
}

fn pack(mut content: &[u8]) -> Result<Vec<u8>> {
    let (mut chunks, mut mark) = (ChunkWriter::new(Vec::new()), 0);
    while let Some(end) = memmem::find(content, BOUNDARY)
        && let [next_mark, rest @ ..] = &content[end + BOUNDARY.len()..]
    {
        chunks.append(&content[..end], mark)?;
        (mark, content) = (u64::from(*next_mark), rest);
    }
    chunks.append(content, mark)?;
    Ok(chunks.close()?)
}

/// Makes both checksums of each chunk right, by the layout in `docs/internals/run-format.md`.
fn forge_headers(mut bytes: &mut [u8]) {
    while let Some((header, rest)) = bytes.split_first_chunk_mut::<CHUNK_HEADER_LEN>() {
        let stored_len = u32::from_le_bytes([header[8], header[9], header[10], header[11]]);
        let stored;
        (stored, bytes) = rest.split_at_mut(rest.len().min(stored_len as usize));
        header[28..36].copy_from_slice(&xxh3_64(stored).to_le_bytes());
        let own = xxh3_64(&header[..36]) as u32;
        header[36..].copy_from_slice(&own.to_le_bytes());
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
            Some("blocks") if !layout::tail(&file).exists() => Form::Stream,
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

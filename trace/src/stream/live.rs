//! The live file: shared mappings that hold each open stream's newest bytes, and outlast SIGKILL.
//!
//! The file is a row of slots. A slot is a header and then a buffer, which is zero where nothing
//! was written. A flush appends the chunk first and calls [`LiveBuffer::restart`] second, so the
//! two files are right at every instruction: a reader ignores a buffer that the chunks have passed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{FallocateFlags, fallocate};
use xxhash_rust::xxh3::xxh3_64;

use super::chunk::{MAX_CHUNK_LEN, field};
use super::{OwnFile, Piece, StreamId};

// The header's words. The slot's length never changes, and the label is stored last.
const OFFSET: usize = 0;
const MARK: usize = 1;
const SLOT_LEN: usize = 2;
const LABEL: usize = 3;
/// A whole cache line, so that the buffer is aligned.
pub(crate) const HEADER_LEN: usize = 64;

/// The stream's id and a checksum of it, in one word, so that one store changes a slot's owner.
fn label(id: StreamId) -> u64 {
    let id = u64::from(id.number) << 16 | u64::from(id.section as u16);
    xxh3_64(&id.to_le_bytes()) << 48 | id
}

pub(crate) struct LiveFile {
    pub file: OwnFile,
    slots: Vec<Arc<MmapRaw>>,
}

impl LiveFile {
    /// `file` is empty.
    pub fn new(file: OwnFile) -> Self {
        let slots = Vec::new();
        Self { file, slots }
    }

    /// A buffer of `capacity` zeros. Slots are reused, so short threads do not grow the file.
    pub fn buffer(&mut self, id: StreamId, capacity: usize) -> io::Result<LiveBuffer> {
        let len = (HEADER_LEN + capacity).next_multiple_of(rustix::param::page_size());
        let is_free = |slot: &&Arc<MmapRaw>| slot.len() == len && Arc::strong_count(slot) == 1;
        let (slot, used) = match self.slots.iter().find(is_free) {
            Some(slot) => (slot.clone(), capacity),
            None => (self.grow(len)?, 0),
        };
        let start = slot.as_mut_ptr().wrapping_add(HEADER_LEN);
        let before = self.slots.iter().take_while(|it| !Arc::ptr_eq(it, &slot));
        let place = (before.map(|it| it.len()).sum::<usize>() + HEADER_LEN) as u64;
        let buffer = LiveBuffer { slot, start, place };
        // SAFETY: the slot has that capacity, and nothing else holds it.
        unsafe { buffer.restart(used, 0, 0) };
        buffer.set(SLOT_LEN, len as u64);
        buffer.set(LABEL, label(id));
        Ok(buffer)
    }

    fn grow(&mut self, len: usize) -> io::Result<Arc<MmapRaw>> {
        let at: usize = self.slots.iter().map(|slot| slot.len()).sum();
        let mapped = self.file.with(len, |file| {
            // Claim the disk space now: a store into a hole on a full disk would raise SIGBUS.
            if fallocate(file, FallocateFlags::empty(), at as u64, len as u64).is_err() {
                let written = file.metadata()?.len();
                let missing = ((at + len) as u64).saturating_sub(written);
                (&*file).write_all(&vec![0; missing as usize])?;
            }
            Ok(MmapOptions::new().offset(at as u64).len(len).map_raw(file))
        })?;
        // Some cluster file systems cannot map files. A killed rank then reads as damaged.
        let private = |_| MmapOptions::new().len(len).map_anon().map(MmapRaw::from);
        let slot = Arc::new(mapped.or_else(private)?);
        self.slots.push(slot.clone());
        Ok(slot)
    }
}

/// One stream's slot.
pub struct LiveBuffer {
    slot: Arc<MmapRaw>,
    start: *mut u8,
    place: u64,
}

// SAFETY: the mapping belongs to this value alone and to no thread in particular.
unsafe impl Send for LiveBuffer {}

impl LiveBuffer {
    /// The first byte of the buffer.
    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start
    }

    /// Where that byte is in the file.
    pub fn place(&self) -> u64 {
        self.place
    }

    /// Empties the buffer once its bytes are in a chunk, and says where the next ones belong.
    ///
    /// # Safety
    /// `used` is at most the capacity, and nothing else is using the buffer.
    pub unsafe fn restart(&self, used: usize, offset: u64, mark: u64) {
        // SAFETY: all within the mapping, by the contract.
        unsafe { self.start.write_bytes(0, used) };
        compiler_fence(SeqCst);
        self.set(MARK, mark);
        self.set(OFFSET, offset);
    }

    /// For a forked child: keeps the buffer's address valid, but detaches it from the file.
    pub fn unshare(&self) {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let private = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
        let (start, len) = (self.slot.as_mut_ptr().cast(), self.slot.len());
        // SAFETY: it replaces our own mapping.
        unsafe { libc::mmap(start, len, access, private, -1, 0) };
    }

    fn set(&self, word: usize, value: u64) {
        let header = self.slot.as_mut_ptr().cast::<u64>();
        // SAFETY: the word is in the header, which is aligned to a page.
        unsafe { header.add(word).write_volatile(value.to_le()) };
    }
}

/// The whole records in a buffer that its writer never flushed.
#[derive(Clone, Default)]
pub(crate) struct Unflushed {
    pub piece: Piece,
    pub mark: u64,
}

impl Unflushed {
    pub fn new(offset: u64, mark: u64, bytes: &[u8]) -> Self {
        let bytes = bytes.to_vec().into();
        let piece = Piece { offset, bytes };
        Self { piece, mark }
    }

    /// Reads a live file up to any damage. A stream whose slot is lost then reads as broken.
    /// `whole_prefix` says how many bytes of a stream's buffer are whole records.
    pub fn read_all(
        file: &File,
        whole_prefix: impl Fn(StreamId, &[u8]) -> usize,
    ) -> BTreeMap<StreamId, Self> {
        let (mut at, mut buffer) = (0, Vec::new());
        let next_slot = || {
            let mut header = [0; HEADER_LEN];
            file.read_exact_at(&mut header, at).ok()?;
            let word = |word| u64::from_le_bytes(field(&header, 8 * word));
            let id = StreamId::new((word(LABEL) as u16).into(), (word(LABEL) >> 16) as u32);
            let capacity = (word(SLOT_LEN) as usize).checked_sub(HEADER_LEN)?;
            (label(id) == word(LABEL) && capacity <= MAX_CHUNK_LEN).then_some(())?;
            buffer.resize(capacity, 0);
            (file.read_exact_at(&mut buffer, at + HEADER_LEN as u64)).ok()?;
            at += word(SLOT_LEN);
            let whole = &buffer[..whole_prefix(id, &buffer)];
            Some((id, Self::new(word(OFFSET), word(MARK), whole)))
        };
        std::iter::from_fn(next_slot).collect()
    }
}

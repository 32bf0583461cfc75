//! The shared mapping that holds a stream's newest bytes.
//!
//! The file is one page of header (the stream offset and mark of the buffer's first byte), then
//! the buffer, zero where nothing was written. The order of a flush keeps it right at every
//! moment: append the chunk, then [`Tail::restart`]. A reader ignores a tail whose offset the
//! chunks have passed.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::ptr;
use std::sync::atomic::{Ordering, compiler_fence};

use super::chunk::{MAX_CHUNK_LEN, field};

const HEADER_LEN: usize = 4096;

pub struct Tail {
    reserved: *mut u8,
    reserved_len: usize,
    buffer: *mut u8,
}

// SAFETY: the mapping belongs to this value alone and to no thread in particular.
unsafe impl Send for Tail {}

impl Tail {
    /// Maps `capacity` bytes of the empty, readable and writable `file`, starting at a multiple
    /// of `alignment` (a power of two, a page or more).
    pub fn map(file: &File, capacity: usize, alignment: usize) -> io::Result<Self> {
        let file_len = HEADER_LEN + capacity;
        // Claim the disk space now: a store into a hole on a full disk would raise SIGBUS.
        // SAFETY: the descriptor is open.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, file_len as libc::off_t) } {
            0 => {}
            code => return Err(io::Error::from_raw_os_error(code)),
        }
        let reserved_len = file_len + alignment;
        let private = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new mapping, wherever the kernel likes.
        let reserved = unsafe { libc::mmap(ptr::null_mut(), reserved_len, 0, private, -1, 0) };
        if reserved == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let reserved = reserved.cast::<u8>();
        let earliest = reserved.wrapping_add(HEADER_LEN);
        let tail = Self {
            reserved,
            reserved_len,
            buffer: earliest.wrapping_add(earliest.align_offset(alignment)),
        };
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let shared = libc::MAP_SHARED | libc::MAP_FIXED;
        let start = tail.header().cast();
        // SAFETY: replaces part of the reservation above, which nothing else uses.
        match unsafe { libc::mmap(start, file_len, access, shared, file.as_raw_fd(), 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            _ => Ok(tail),
        }
    }

    /// The first byte of the buffer.
    #[inline]
    pub fn buffer(&self) -> *mut u8 {
        self.buffer
    }

    /// Empties the buffer once its bytes are in a chunk, and says where the next ones belong.
    ///
    /// # Safety
    /// `used` is at most the capacity, and nothing else is using the buffer.
    pub unsafe fn restart(&self, used: usize, offset: u64, mark: u64) {
        // SAFETY: all within the mapping, by the contract.
        unsafe {
            self.buffer.write_bytes(0, used);
            compiler_fence(Ordering::SeqCst);
            self.header().add(1).write_volatile(mark.to_le());
            self.header().write_volatile(offset.to_le());
        }
    }

    fn header(&self) -> *mut u64 {
        self.buffer.wrapping_sub(HEADER_LEN).cast()
    }
}

impl Drop for Tail {
    fn drop(&mut self) {
        // SAFETY: this is the range that `map` reserved.
        unsafe { libc::munmap(self.reserved.cast(), self.reserved_len) };
    }
}

/// A tail file as a dead process left it.
pub(super) struct LeftTail {
    pub offset: u64,
    pub mark: u64,
    pub buffer: Vec<u8>,
}

impl LeftTail {
    pub fn read(file: File) -> io::Result<Self> {
        let mut file = file.take((HEADER_LEN + MAX_CHUNK_LEN) as u64);
        let mut header = [0; HEADER_LEN];
        file.read_exact(&mut header)?;
        let mut buffer = Vec::new();
        file.read_to_end(&mut buffer)?;
        Ok(Self {
            offset: u64::from_le_bytes(field(&header, 0)),
            mark: u64::from_le_bytes(field(&header, 8)),
            buffer,
        })
    }
}

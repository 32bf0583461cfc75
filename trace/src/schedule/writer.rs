//! Writes one thread's schedule log so that it is whole at every instruction.

use std::io;
use std::sync::atomic::{Ordering, compiler_fence};

use super::Event;
use crate::stream::{ChunkWriter, LiveBuffer, OwnFile};

pub(crate) const BUFFER_LEN: usize = 64 << 10;
/// No record is longer than this.
const MAX_RECORD_LEN: usize = 64;

pub struct ScheduleWriter {
    chunks: ChunkWriter<OwnFile>,
    buffer: LiveBuffer,
    used: usize,
}

impl ScheduleWriter {
    /// `buffer` holds [`BUFFER_LEN`] bytes.
    pub(crate) fn new(chunks: ChunkWriter<OwnFile>, buffer: LiveBuffer) -> Self {
        Self {
            chunks,
            buffer,
            used: 0,
        }
    }

    pub fn push(&mut self, event: &Event) -> io::Result<()> {
        if self.used + MAX_RECORD_LEN > BUFFER_LEN {
            self.flush()?;
        }
        // SAFETY: within the mapping, by the check above, and borrowed with `self`.
        let record = unsafe {
            std::slice::from_raw_parts_mut(self.buffer.start().add(self.used), MAX_RECORD_LEN)
        };
        let body = postcard::to_slice(event, &mut record[1..]).map_err(io::Error::other)?;
        let len = body.len();
        compiler_fence(Ordering::SeqCst);
        record[0] = len as u8;
        self.used += 1 + len;
        Ok(())
    }

    /// Marks the log as whole.
    pub fn close(mut self) -> io::Result<()> {
        self.flush()?;
        self.chunks.close().map(drop)
    }

    fn flush(&mut self) -> io::Result<()> {
        // SAFETY: `used` bytes of the mapping, which only `self` writes.
        unsafe {
            let bytes = std::slice::from_raw_parts(self.buffer.start(), self.used);
            self.chunks.append(bytes, 0)?;
            self.buffer.restart(self.used, self.chunks.offset(), 0);
        }
        self.used = 0;
        Ok(())
    }
}

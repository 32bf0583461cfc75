//! Writes one thread's schedule log so that it is whole at every instruction.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{Ordering, compiler_fence};

use super::{Event, log_name};
use crate::layout;
use crate::stream::{ChunkWriter, Tail};

/// Also enough alignment for every page size in use.
const BUFFER_LEN: usize = 64 << 10;
/// No record is longer than this.
const MAX_RECORD_LEN: usize = 64;

pub struct ScheduleWriter {
    chunks: ChunkWriter<File>,
    tail: Tail,
    tail_path: PathBuf,
    used: usize,
}

impl ScheduleWriter {
    /// Starts the log with this number in a rank's directory.
    pub fn create(rank: &Path, number: u32) -> io::Result<Self> {
        let path = rank.join(log_name(number));
        let tail_path = layout::tail(&path);
        Ok(Self {
            tail: Tail::map(&File::create_new(&tail_path)?, BUFFER_LEN, BUFFER_LEN)?,
            chunks: ChunkWriter::new(File::create_new(path)?),
            tail_path,
            used: 0,
        })
    }

    pub fn push(&mut self, event: &Event) -> io::Result<()> {
        if self.used + MAX_RECORD_LEN > BUFFER_LEN {
            self.flush()?;
        }
        // SAFETY: within the mapping, by the check above, and borrowed with `self`.
        let record = unsafe {
            std::slice::from_raw_parts_mut(self.tail.buffer().add(self.used), MAX_RECORD_LEN)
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
        self.chunks.close()?;
        fs::remove_file(self.tail_path)
    }

    /// After an error: makes the log read as cut short, not as that of a killed process.
    pub fn disown(self) -> io::Result<()> {
        fs::remove_file(self.tail_path)
    }

    fn flush(&mut self) -> io::Result<()> {
        // SAFETY: `used` bytes of the mapping, which only `self` writes.
        unsafe {
            let bytes = std::slice::from_raw_parts(self.tail.buffer(), self.used);
            self.chunks.append(bytes, 0)?;
            self.tail.restart(self.used, self.chunks.offset(), 0);
        }
        self.used = 0;
        Ok(())
    }
}

//! Writes the two files of one process.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::rank_reader::Files;
use super::{RankReader, layout, section, v2};
use crate::calls::{self, Buffer, CallWriter};
use crate::rank::RankInfo;
use crate::stream::{ChunkWriter, LiveBuffer, LiveFile, OwnFile, RecordWriter, StreamId, records};

/// Appends one stream's chunks to a rank's file.
pub type Chunks = ChunkWriter<OwnFile>;

/// Where in its live file a replaying rank leaves word for the others.
pub const MAILBOX: u64 = crate::stream::LIVE_HEADER_LEN as u64;

pub struct RankWriter {
    path: PathBuf,
    /// Each open stream holds a clone.
    file: OwnFile,
    live: LiveFile,
    /// The streams of the summary and of the modules, until the file is closed.
    own: Option<[Chunks; 2]>,
}

impl RankWriter {
    /// Starts the file at a [`layout::rank`]. It fails if another process has that name.
    pub fn create(path: PathBuf) -> io::Result<Self> {
        let file = OwnFile::create(&path)?;
        let live = OwnFile::create(&path.with_extension(layout::LIVE));
        let live = live.inspect_err(|_| _ = fs::remove_file(&path))?;
        let own = [section::INFO, section::MODULES].map(|id| Chunks::of(file.clone(), id));
        Ok(Self {
            path,
            file,
            live: LiveFile::new(live),
            own: Some(own),
        })
    }

    /// Replaces the rank's summary. Its list of modules comes from [`Self::add_module`].
    pub fn write_info(&mut self, info: &RankInfo) -> io::Result<()> {
        let stream = self.own.as_mut().map(|[info, _]| info);
        stream.map_or(Ok(()), |stream| stream.append(&v2::json(info), 0))
    }

    pub fn add_module(&mut self, hash: u64) -> io::Result<()> {
        let stream = self.own.as_mut().map(|[_, modules]| modules);
        stream.map_or(Ok(()), |stream| stream.append(&hash.to_le_bytes(), 0))
    }

    pub fn calls(&mut self) -> io::Result<CallWriter<OwnFile>> {
        let (calls, buffer) = self.stream(section::CALLS, calls::BUFFER_LEN)?;
        let definitions = Chunks::of(self.file.clone(), section::DEFINITIONS);
        Ok(CallWriter::new(calls, definitions, Buffer::Mapped(buffer)))
    }

    pub fn records(&mut self, id: StreamId) -> io::Result<RecordWriter> {
        let (chunks, buffer) = self.stream(id, records::BUFFER_LEN)?;
        Ok(RecordWriter::new(chunks, buffer))
    }

    /// Opens a stream with a live buffer of `capacity` bytes. The file must still be open.
    pub fn stream(&mut self, id: StreamId, capacity: usize) -> io::Result<(Chunks, LiveBuffer)> {
        let buffer = self.live.buffer(id, capacity)?;
        Ok((Chunks::of(self.file.clone(), id), buffer))
    }

    /// Room in the live file that is no part of the record. The first lies at [`MAILBOX`], if it
    /// is asked for before any stream.
    pub fn scratch(&mut self, capacity: usize) -> io::Result<LiveBuffer> {
        self.live.buffer(section::SCRATCH, capacity)
    }

    pub fn is_open(&self) -> bool {
        self.own.is_some()
    }

    /// Marks the rank as whole. If a stream is still open, the rank reads as killed instead.
    pub fn close(&mut self) -> io::Result<()> {
        let is_last = |own: &mut [Chunks; 2]| self.file.clones() == 1 + own.len();
        if let Some([info, modules]) = self.own.take_if(is_last) {
            modules.close()?;
            self.file.flush()?;
            info.close()?.flush()?;
            self.remove(layout::LIVE)?;
        }
        Ok(())
    }

    /// After an error: makes the rank read as cut short, and not as killed.
    pub fn abandon(&mut self) -> io::Result<()> {
        self.own = None;
        self.remove(layout::LIVE)
    }

    /// Removes both files.
    pub fn discard(&mut self) -> io::Result<()> {
        self.abandon()?;
        self.remove(layout::RANK)
    }

    /// Whether `path` is this writer's file. Another process may have taken its name.
    pub fn is_at(&self, path: &Path) -> bool {
        self.file.is_at(path)
    }

    /// Moves the files to another [`layout::rank`].
    pub fn rename(&mut self, to: PathBuf) -> io::Result<()> {
        if self.path != to {
            Self::move_files(&self.path, &to)?;
            self.live.file.moved_to(to.with_extension(layout::LIVE));
            self.file.moved_to(to.clone());
            self.path = to;
        }
        Ok(())
    }

    /// The same for the files of any process. The name is free only once both have moved.
    pub fn move_files(from: &Path, to: &Path) -> io::Result<()> {
        let [live, moved] = [from, to].map(|path| path.with_extension(layout::LIVE));
        unless_missing(fs::rename(live, moved))?;
        fs::rename(from, to)
    }

    /// Copies of both descriptors, with which to sync the files for other hosts to see.
    pub fn descriptors(&self) -> io::Result<[fs::File; 2]> {
        let copy = |file: &OwnFile| file.with(0, |file| file.try_clone());
        Ok([copy(&self.file)?, copy(&self.live.file)?])
    }

    /// Reads what has been written so far.
    pub fn read_back(&self) -> io::Result<RankReader> {
        let file = self.file.with(0, |file| file.try_clone())?.into();
        let files = (self.live.file).with(0, |live| {
            v2::RankFiles::new(self.path.clone(), file, Some(live))
        })?;
        Ok(RankReader::new(Files::V2(files)))
    }

    fn remove(&self, extension: &str) -> io::Result<()> {
        match self.is_at(&self.path) {
            true => unless_missing(fs::remove_file(self.path.with_extension(extension))),
            false => Ok(()),
        }
    }
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

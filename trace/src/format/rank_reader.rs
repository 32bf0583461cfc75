//! Reads one rank of a run in any format. Every error names its file.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::{section, v1, v2};
use crate::calls::{CallLog, Decoding};
use crate::rank::RankInfo;
use crate::schedule::{self, Event};
use crate::strands::marker::MAX_STREAMS;
use crate::strands::{self, Stitched};
use crate::stream::{RecordReader, Stream, StreamId};

#[derive(Clone)]
pub struct RankReader {
    files: Arc<Files>,
    /// About how many bytes are read of the calls, and of each block stream.
    limit: u64,
}

pub(super) enum Files {
    V1(v1::RankFiles),
    V2(v2::RankFiles),
}

impl RankReader {
    pub(super) fn new(files: Files) -> Self {
        Self {
            files: files.into(),
            limit: u64::MAX,
        }
    }

    /// A longer stream then reads as if its rest were lost.
    pub fn start_only(self, limit: u64) -> Self {
        Self { limit, ..self }
    }

    /// The rank's file or directory.
    pub fn path(&self) -> &Path {
        match &*self.files {
            Files::V1(files) => &files.path,
            Files::V2(files) => &files.path,
        }
    }

    pub fn info(&self) -> io::Result<RankInfo> {
        match &*self.files {
            Files::V1(files) => files.info(),
            Files::V2(files) => files.info(),
        }
    }

    /// Reports the damage that belongs to no stream in particular.
    pub fn check(&self) -> Result<(), String> {
        match &*self.files {
            Files::V1(_) => Ok(()),
            Files::V2(files) => files.check(),
        }
    }

    /// Damage is no error here: it shows in [`CallLog::ending`], or when that part is read.
    pub fn calls(&self) -> io::Result<CallLog> {
        let decoding = match &*self.files {
            Files::V1(_) => v1::CALLS,
            Files::V2(_) => Decoding::CURRENT,
        };
        let calls = self.stream(section::CALLS)?;
        let definitions = self.stream(section::DEFINITIONS)?;
        Ok(CallLog::new(calls, &definitions, decoding))
    }

    /// The threads that have a block stream, in order.
    pub fn threads(&self) -> io::Result<Vec<u32>> {
        let mut threads = self.numbers(section::BLOCKS)?;
        threads.retain(|&thread| thread < MAX_STREAMS);
        Ok(threads)
    }

    pub fn blocks(&self, thread: u32) -> io::Result<Stream> {
        self.stream(section::blocks(thread))
    }

    /// Joins the block streams of all threads. `None` if the rank never started a region or a
    /// thread, so that thread 0's stream can be walked as it is.
    pub fn stitched_blocks(&self) -> io::Result<Option<Stitched>> {
        let mut others = self.threads()?;
        others.retain(|&thread| thread != 0);
        if others.is_empty() && self.numbers(section::SCHEDULE)?.is_empty() {
            return Ok(None);
        }
        let (name, rank) = (self.path().display().to_string(), self.clone());
        strands::stitch(name, &others, move |thread| rank.blocks(thread)).map(Some)
    }

    /// Visits the events of each schedule log, log by log. `info` says how many there must be.
    pub fn schedule(&self, info: &RankInfo, mut visit: impl FnMut(Event)) -> io::Result<()> {
        let decode = match &*self.files {
            Files::V1(_) => v1::decode_event,
            Files::V2(_) => schedule::decode_event,
        };
        // A killed process may have begun a log that it had not yet counted.
        let mut uncounted = self.numbers(section::SCHEDULE)?;
        uncounted.retain(|&number| number >= info.schedules);
        for number in (0..info.schedules).chain(uncounted) {
            let mut log = RecordReader::new(self.stream(section::schedule(number))?);
            while let Some(event) = log.next_with(decode).map_err(io::Error::other)? {
                visit(event);
            }
        }
        Ok(())
    }

    /// Reads the notes, values or samples. `None` if the rank has no such stream.
    pub fn records(&self, id: StreamId) -> Option<RecordReader> {
        let has_it = matches!(&*self.files, Files::V2(files) if files.has(id));
        Some(RecordReader::new(has_it.then(|| self.stream(id))?.ok()?))
    }

    /// Reads all of the rank, and gives its summary unless something is damaged. A killed rank is
    /// sound as far as it went.
    pub fn verify(&self) -> io::Result<RankInfo> {
        let info = self.info()?;
        let whole = self.check().and(self.calls()?.ending().check());
        whole.map_err(io::Error::other)?;
        self.schedule(&info, |_| {})?;
        let blocks = self.threads()?.into_iter().map(section::blocks);
        let others = section::RECORDS.into_iter();
        let others = others.filter(|id| self.records(*id).is_some());
        for id in blocks.chain([section::CALLS]).chain(others) {
            self.stream(id)?.verify().map_err(io::Error::other)?;
        }
        Ok(info)
    }

    fn stream(&self, id: StreamId) -> io::Result<Stream> {
        let mut stream = match &*self.files {
            Files::V1(files) => files.stream(id)?,
            Files::V2(files) => files.stream(id),
        };
        if id.section == section::BLOCKS || id == section::CALLS {
            stream.keep_start(self.limit);
        }
        Ok(stream)
    }

    /// Of the streams in one section, in order.
    fn numbers(&self, section: u32) -> io::Result<Vec<u32>> {
        let ids = match &*self.files {
            Files::V1(files) => files.thread_ids()?,
            Files::V2(files) => files.ids(),
        };
        let ids = ids.into_iter().filter(|id| id.section == section);
        Ok(ids.map(|id| id.number).collect())
    }
}

//! Writes a call log so that it is whole at every instruction: a record's header is stored last.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{Ordering, compiler_fence};

use serde::Serialize;

use super::folding::RecentPolls;
use super::record::{self, BEGIN, BUFFER_LEN, END, HEADER_LEN, REPEAT};
use super::{Call, CallLog, DEFINITIONS, Definition, Span};
use crate::layout;
use crate::stream::{ChunkWriter, Ending, MAX_CHUNK_LEN, Stream, Tail};

/// Enough for every page size in use.
const PAGE: usize = 64 << 10;

pub struct CallWriter<W> {
    chunks: ChunkWriter<W>,
    definitions: ChunkWriter<W>,
    buffer: Buffer,
    /// The bytes of finished calls in the buffer.
    used: usize,
    /// The thread whose `BEGIN` follows them, and where it ends.
    open: Option<(u32, usize)>,
    /// The index of the buffer's first call.
    first: u64,
    len: u64,
    previous_start: u64,
    polls: RecentPolls,
    /// The last record, if it is a repeat.
    repeat: Option<OpenRepeat>,
    threads: Vec<u32>,
}

struct OpenRepeat {
    period: usize,
    count: u64,
    time: Option<Span>,
}

enum Buffer {
    Memory(Vec<u8>),
    Mapped(Tail),
}

impl Buffer {
    #[inline]
    fn bytes(&mut self) -> &mut [u8] {
        match self {
            Self::Memory(bytes) => bytes,
            // SAFETY: the tail was mapped with this capacity, and is borrowed with `self`.
            Self::Mapped(tail) => unsafe {
                std::slice::from_raw_parts_mut(tail.buffer(), BUFFER_LEN)
            },
        }
    }

    /// Writes a record at `at` and gives its end, or `None` if it does not fit.
    #[inline]
    fn put(&mut self, at: usize, kind: u8, body: &impl Serialize) -> Option<usize> {
        let (header, rest) = self.bytes()[at..].split_first_chunk_mut()?;
        let len = postcard::to_slice(body, rest).ok()?.len();
        *rest.get_mut(len)? = 0;
        compiler_fence(Ordering::SeqCst);
        *header = record::header(kind, len);
        Some(at + HEADER_LEN + len)
    }
}

impl CallWriter<File> {
    /// Starts the log in a rank's directory.
    pub fn create(rank: &Path) -> io::Result<Self> {
        let path = rank.join(layout::CALLS);
        let definitions = File::create_new(rank.join(DEFINITIONS))?;
        let calls = File::create_new(&path)?;
        let tail = Tail::map(&File::create_new(layout::tail(&path))?, BUFFER_LEN, PAGE)?;
        Ok(Self::new(calls, definitions, Buffer::Mapped(tail)))
    }

    /// Marks the log in `rank` as whole.
    pub fn close(self, rank: &Path) -> io::Result<()> {
        self.finish()?;
        Self::disown(rank)
    }

    /// After an error: makes the log in `rank` read as cut short, not as that of a killed process.
    pub fn disown(rank: &Path) -> io::Result<()> {
        fs::remove_file(layout::tail(&rank.join(layout::CALLS)))
    }
}

impl CallWriter<Vec<u8>> {
    pub fn in_memory() -> Self {
        Self::new(Vec::new(), Vec::new(), Buffer::Memory(vec![0; BUFFER_LEN]))
    }

    /// `name` is what messages call the log.
    pub fn into_log(self, name: String, ending: Ending) -> io::Result<CallLog> {
        let (calls, definitions) = self.finish()?;
        let definitions = Stream::from_memory(name.clone(), definitions, Ending::Closed);
        let calls = Stream::from_memory(name, calls, ending);
        Ok(CallLog::new(calls, &definitions))
    }
}

impl<W: Write> CallWriter<W> {
    fn new(calls: W, definitions: W, buffer: Buffer) -> Self {
        Self {
            chunks: ChunkWriter::new(calls),
            definitions: ChunkWriter::new(definitions),
            buffer,
            used: 0,
            open: None,
            first: 0,
            len: 0,
            previous_start: 0,
            polls: RecentPolls::default(),
            repeat: None,
            threads: Vec::new(),
        }
    }

    /// The index that the next pushed call gets.
    pub fn next_index(&self) -> u64 {
        self.len
    }

    pub fn define(&mut self, definition: &Definition) -> io::Result<()> {
        let bytes = postcard::to_stdvec(definition).map_err(io::Error::other)?;
        self.definitions.append(within_limit(&bytes)?, 0)
    }

    /// Notes a call that may never return, until another is announced or pushed. What is known of
    /// it so far must be the same when it is pushed.
    #[inline]
    pub fn announce(&mut self, call: &Call) -> io::Result<()> {
        self.note_thread(call.thread)?;
        let mut end = self.put_begin(call);
        if end.is_none() {
            self.flush()?;
            end = self.put_begin(call);
        }
        self.open = end.map(|end| (call.thread, end));
        Ok(())
    }

    /// Appends a call, and says whether its times and counters were kept: a repeat has none.
    #[inline]
    pub fn push(&mut self, call: &Call) -> io::Result<bool> {
        let vain = call.is_vain();
        if vain && self.fold(call) {
            self.len += 1;
            return Ok(false);
        }
        self.repeat = None;
        let announced = self.open.filter(|(thread, _)| *thread == call.thread);
        let end = match announced.and_then(|(_, at)| self.put_end(at, call)) {
            Some(end) => Some(end),
            None => self.put_whole(call)?,
        };
        self.open = None;
        self.len += 1;
        if let Some(end) = end {
            self.used = end;
            self.previous_start = call.time.map_or(self.previous_start, |time| time.start);
        } else {
            self.append_alone(call)?;
        }
        if !vain {
            self.polls.clear();
        }
        Ok(true)
    }

    #[inline]
    fn note_thread(&mut self, thread: u32) -> io::Result<()> {
        if let Err(at) = self.threads.binary_search(&thread) {
            self.threads.insert(at, thread);
            self.define(&Definition::Thread(thread))?;
        }
        Ok(())
    }

    #[inline]
    fn retract(&mut self) {
        self.open = None;
        self.buffer.bytes()[self.used] = 0;
        compiler_fence(Ordering::SeqCst);
    }

    #[inline]
    fn put_begin(&mut self, call: &Call) -> Option<usize> {
        self.retract();
        let body = record::begin(call, self.len, self.previous_start);
        self.buffer.put(self.used, BEGIN, &body)
    }

    #[inline]
    fn put_end(&mut self, at: usize, call: &Call) -> Option<usize> {
        match call.finished {
            true => self.buffer.put(at, END, &record::end(call, self.len)),
            false => Some(at),
        }
    }

    fn put_whole(&mut self, call: &Call) -> io::Result<Option<usize>> {
        self.note_thread(call.thread)?;
        let put = |this: &mut Self| this.put_begin(call).and_then(|at| this.put_end(at, call));
        if let Some(end) = put(self) {
            return Ok(Some(end));
        }
        self.flush()?;
        Ok(put(self))
    }

    /// For the call just counted, which is larger than the empty buffer.
    #[cold]
    fn append_alone(&mut self, call: &Call) -> io::Result<()> {
        let mut bytes = Vec::new();
        let mut add = |kind, body: postcard::Result<Vec<u8>>| {
            let body = body.map_err(io::Error::other)?;
            bytes.extend(record::header(kind, body.len()));
            bytes.write_all(&body)
        };
        let index = self.first;
        add(BEGIN, postcard::to_stdvec(&record::begin(call, index, 0)))?;
        if call.finished {
            add(END, postcard::to_stdvec(&record::end(call, index)))?;
        }
        self.chunks.append(within_limit(&bytes)?, index)?;
        self.restart();
        Ok(())
    }

    /// Counts a vain poll into a repeat, if it is part of one.
    fn fold(&mut self, poll: &Call) -> bool {
        if let Some(repeat) = &mut self.repeat
            && self.polls.continues(poll, repeat.period)
        {
            repeat.count += 1;
            if let (Some(span), Some(time)) = (&mut repeat.time, poll.time) {
                span.end = span.end.max(time.end);
            }
            let words = record::repeat(repeat.period, repeat.count, repeat.time);
            let body = words.as_flattened();
            self.buffer.bytes()[self.used - body.len()..self.used].copy_from_slice(body);
            self.retract();
            return true;
        }
        let Some(period) = self.polls.add(poll) else {
            return false;
        };
        self.retract();
        let (count, time) = (1, poll.time);
        let body = record::repeat(period, count, time);
        let Some(end) = self.buffer.put(self.used, REPEAT, &body) else {
            return false;
        };
        self.used = end;
        self.repeat = Some(OpenRepeat {
            period,
            count,
            time,
        });
        true
    }

    #[cold]
    fn flush(&mut self) -> io::Result<()> {
        (self.chunks).append(&self.buffer.bytes()[..self.used], self.first)?;
        self.restart();
        Ok(())
    }

    fn restart(&mut self) {
        (self.used, self.first, self.previous_start) = (0, self.len, 0);
        self.repeat = None;
        self.polls.clear();
        self.retract();
        if let Buffer::Mapped(tail) = &self.buffer {
            // SAFETY: no bytes are cleared, and the buffer is borrowed with `self`.
            unsafe { tail.restart(0, self.chunks.offset(), self.first) };
        }
    }

    fn finish(mut self) -> io::Result<(W, W)> {
        self.used = self.open.map_or(self.used, |(_, end)| end);
        self.flush()?;
        let definitions = self.definitions.close()?;
        Ok((self.chunks.close()?, definitions))
    }
}

fn within_limit(bytes: &[u8]) -> io::Result<&[u8]> {
    if bytes.len() > MAX_CHUNK_LEN {
        let limit = MAX_CHUNK_LEN >> 20;
        let problem = format!("the record of one MPI call is over the limit of {limit} MiB");
        return Err(io::Error::other(problem));
    }
    Ok(bytes)
}

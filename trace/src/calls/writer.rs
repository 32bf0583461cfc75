//! Writes a call log so that it is whole at every instruction.

use std::io::{self, Write};

use super::brief::{self, Model, Models};
use super::buffer::Buffer;
use super::folding::RecentPolls;
use super::record::{self, BEGIN, BRIEF_BEGIN, BRIEF_END, END, REPEAT};
use super::{Call, CallLog, Definition, Span, require};
use crate::stream::{ChunkWriter, Ending, MAX_CHUNK_LEN, Stream};

pub struct CallWriter<W> {
    chunks: ChunkWriter<W>,
    definitions: ChunkWriter<W>,
    buffer: Buffer,
    /// The bytes of finished calls in the buffer.
    used: usize,
    /// What follows them.
    open: Option<Begun>,
    models: Box<Models>,
    /// The index of the buffer's first call.
    first: u64,
    len: u64,
    previous_start: u64,
    polls: RecentPolls,
    /// The last record, if it is a repeat.
    repeat: Option<record::OpenRepeat>,
    threads: Vec<u32>,
}

/// A begin that is in the buffer, with no end after it.
#[derive(Clone, Copy)]
struct Begun {
    thread: u32,
    end: usize,
    slot: u8,
    brief: bool,
}

impl CallWriter<Vec<u8>> {
    pub fn in_memory() -> Self {
        let [calls, definitions] = [(); 2].map(|()| ChunkWriter::new(Vec::new()));
        Self::new(calls, definitions, Buffer::Memory(Box::new([0; _])))
    }

    /// `name` is what messages call the log.
    pub fn into_log(self, name: String, ending: Ending) -> io::Result<CallLog> {
        let (calls, definitions) = self.close()?;
        let definitions = Stream::from_memory(name.clone(), definitions, Ending::Closed);
        let calls = Stream::from_memory(name, calls, ending);
        Ok(CallLog::in_memory(calls, definitions))
    }
}

impl<W: Write> CallWriter<W> {
    pub(crate) fn new(chunks: ChunkWriter<W>, definitions: ChunkWriter<W>, buffer: Buffer) -> Self {
        Self {
            chunks,
            definitions,
            buffer,
            used: 0,
            open: None,
            models: Box::default(),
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
        self.open = self.put_brief_begin(call);
        match self.open {
            Some(_) => Ok(()),
            None => self.announce_in_full(call),
        }
    }

    fn announce_in_full(&mut self, call: &Call) -> io::Result<()> {
        self.note_thread(call.thread)?;
        self.open = self.put_full_begin(call);
        if self.open.is_none() {
            self.flush()?;
            self.open = self.put_full_begin(call);
        }
        Ok(())
    }

    /// Appends a call, and says whether its times and counters were kept: a repeat has none.
    #[inline]
    pub fn push(&mut self, call: &Call) -> io::Result<bool> {
        let empty = call.is_empty_poll();
        if empty && self.fold(call) {
            self.len += 1;
            return Ok(false);
        }
        self.repeat = None;
        let announced = self.open.filter(|begun| begun.thread == call.thread);
        let begun = announced.or_else(|| self.put_brief_begin(call));
        let end = match begun.and_then(|begun| self.put_end(begun, call)) {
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
        if !empty {
            self.polls.clear();
        }
        Ok(true)
    }

    /// The model of the call that was just pushed, if that was an earlier call.
    pub fn model_of(&self, call: &Call) -> Option<Model> {
        let own = self.len.checked_sub(1)?;
        let slot = brief::slot(call, own);
        let (_, index) = self.models.get(slot)?;
        (index != own).then_some(Model { slot, index })
    }

    /// Announces a lone send, with its hash, or receive that the caller knows to be like `model`.
    /// `None` if it takes [`Self::announce`] after all.
    #[inline(always)]
    pub fn announce_transfer(&mut self, model: Model, start: u64, hash: Option<u64>) -> Option<()> {
        self.retract();
        let (like, index) = self.models.get(model.slot)?;
        require(index == model.index)?;
        let delay = brief::short_time(start.wrapping_sub(self.previous_start))?;
        let begin = (BRIEF_BEGIN, delay, [model.slot]);
        self.open = Some(Begun {
            thread: like.thread,
            end: self.buffer.put_transfer(self.used, begin, hash)?,
            slot: model.slot,
            brief: true,
        });
        Some(())
    }

    /// Pushes that call, which also ended like its model. `None` if it takes [`Self::push`].
    #[inline(always)]
    pub fn push_transfer(&mut self, thread: u32, time: Span, hash: Option<u64>) -> Option<()> {
        let begun = self.open?;
        require(begun.thread == thread)?;
        let end = (BRIEF_END, brief::short_time(time.end - time.start)?, []);
        self.used = self.buffer.put_transfer(begun.end, end, hash)?;
        self.previous_start = time.start;
        (self.open, self.repeat) = (None, None);
        self.len += 1;
        self.polls.clear();
        Some(())
    }

    fn note_thread(&mut self, thread: u32) -> io::Result<()> {
        if let Err(at) = self.threads.binary_search(&thread) {
            self.threads.insert(at, thread);
            self.define(&Definition::Thread(thread))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn retract(&mut self) {
        self.open = None;
        self.buffer.truncate(self.used);
    }

    #[inline]
    fn put_brief_begin(&mut self, call: &Call) -> Option<Begun> {
        self.retract();
        let slot = brief::slot(call, self.len);
        let model = self.models.get(slot)?;
        let end = (self.buffer).put_brief(self.used, (BRIEF_BEGIN, &[slot]), |words| {
            words.begin((call, self.len), model, self.previous_start)
        })?;
        Some(Begun {
            thread: call.thread,
            end,
            slot,
            brief: true,
        })
    }

    fn put_full_begin(&mut self, call: &Call) -> Option<Begun> {
        self.retract();
        let slot = brief::slot(call, self.len);
        let body = record::begin(call, self.len, slot, self.previous_start);
        Some(Begun {
            thread: call.thread,
            end: self.buffer.put(self.used, BEGIN, &body)?,
            slot,
            brief: false,
        })
    }

    #[inline]
    fn put_end(&mut self, begun: Begun, call: &Call) -> Option<usize> {
        let model = (self.models.get(begun.slot)).filter(|_| begun.brief && call.finished);
        let brief = model.and_then(|model| {
            (self.buffer).put_brief(begun.end, (BRIEF_END, &[]), |words| {
                words.end((call, self.len), model)
            })
        });
        brief.or_else(|| self.put_full_end(begun, call))
    }

    fn put_full_end(&mut self, begun: Begun, call: &Call) -> Option<usize> {
        let end = match call.finished {
            true => (self.buffer).put(begun.end, END, &record::end(call, self.len))?,
            false => begun.end,
        };
        self.models.replace(begun.slot, (call, self.len));
        Some(end)
    }

    fn put_whole(&mut self, call: &Call) -> io::Result<Option<usize>> {
        self.note_thread(call.thread)?;
        let put = |this: &mut Self| {
            let begun = this.put_full_begin(call)?;
            this.put_full_end(begun, call)
        };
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
            bytes.extend(record::header(kind, body.len() as u32));
            bytes.write_all(&body)
        };
        let index = self.first;
        let begin = record::begin(call, index, 0, 0);
        add(BEGIN, postcard::to_stdvec(&begin))?;
        if call.finished {
            add(END, postcard::to_stdvec(&record::end(call, index)))?;
        }
        self.chunks.append(within_limit(&bytes)?, index)?;
        self.restart();
        Ok(())
    }

    /// Counts an empty poll into a repeat, if it is part of one.
    fn fold(&mut self, poll: &Call) -> bool {
        if let Some(repeat) = &mut self.repeat
            && self.polls.continues(poll, repeat.period)
        {
            repeat.count += 1;
            if let (Some(span), Some(time)) = (&mut repeat.time, poll.time) {
                span.end = span.end.max(time.end);
            }
            let words = repeat.body();
            let body = words.as_flattened();
            self.buffer.bytes()[self.used - body.len()..self.used].copy_from_slice(body);
            self.retract();
            return true;
        }
        let Some(period) = self.polls.add(poll) else {
            return false;
        };
        self.retract();
        let repeat = record::OpenRepeat {
            period,
            count: 1,
            time: poll.time,
        };
        let Some(end) = self.buffer.put(self.used, REPEAT, &repeat.body()) else {
            return false;
        };
        (self.used, self.repeat) = (end, Some(repeat));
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
        *self.models = Models::default();
        self.retract();
        if let Buffer::Mapped(live) = &self.buffer {
            // SAFETY: no bytes are cleared, and the buffer is borrowed with `self`.
            unsafe { live.restart(0, self.chunks.offset(), self.first) };
        }
    }

    /// Marks the log as whole.
    pub fn close(mut self) -> io::Result<(W, W)> {
        self.used = self.open.map_or(self.used, |begun| begun.end);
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

//! Reads a call log, in order or by index.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::decoder::{Decoder, MAX_CALLS};
use super::definitions::Definitions;
use super::{Call, CommId, Communicator, Decoding, Entry, Frame, FrameId, Module, Site, SiteId};
use crate::stream::{Ending, Pieces, Stream};

/// A call log opened for reading. Clones share it, and its one open file.
#[derive(Clone)]
pub struct CallLog(Arc<Shared>);

struct Shared {
    stream: Stream,
    decoding: Decoding,
    definitions: Definitions,
    /// The stream of the definitions, which only a log in memory holds on to.
    defining: Option<Stream>,
    len: u64,
    ending: Ending,
}

impl Shared {
    fn new(stream: Stream, defining: &Stream, decoding: Decoding) -> Self {
        let mut log = Self {
            ending: stream.ending.clone().or_worse(defining.ending.clone()),
            stream,
            decoding,
            definitions: Definitions::default(),
            defining: None,
            len: 0,
        };
        if let Err(problem) = log.definitions.load(defining, decoding.definition) {
            log.ending = Ending::Broken(problem);
        }
        log.len = count_calls(&log).unwrap_or_else(|(whole, problem)| {
            log.ending = Ending::Broken(problem);
            whole
        });
        log
    }
}

/// For a cache. Only a log in memory can be written.
impl Serialize for CallLog {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.0.stream, &self.0.defining).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for CallLog {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (calls, defining): (_, Option<_>) = Deserialize::deserialize(deserializer)?;
        let defining = defining.ok_or_else(|| serde::de::Error::missing_field("defining"))?;
        Ok(Self::in_memory(calls, defining))
    }
}

impl CallLog {
    /// A stack has only so many of its innermost frames.
    pub const MAX_FRAMES: usize = 32;

    pub(crate) fn new(calls: Stream, defining: &Stream, decoding: Decoding) -> Self {
        Self(Arc::new(Shared::new(calls, defining, decoding)))
    }

    pub(super) fn in_memory(calls: Stream, defining: Stream) -> Self {
        let mut shared = Shared::new(calls, &defining, Decoding::CURRENT);
        shared.defining = Some(defining);
        Self(Arc::new(shared))
    }

    /// The number of calls, an unfinished last one included.
    pub fn len(&self) -> u64 {
        self.0.len
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn ending(&self) -> &Ending {
        &self.0.ending
    }

    pub fn modules(&self) -> &[Module] {
        &self.0.definitions.modules
    }

    pub fn sites(&self) -> &[Site] {
        &self.0.definitions.sites
    }

    /// A site's module and offset.
    pub fn site(&self, id: SiteId) -> Option<(&Module, u64)> {
        let site = self.sites().get(id.0 as usize)?;
        Some((&self.modules()[site.module as usize], site.offset))
    }

    pub fn frames(&self) -> &[Frame] {
        &self.0.definitions.frames
    }

    /// A frame and its callers.
    pub fn stack(&self, innermost: Option<FrameId>) -> impl Iterator<Item = &Frame> {
        let frame = |id: Option<FrameId>| self.frames().get(id?.0 as usize);
        std::iter::successors(frame(innermost), move |inner| frame(inner.caller))
            .take(Self::MAX_FRAMES)
    }

    /// The modules that hold its sites.
    pub fn calling_modules(&self) -> impl Iterator<Item = &Module> {
        let has_site = |number: &u32| self.sites().iter().any(|site| site.module == *number);
        (0..)
            .zip(self.modules())
            .filter(move |(number, _)| has_site(number))
            .map(|it| it.1)
    }

    pub fn communicator(&self, id: CommId) -> Option<&Communicator> {
        self.0.definitions.communicators.get(&id)
    }

    pub fn communicators(&self) -> impl Iterator<Item = &Communicator> {
        self.0.definitions.communicators.values()
    }

    /// The threads that made calls, in the order of their first.
    pub fn threads(&self) -> &[u32] {
        &self.0.definitions.threads
    }

    /// All calls in order, with repeats folded. It stops after yielding what is damaged.
    pub fn entries(&self) -> impl Iterator<Item = Result<Entry, String>> + use<> {
        self.entries_from(0)
    }

    /// The same, from the entry that holds `index`.
    pub fn entries_from(&self, index: u64) -> impl Iterator<Item = Result<Entry, String>> + use<> {
        let (mut cursor, mut next) = (self.cursor(), index);
        std::iter::from_fn(move || {
            let entry = cursor.entry(next).transpose()?;
            next = entry.as_ref().map_or(u64::MAX, |entry| entry.indices().end);
            Some(entry.cloned())
        })
    }

    /// Visits all entries up to any damage. It is several times as fast as [`Self::entries`].
    #[inline]
    pub fn scan(&self, mut visit: impl FnMut(&Entry)) -> Result<(), String> {
        let (mut cursor, mut next) = (self.cursor(), 0);
        while let Some(entry) = cursor.entry(next)? {
            next = entry.indices().end;
            visit(entry);
        }
        Ok(())
    }

    pub fn cursor(&self) -> Cursor {
        Cursor {
            log: self.clone(),
            ahead: Decoder::default(),
            behind: Vec::new(),
        }
    }

    fn missing(&self, index: u64) -> String {
        format!("{}: call {index} is missing", self.0.stream.name())
    }
}

/// The error also says how many calls come before the damaged end.
fn count_calls(log: &Shared) -> Result<u64, (u64, String)> {
    let stream = &log.stream;
    let (offset, mark) = stream.find_mark(u64::MAX).unwrap_or_default();
    // A live buffer's mark has no checksum, so it is held against the chunk before it.
    if stream.ending == Ending::Killed {
        let counted = match mark {
            0 => 0,
            _ => read_chunk(log, mark - 1, |_| {}).unwrap_or(mark),
        };
        if counted != mark || (mark == 0) != (offset == 0) {
            return Err((counted.min(mark), damaged(stream, counted)));
        }
    }
    read_chunk(log, u64::MAX, |_| {}).map_err(|problem| (mark.min(MAX_CALLS), problem))
}

fn damaged(stream: &Stream, from: u64) -> String {
    format!("{}: the calls from {from} on are damaged", stream.name())
}

/// At the start of the chunk that should hold `index`.
fn open_chunk(log: &Shared, index: u64) -> Result<Decoder, String> {
    let Some((offset, first)) = log.stream.find_mark(index) else {
        return Ok(Decoder::default());
    };
    let piece = log.stream.piece(offset)?.unwrap_or_default();
    Ok(Decoder::new(piece.bytes, first, log.decoding))
}

/// Visits the entries of that chunk, and gives the index after them.
fn read_chunk(log: &Shared, index: u64, mut visit: impl FnMut(&Entry)) -> Result<u64, String> {
    let mut decoder = open_chunk(log, index)?;
    while !decoder.is_done() {
        advance(&mut decoder, &log.stream)?;
        decoder.latest().map(&mut visit);
    }
    Ok(decoder.indices.end)
}

#[inline(always)]
fn advance(decoder: &mut Decoder, stream: &Stream) -> Result<(), String> {
    let next = decoder.indices.end;
    decoder.advance().ok_or_else(|| {
        *decoder = Decoder::default();
        damaged(stream, next)
    })
}

/// Random access. Going forwards copies nothing; going back keeps a whole chunk decoded, which is
/// a few thousand calls.
#[derive(Clone)]
pub struct Cursor {
    log: CallLog,
    /// At the furthest entry so far.
    ahead: Decoder,
    behind: Vec<Entry>,
}

impl Cursor {
    pub fn log(&self) -> &CallLog {
        &self.log
    }

    /// The call with this index, `None` past the end, or what is damaged there.
    #[inline]
    pub fn get(&mut self, index: u64) -> Result<Option<&Call>, String> {
        Ok(self.entry(index)?.map(|entry| entry.call(index)))
    }

    /// The entry that holds the call with this index.
    #[inline(always)]
    pub fn entry(&mut self, index: u64) -> Result<Option<&Entry>, String> {
        if index >= self.log.len() {
            return Ok(None);
        }
        if index < self.ahead.indices.start {
            return self.look_back(index).map(Some);
        }
        let is_next = index == self.ahead.indices.end;
        if index >= self.ahead.indices.end
            && !(is_next && self.ahead.advance_by_transfer().is_some())
        {
            self.go_on(index)?;
        }
        Ok(self.ahead.latest())
    }

    fn go_on(&mut self, index: u64) -> Result<(), String> {
        let (stream, next) = (&self.log.0.stream, self.ahead.indices.end);
        let in_later_chunk = || stream.find_mark(index).is_some_and(|(_, at)| at >= next);
        if self.ahead.is_done() || index > next && in_later_chunk() {
            let chunk = open_chunk(&self.log.0, index)?;
            if chunk.indices.start < next {
                return Err(damaged(stream, chunk.indices.start));
            }
            self.ahead = chunk;
        }
        while index >= self.ahead.indices.end {
            if self.ahead.is_done() {
                return Err(self.log.missing(index));
            }
            advance(&mut self.ahead, stream)?;
        }
        Ok(())
    }

    fn look_back(&mut self, index: u64) -> Result<&Entry, String> {
        let find = |entries: &[Entry]| {
            let at = entries.partition_point(|entry| entry.indices().end <= index);
            entries.get(at)?.indices().contains(&index).then_some(at)
        };
        if let Some(at) = find(&self.behind) {
            return Ok(&self.behind[at]);
        }
        self.behind.clear();
        let keep = |entry: &Entry| self.behind.push(entry.clone());
        let read = read_chunk(&self.log.0, index, keep);
        match find(&self.behind) {
            Some(at) => Ok(&self.behind[at]),
            None => Err(read.err().unwrap_or_else(|| self.log.missing(index))),
        }
    }
}

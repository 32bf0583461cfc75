//! The records of a chunk. A call is a begin, written before it can block, and an end. Each is in
//! full, or [`super::brief`].
//!
//! Times and operation ids are stored as distances, so that a loop's records are alike. No record
//! depends on another chunk.

use serde::{Deserialize, Serialize, Serializer};
use smallvec::SmallVec;

use super::{Call, Completion, Definition, FrameId, Function, OpId, Operation, SiteId, Span};

/// A word with the kind in its low byte, and a number above it.
pub(super) const HEADER_LEN: usize = 4;
pub(super) const MAX_NUMBER: u64 = (1 << 24) - 1;

// With these kinds, the number is the length of the body.
pub(super) const BEGIN: u8 = 1;
pub(super) const END: u8 = 2;
pub(super) const REPEAT: u8 = 3;
// To these the count of the body's words is added, and the number is a time.
pub(super) const BRIEF_BEGIN: u8 = 0x80;
pub(super) const BRIEF_END: u8 = 0xC0;

/// A chunk is no larger than this, unless it holds a single call.
pub(crate) const BUFFER_LEN: usize = 64 << 10;

pub(super) struct Record<'a> {
    pub kind: u8,
    pub number: u32,
    pub body: &'a [u8],
}

#[inline]
pub(super) fn header(kind: u8, number: u32) -> [u8; HEADER_LEN] {
    (number << 8 | u32::from(kind)).to_le_bytes()
}

/// The first record, and what follows it.
#[inline]
pub(super) fn split(bytes: &[u8]) -> Option<(Record<'_>, &[u8])> {
    let (header, rest) = bytes.split_first_chunk()?;
    let number = u32::from_le_bytes(*header) >> 8;
    let (kind, len) = match header[0] {
        0 => return None,
        kind @ BRIEF_END.. => (BRIEF_END, 8 * usize::from(kind - BRIEF_END)),
        kind @ BRIEF_BEGIN.. => (BRIEF_BEGIN, 1 + 8 * usize::from(kind - BRIEF_BEGIN)),
        kind => (kind, number as usize),
    };
    let (body, rest) = rest.split_at_checked(len)?;
    Some((Record { kind, number, body }, rest))
}

/// How many bytes at the start of a killed process's buffer are whole records.
pub(crate) fn whole_prefix(buffer: &[u8]) -> usize {
    let mut rest = buffer;
    while let Some((_, after)) = split(rest) {
        rest = after;
    }
    buffer.len() - rest.len()
}

/// `previous` is the start of the last call in the chunk that has one, or 0.
#[inline]
pub(super) fn begin(call: &Call, index: u64, slot: u8, previous: u64) -> impl Serialize {
    let start = (call.time).map(|time| time.start.wrapping_sub(previous) as i64);
    let given = Sequence(call.given.iter().map(move |op| distance(*op, index)));
    let who = (call.function.code(), call.thread, call.site);
    (
        slot,
        who,
        start,
        &call.started[..],
        given,
        &call.counters,
        call.arguments,
        call.stack,
    )
}

#[inline]
pub(super) fn end(call: &Call, index: u64) -> impl Serialize {
    let duration = (call.time).map_or(0, |time| time.end.saturating_sub(time.start));
    let completed = call.completed.iter();
    let completed = Sequence(completed.map(move |done| (distance(done.op, index), &done.outcome)));
    (
        duration,
        completed,
        call.clock,
        call.error,
        call.released,
        call.result,
    )
}

/// A repeat that may still grow.
pub(super) struct OpenRepeat {
    pub period: usize,
    pub count: u64,
    pub time: Option<Span>,
}

impl OpenRepeat {
    /// Fixed in width, so that it can be rewritten in place.
    pub fn body(&self) -> [[u8; 8]; 4] {
        let time = self.time.unwrap_or_default();
        [self.period as u64, time.start, time.end, self.count].map(u64::to_le_bytes)
    }
}

#[inline]
pub(super) fn distance(op: OpId, index: u64) -> OpId {
    let call = index.saturating_sub(op.call);
    OpId { call, ..op }
}

struct Sequence<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Sequence<I> {
    #[inline]
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.0.clone())
    }
}

/// What follows the slot in the body that [`begin`] writes.
#[derive(Deserialize)]
pub struct Begin {
    pub function: u16,
    pub thread: u32,
    pub site: Option<SiteId>,
    pub start: Option<i64>,
    pub started: SmallVec<[Operation; 1]>,
    pub given: SmallVec<[OpId; 2]>,
    pub counters: Vec<u64>,
    pub arguments: Option<u64>,
    pub stack: Option<FrameId>,
}

/// The body that [`end`] writes.
#[derive(Deserialize)]
pub struct End {
    pub duration: u64,
    pub completed: SmallVec<[Completion; 2]>,
    pub clock: Option<f64>,
    pub error: i32,
    pub released: bool,
    pub result: Option<u64>,
}

/// How the bodies of one version of the format are read. `None` means damage.
#[derive(Clone, Copy)]
pub(crate) struct Decoding {
    pub begin: fn(&[u8]) -> Option<Begin>,
    pub end: fn(&[u8]) -> Option<End>,
    pub definition: fn(&[u8]) -> Option<Definition>,
}

impl Decoding {
    pub const CURRENT: Self = Self {
        begin: |body| postcard::from_bytes(body).ok(),
        end: |body| postcard::from_bytes(body).ok(),
        definition: |body| postcard::from_bytes(body).ok(),
    };
}

impl Default for Decoding {
    fn default() -> Self {
        Self::CURRENT
    }
}

impl Begin {
    pub(super) fn into_call(mut self, index: u64, previous: &mut u64) -> Option<Call> {
        let time = self.start.map(|distance| {
            let start = previous.wrapping_add_signed(distance);
            *previous = start;
            Span { start, end: start }
        });
        for op in &mut self.given {
            op.call = index.checked_sub(op.call)?;
        }
        Some(Call {
            thread: self.thread,
            site: self.site,
            stack: self.stack,
            time,
            started: self.started,
            given: self.given,
            counters: self.counters,
            arguments: self.arguments,
            finished: false,
            ..Call::new(Function::from_code(self.function)?)
        })
    }
}

impl End {
    pub(super) fn finish(self, index: u64, call: &mut Call) -> Option<()> {
        (call.completed, call.clock) = (self.completed, self.clock);
        (call.error, call.released, call.result) = (self.error, self.released, self.result);
        if let Some(time) = &mut call.time {
            time.end = time.start.checked_add(self.duration)?;
        }
        for Completion { op, .. } in &mut call.completed {
            op.call = index.checked_sub(op.call)?;
        }
        call.finished = true;
        Some(())
    }
}

//! The records of a chunk. A call is a `BEGIN`, written before it can block, and an `END`.
//!
//! Times and operation ids are stored as distances, so that a loop's records are nearly equal
//! and compress well. No record depends on another chunk.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::folding::{self, RecentPolls};
use super::{Call, Completion, Function, OpId, Span};

/// A word with the kind in its low byte, and above it the length of the body that follows.
pub(super) const HEADER_LEN: usize = 4;
pub(super) const BEGIN: u8 = 1;
pub(super) const END: u8 = 2;
pub(super) const REPEAT: u8 = 3;

/// A chunk is no larger than this, unless it holds a single call.
pub(super) const BUFFER_LEN: usize = 64 << 10;

/// One call, or a row of vain polls.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub enum Entry {
    /// With its index.
    Call(u64, Call),
    Repeat(Repeat),
}

/// Vain polls that repeat those before them. They have no times or counters of their own.
#[derive(Clone, Debug, PartialEq)]
pub struct Repeat {
    pub first: u64,
    pub count: u64,
    /// Call `first + n` is `cycle[n % cycle.len()]`. Never empty.
    pub cycle: Vec<Arc<Call>>,
    /// From the start of the first to the end of the last.
    pub time: Option<Span>,
}

impl Entry {
    /// The indices of the calls in it.
    #[inline]
    pub fn indices(&self) -> std::ops::Range<u64> {
        match self {
            Self::Call(index, _) => *index..index + 1,
            Self::Repeat(repeat) => repeat.first..repeat.first + repeat.count,
        }
    }

    /// The call with one of [`Self::indices`].
    #[inline]
    pub fn call(&self, index: u64) -> &Call {
        match self {
            Self::Call(_, call) => call,
            Self::Repeat(Repeat { first, cycle, .. }) => {
                &cycle[((index - first) % cycle.len() as u64) as usize]
            }
        }
    }
}

/// `previous` is the start of the last call in the chunk that has one, or 0.
#[inline]
pub(super) fn begin(call: &Call, index: u64, previous: u64) -> impl Serialize {
    let start = (call.time).map(|time| time.start.wrapping_sub(previous) as i64);
    let given = Sequence(call.given.iter().map(move |op| distance(*op, index)));
    let who = (call.function.code(), call.thread, call.site);
    (who, start, &call.started[..], given, &call.counters)
}

#[inline]
pub(super) fn end(call: &Call, index: u64) -> impl Serialize {
    let duration = (call.time).map_or(0, |time| time.end.saturating_sub(time.start));
    let completed = call.completed.iter();
    let completed = Sequence(completed.map(move |done| (distance(done.op, index), &done.outcome)));
    (duration, completed, call.clock, call.error, call.released)
}

/// Fixed in width, so that it can be rewritten in place.
pub(super) fn repeat(period: usize, count: u64, time: Option<Span>) -> [[u8; 8]; 4] {
    let time = time.unwrap_or_default();
    [period as u64, time.start, time.end, count].map(u64::to_le_bytes)
}

#[inline]
pub(super) fn header(kind: u8, len: usize) -> [u8; HEADER_LEN] {
    ((len as u32) << 8 | u32::from(kind)).to_le_bytes()
}

#[inline]
fn distance(op: OpId, index: u64) -> OpId {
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

/// The first record's kind and body, and what follows it.
fn split(bytes: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    let (header, rest) = bytes.split_first_chunk()?;
    let (body, rest) = rest.split_at_checked(u32::from_le_bytes(*header) as usize >> 8)?;
    (header[0] != 0).then_some((header[0], body, rest))
}

/// How many bytes at the start of a killed process's buffer are whole records.
pub(super) fn whole_prefix(buffer: &[u8]) -> usize {
    let mut rest = buffer;
    while let Some((_, _, after)) = split(rest) {
        rest = after;
    }
    buffer.len() - rest.len()
}

/// Appends the entries of a chunk whose first call has the index `next`. `None` if it is damaged.
pub(super) fn decode(mut bytes: &[u8], mut next: u64, entries: &mut Vec<Entry>) -> Option<()> {
    let single = bytes.len() > BUFFER_LEN;
    let mut polls = RecentPolls::default();
    let mut previous = 0;
    while !bytes.is_empty() {
        let (kind, body);
        (kind, body, bytes) = split(bytes)?;
        let first = next;
        if kind == REPEAT {
            let repeat = decode_repeat(body, first, &mut polls)?;
            next = first.checked_add(repeat.count)?;
            entries.push(Entry::Repeat(repeat));
            continue;
        }
        next = first.checked_add(1).filter(|_| kind == BEGIN)?;
        let mut call = decode_begin(body, first, &mut previous)?;
        if let Some((END, body, rest)) = split(bytes) {
            decode_end(body, first, &mut call)?;
            bytes = rest;
        }
        if call.is_vain() {
            polls.push(Arc::new(folding::bare(&call)));
        } else {
            polls.clear();
        }
        entries.push(Entry::Call(first, call));
        if single && !bytes.is_empty() {
            return None;
        }
    }
    Some(())
}

#[inline]
fn decode_begin(body: &[u8], index: u64, previous: &mut u64) -> Option<Call> {
    let ((code, thread, site), start, started, given, counters): (_, Option<i64>, _, _, _) =
        postcard::from_bytes(body).ok()?;
    let time = start.map(|distance| {
        let start = previous.wrapping_add_signed(distance);
        *previous = start;
        Span { start, end: start }
    });
    let mut call = Call {
        thread,
        site,
        time,
        started,
        given,
        counters,
        finished: false,
        ..Call::new(Function::from_code(code)?)
    };
    for op in &mut call.given {
        op.call = index.checked_sub(op.call)?;
    }
    Some(call)
}

#[inline]
fn decode_end(body: &[u8], index: u64, call: &mut Call) -> Option<()> {
    let duration;
    (
        duration,
        call.completed,
        call.clock,
        call.error,
        call.released,
    ) = postcard::from_bytes(body).ok()?;
    if let Some(time) = &mut call.time {
        time.end = time.start.checked_add(duration)?;
    }
    for Completion { op, .. } in &mut call.completed {
        op.call = index.checked_sub(op.call)?;
    }
    call.finished = true;
    Some(())
}

fn decode_repeat(body: &[u8], first: u64, polls: &mut RecentPolls) -> Option<Repeat> {
    let words: [[u8; 8]; 4] = postcard::from_bytes(body).ok()?;
    let [period, start, end, count] = words.map(u64::from_le_bytes);
    let cycle = polls.repeat(period.try_into().ok()?, count)?;
    (count > 0 && start <= end).then(|| Repeat {
        first,
        count,
        cycle,
        time: (end != 0).then_some(Span { start, end }),
    })
}

//! A rank's calls as stretches of time, for the formats that draw them.

use anyhow::Result;
use provscope_trace::calls::{Call, Entry, Repeat, Span};
use provscope_trace::matching::{Matched, Message};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::source::{Source, SourceRank};

/// A longer row of empty polls stays folded in any format. A hang can make billions.
pub const MAX_UNFOLDED: u64 = 1_000_000;

const UNFINISHED: &str = "calls that never returned last until the run ends";
const UNMATCHED: &str = "messages whose other end is not in the run";
const SPREAD: &str = "repeated empty polls, spread evenly since they have no times";
const FOLDED: &str = "repeated empty polls, folded into one call a row";

/// Times are nanoseconds since the run began. The slices of a thread never overlap.
pub struct Slice<'a> {
    pub call: &'a Call,
    pub index: u64,
    /// More than one for a folded row of empty polls.
    pub calls: u64,
    pub start: u64,
    pub end: u64,
    /// The start of the interval that the call's counters cover.
    pub counted_since: u64,
    /// The id and size of each message that has both ends.
    pub sent: SmallVec<[(u64, u64); 1]>,
    pub arrived: SmallVec<[(u64, u64); 1]>,
}

/// A row of at most `max_unfolded` empty polls gets a slice for each call.
pub fn each_slice(
    rank: &SourceRank,
    max_unfolded: u64,
    mut visit: impl FnMut(&Slice) -> Result<()>,
) -> Result<()> {
    let mut timeline = Timeline {
        source: rank.source,
        thread_ends: FxHashMap::default(),
        counted_since: None,
    };
    rank.each_entry(|matched| match matched.entry {
        Entry::Call(index, call) => visit(&timeline.of_call(*index, call, matched)),
        Entry::Repeat(repeat) => timeline.unfold(repeat, max_unfolded, &mut visit),
    })
}

struct Timeline<'a> {
    source: &'a Source<'a>,
    thread_ends: FxHashMap<u32, u64>,
    counted_since: Option<u64>,
}

impl Timeline<'_> {
    fn of_call<'c>(&mut self, index: u64, call: &'c Call, matched: &Matched) -> Slice<'c> {
        let (totals, summary) = (&self.source.totals, self.source.summary);
        let (start, mut end) = self.relative(call.time);
        if !call.finished {
            end = totals.duration();
            summary.count(UNFINISHED, call.function);
        }
        let mut slice = self.slice(call, index, start, end);
        if !call.counters.is_empty() {
            slice.counted_since = self.counted_since.replace(slice.end).unwrap_or(slice.start);
        }
        let whole = |message: &Message| {
            let id = totals.id(message);
            if id.is_none() {
                summary.count(UNMATCHED, call.function);
            }
            id.zip(message.bytes)
        };
        let arrived = matched.arrived.iter().map(|(_, message)| message);
        slice.sent = matched.sent().filter_map(whole).collect();
        slice.arrived = arrived.filter_map(whole).collect();
        slice
    }

    /// Only the row's start and end were recorded, so its calls share the time evenly.
    fn unfold(
        &mut self,
        repeat: &Repeat,
        max_unfolded: u64,
        visit: &mut impl FnMut(&Slice) -> Result<()>,
    ) -> Result<()> {
        let (start, end) = self.relative(repeat.time);
        let (slices, what) = match repeat.count <= max_unfolded {
            true => (repeat.count, SPREAD),
            false => (repeat.count.min(repeat.cycle.len() as u64), FOLDED),
        };
        let length = u128::from(end.saturating_sub(start));
        let at = |nth: u64| start + (length * u128::from(nth) / u128::from(slices)) as u64;
        for (nth, call) in (0..slices).zip(repeat.cycle.iter().cycle()) {
            let mut slice = self.slice(call, repeat.first + nth, at(nth), at(nth + 1));
            slice.calls = (repeat.count - nth).div_ceil(slices);
            (self.source.summary).count_many(what, call.function, slice.calls);
            visit(&slice)?;
        }
        Ok(())
    }

    fn relative(&self, time: Option<Span>) -> (u64, u64) {
        let (totals, time) = (&self.source.totals, time.unwrap_or_default());
        (totals.since_start(time.start), totals.since_start(time.end))
    }

    fn slice<'c>(&mut self, call: &'c Call, index: u64, start: u64, end: u64) -> Slice<'c> {
        let thread_end = self.thread_ends.entry(call.thread).or_default();
        let start = start.max(*thread_end);
        *thread_end = end.max(start);
        Slice {
            call,
            index,
            calls: 1,
            start,
            end: *thread_end,
            counted_since: start,
            sent: SmallVec::new(),
            arrived: SmallVec::new(),
        }
    }
}

//! A rank's calls as stretches of time, for the formats that draw them.

use anyhow::Result;
use provscope_trace::calls::{Call, Entry, Repeat, Span};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::census::Source;
use super::messages::{Message, Numbered};
use super::summary::Summary;
use crate::parse::Rank;

/// A longer row of empty polls stays folded in any format. A hang can make billions.
pub const MAX_UNFOLDED: u64 = 1_000_000;

/// Times are nanoseconds since the run began. The slices of a thread never overlap.
pub struct Slice<'a> {
    pub call: &'a Call,
    pub index: u64,
    /// More than one for a folded row of empty polls.
    pub calls: u64,
    pub start: u64,
    pub end: u64,
    /// When the stretch began in which the call's counters were counted.
    pub counted_since: u64,
    /// Only messages that have both ends, each with its id.
    pub sent: SmallVec<[(u64, Message); 1]>,
    pub arrived: SmallVec<[(u64, Message); 1]>,
}

pub struct Timeline<'a> {
    source: &'a Source<'a>,
    /// The longest row of empty polls that is written call by call.
    max_unfolded: u64,
    thread_ends: FxHashMap<u32, u64>,
    counted_since: Option<u64>,
}

impl<'a> Timeline<'a> {
    pub fn new(source: &'a Source, max_unfolded: u64) -> Self {
        Self {
            source,
            max_unfolded,
            thread_ends: FxHashMap::default(),
            counted_since: None,
        }
    }

    pub fn each_slice(
        mut self,
        (number, rank): (u32, &Rank),
        summary: &mut Summary,
        mut visit: impl FnMut(&Slice, &mut Summary) -> Result<()>,
    ) -> Result<()> {
        self.source
            .each_entry(number, rank, |numbered| match &numbered.entry {
                Entry::Call(index, call) => {
                    visit(&self.of_call(*index, call, numbered, summary), summary)
                }
                Entry::Repeat(repeat) => self.unfold(repeat, summary, &mut visit),
            })
    }

    fn of_call<'c>(
        &mut self,
        index: u64,
        call: &'c Call,
        numbered: &Numbered,
        summary: &mut Summary,
    ) -> Slice<'c> {
        let census = &self.source.census;
        let mut time = self.relative(call.time);
        if !call.finished {
            time.end = census.duration();
            summary.count(
                "calls that never returned last until the run ends",
                call.function,
                1,
            );
        }
        let mut slice = self.slice(call, index, time);
        if !call.counters.is_empty() {
            slice.counted_since = self.counted_since.replace(slice.end).unwrap_or(slice.start);
        }
        let mut whole = |message: &Message| {
            let id = census.id(message);
            if id.is_none() {
                summary.count(
                    "messages whose other end is not in the run",
                    call.function,
                    1,
                );
            }
            Some((id?, *message))
        };
        slice.sent = numbered.sent().filter_map(&mut whole).collect();
        slice.arrived = numbered
            .arrived
            .iter()
            .filter_map(|(_, end)| whole(end))
            .collect();
        slice
    }

    /// Only the row's start and end were recorded, so its calls share the time evenly.
    fn unfold(
        &mut self,
        repeat: &Repeat,
        summary: &mut Summary,
        visit: &mut impl FnMut(&Slice, &mut Summary) -> Result<()>,
    ) -> Result<()> {
        let (time, period) = (self.relative(repeat.time), repeat.cycle.len() as u64);
        let (slices, what) = match repeat.count <= self.max_unfolded {
            true => (
                repeat.count,
                "repeated empty polls, spread evenly since they have no times",
            ),
            false => (
                repeat.count.min(period),
                "repeated empty polls, folded into one call a row",
            ),
        };
        let length = u128::from(time.end.saturating_sub(time.start));
        let at = |nth: u64| time.start + (length * u128::from(nth) / u128::from(slices)) as u64;
        for (nth, call) in (0..slices).zip(repeat.cycle.iter().cycle()) {
            let mut slice = self.slice(
                call,
                repeat.first + nth,
                Span {
                    start: at(nth),
                    end: at(nth + 1),
                },
            );
            slice.calls = (repeat.count - nth).div_ceil(slices);
            summary.count(what, call.function, slice.calls);
            visit(&slice, summary)?;
        }
        Ok(())
    }

    fn relative(&self, time: Option<Span>) -> Span {
        let (census, time) = (&self.source.census, time.unwrap_or_default());
        Span {
            start: census.since_start(time.start),
            end: census.since_start(time.end),
        }
    }

    fn slice<'c>(&mut self, call: &'c Call, index: u64, time: Span) -> Slice<'c> {
        let thread_end = self.thread_ends.entry(call.thread).or_default();
        let start = time.start.max(*thread_end);
        *thread_end = time.end.max(start);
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

/// The threads that made calls, in order, and always the main one.
pub fn threads(rank: &Rank) -> Vec<u32> {
    let calling = rank
        .calls
        .iter()
        .flat_map(|log| log.threads().iter().copied());
    let threads: std::collections::BTreeSet<_> = calling.chain([0]).collect();
    threads.into_iter().collect()
}

pub fn counter_names(rank: &Rank) -> &[String] {
    rank.info.as_ref().map_or(&[], |info| &info.counters)
}

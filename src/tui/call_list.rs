//! The two call logs of one rank as one list, paired calls side by side. No terminal code.
//!
//! The list has a *slot* for every pair and every call that one run alone made. A row is one slot,
//! or many: repeated empty polls, and when folding, pairs in which nothing differs.

use std::ops::Range;

use provscope_trace::calls::{Call, CallLog, Cursor};

use super::keys::Direction;
use super::stack::Stack;
use crate::align::{Numbers, Pairing};
use crate::findings::Place;
use crate::findings::place::stack_of;
use crate::os::progress::{Cancelled, Progress};
use crate::parse::Run;

/// Identical pairs that stay in sight on either side of a fold.
const CONTEXT: u64 = 1;

/// Slots whose calls follow each other in their logs.
#[derive(Clone, Debug)]
struct Segment {
    slots: Range<u64>,
    first: [Option<u64>; 2],
}

impl Segment {
    fn calls_at(&self, slot: u64) -> [Option<u64>; 2] {
        (self.first).map(|first| Some(first? + slot - self.slots.start))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub slots: Range<u64>,
    /// The index of the row's first call in each log.
    pub calls: [Option<u64>; 2],
    pub is_fold: bool,
}

pub struct CallList {
    logs: [Cursor; 2],
    segments: Vec<Segment>,
    /// The first run's calls whose partners differ.
    differing: Numbers,
    /// The slots of those calls, and the first slot of each stretch that only one run has.
    pub differences: Numbers,
    pub folds: bool,
    /// The slots that a filter leaves.
    pub kept: Option<Numbers>,
    unfolded: Vec<Range<u64>>,
    /// A slot of the selected row.
    pub cursor: u64,
}

impl CallList {
    pub fn new(logs: [CallLog; 2], pairing: &Pairing, differing: Numbers) -> Self {
        let segments = segments(logs.each_ref().map(CallLog::len), pairing);
        Self {
            logs: logs.each_ref().map(CallLog::cursor),
            differences: differences(&segments, &differing),
            segments,
            differing,
            folds: false,
            kept: None,
            unfolded: Vec::new(),
            cursor: 0,
        }
    }

    pub fn len(&self) -> u64 {
        self.segments.last().map_or(0, |segment| segment.slots.end)
    }

    pub fn log(&self, side: usize) -> &CallLog {
        self.logs[side].log()
    }

    /// The call, or what is damaged there.
    pub fn call(&mut self, side: usize, index: u64) -> Result<Call, String> {
        let call = self.logs[side].get(index)?.cloned();
        call.ok_or_else(|| "not recorded".to_owned())
    }

    /// Where each run made its call. A run that has none gets the other's place.
    pub fn places(&mut self, runs: &[Run; 2], calls: [Option<u64>; 2]) -> Option<[Place; 2]> {
        let [first, second] = [0, 1].map(|side| {
            let call = self.call(side, calls[side]?).ok()?;
            Some(Place::of_call(&runs[side], self.log(side), &call))
        });
        let first = first.or_else(|| second.clone())?;
        Some([first.clone(), second.unwrap_or(first)])
    }

    pub fn stack(&mut self, runs: &[Run; 2], calls: [Option<u64>; 2]) -> Stack {
        let calls = [0, 1].map(|side| self.call(side, calls[side]?).ok());
        let stack = |side: usize, call: &Call| {
            stack_of(&runs[side], self.log(side), (call.site, call.stack))
        };
        let stacks = [0, 1].map(|side| {
            calls[side]
                .as_ref()
                .map_or(Vec::new(), |it| stack(side, it))
        });
        Stack::of_both(
            stacks,
            calls.iter().flatten().last().map(|it| it.function.name()),
        )
    }

    pub fn differs(&self, row: &Row) -> bool {
        let len = row.slots.end - row.slots.start;
        row.calls[0].is_some_and(|call| self.differing.count(&(call..call + len)) > 0)
    }

    pub fn slot_of(&self, side: usize, call: u64) -> Option<u64> {
        self.segments.iter().find_map(|segment| {
            let slot = segment.slots.start + call.checked_sub(segment.first[side]?)?;
            segment.slots.contains(&slot).then_some(slot)
        })
    }

    /// Goes to the first slot that has either of these calls, or else to the last.
    pub fn go_near(&mut self, calls: [u64; 2]) {
        let slots = (0..2).filter_map(|side| self.slot_of(side, calls[side]));
        self.cursor = slots.min().unwrap_or(self.len().saturating_sub(1));
    }

    /// The call of each run in one slot.
    pub fn calls_at(&self, slot: u64) -> [Option<u64>; 2] {
        (self.segment(slot)).map_or([None; 2], |segment| segment.calls_at(slot))
    }

    pub fn current(&mut self) -> Option<Row> {
        self.row(self.cursor)
    }

    pub fn neighbour(&mut self, row: &Row, direction: Direction) -> Option<Row> {
        let Range { start, end } = row.slots;
        self.row(match &self.kept {
            Some(kept) => direction.nearest(kept, &direction.pick(end..u64::MAX, 0..start))?,
            None => direction.pick(end, start.wrapping_sub(1)),
        })
    }

    /// Moves the cursor by up to this many rows.
    pub fn move_by(&mut self, direction: Direction, rows: usize) {
        for _ in 0..rows {
            match (self.current()).and_then(|row| self.neighbour(&row, direction)) {
                Some(row) => self.cursor = row.slots.start,
                None => break,
            }
        }
    }

    /// Each run's count of calls before the cursor.
    pub fn calls_before(&self) -> [u64; 2] {
        let begun = (self.segments).partition_point(|it| it.slots.start < self.cursor);
        let earlier = &self.segments[..begun];
        [0, 1].map(|side| {
            let end = |segment: &Segment| {
                let Range { start, end } = segment.slots;
                Some(segment.first[side]? + end.min(self.cursor) - start)
            };
            earlier.iter().rev().find_map(end).unwrap_or(0)
        })
    }

    pub fn next_difference(&mut self, direction: Direction) -> Option<u64> {
        let mut slots = self.current()?.slots;
        loop {
            let ahead = direction.pick(slots.end..u64::MAX, 0..slots.start);
            let slot = direction.nearest(&self.differences, &ahead)?;
            if self.kept.as_ref().is_none_or(|kept| kept.contains(slot)) {
                return Some(slot);
            }
            slots = slot..slot + 1;
        }
    }

    /// The nearest slots from `slot` on with a call that is `wanted`. That function also gets the
    /// call's run and log.
    pub fn find(
        &mut self,
        (mut slot, direction): (u64, Direction),
        progress: &Progress,
        mut wanted: impl FnMut(usize, &CallLog, &Call) -> bool,
    ) -> Result<Option<Range<u64>>, Cancelled> {
        while let Some(segment) = self.segment(slot).cloned() {
            let is_wanted = |(side, index): (usize, Option<u64>)| {
                let call = index.and_then(|index| self.call(side, index).ok());
                call.is_some_and(|call| wanted(side, self.log(side), &call))
            };
            let is_found = segment
                .calls_at(slot)
                .into_iter()
                .enumerate()
                .any(is_wanted);
            let slots = self.repeats_around(slot, &segment);
            progress.advance(slots.end - slots.start)?;
            if is_found {
                return Ok(Some(slots));
            }
            slot = direction.pick(slots.end, slots.start.wrapping_sub(1));
        }
        Ok(None)
    }

    pub fn unfold(&mut self) {
        if let Some(row) = self.current().filter(|row| row.is_fold) {
            self.unfolded.push(row.slots);
        }
    }

    pub fn fold(&mut self) {
        self.unfolded.retain(|slots| !slots.contains(&self.cursor));
    }

    /// The row that has a slot.
    pub fn row(&mut self, slot: u64) -> Option<Row> {
        let segment = self.segment(slot)?.clone();
        let fold = self.fold_around(slot, &segment);
        let slots = (fold.clone()).unwrap_or_else(|| self.repeats_around(slot, &segment));
        Some(Row {
            calls: self.calls_at(slots.start),
            slots,
            is_fold: fold.is_some(),
        })
    }

    fn segment(&self, slot: u64) -> Option<&Segment> {
        let before = self.segments.partition_point(|it| it.slots.end <= slot);
        self.segments.get(before)
    }

    fn fold_around(&mut self, slot: u64, segment: &Segment) -> Option<Range<u64>> {
        let is_open = !self.folds
            || self.kept.is_some()
            || self.unfolded.iter().any(|slots| slots.contains(&slot));
        if is_open || segment.first.contains(&None) {
            return None;
        }
        let Range { start, end } = segment.slots;
        let previous = self.differences.last_in(&(start..slot));
        let next = self.differences.first_in(&(slot..end));
        let (start, end) = (previous.map_or(start, |it| it + 1), next.unwrap_or(end));
        if end - start <= 2 * CONTEXT + 1 {
            return None;
        }
        let fold = self.repeats_around(start + CONTEXT - 1, segment).end
            ..self.repeats_around(end - CONTEXT, segment).start;
        fold.contains(&slot).then_some(fold)
    }

    /// The slots around one in which each run repeats the same empty polls.
    fn repeats_around(&mut self, slot: u64, segment: &Segment) -> Range<u64> {
        let mut slots = segment.slots.clone();
        for (call, log) in self.calls_at(slot).into_iter().zip(&mut self.logs) {
            let Some(call) = call else { continue };
            let entry = log.entry(call).ok().flatten();
            let calls = entry.map_or(call..call + 1, |entry| entry.indices());
            slots.start = slots.start.max(slot.saturating_sub(call - calls.start));
            slots.end = slots.end.min(slot + (calls.end - call));
        }
        slots
    }
}

fn differences(segments: &[Segment], differing: &Numbers) -> Numbers {
    let mut slots = Numbers::default();
    for segment in segments {
        let Range { start, end } = segment.slots;
        let [Some(first), Some(_)] = segment.first else {
            slots.push(start..start + 1);
            continue;
        };
        for calls in differing.ranges_in(first..first + end - start) {
            slots.push(calls.start - first + start..calls.end - first + start);
        }
    }
    slots
}

/// In the first run's order. The second run's own calls follow the pair that they followed there.
fn segments(lengths: [u64; 2], pairing: &Pairing) -> Vec<Segment> {
    let mut segments: Vec<Segment> = Vec::new();
    let mut add = |first: [Option<u64>; 2], len: u64| {
        let start = segments.last().map_or(0, |segment| segment.slots.end);
        let slots = start..start + len;
        segments.extend((len > 0).then_some(Segment { slots, first }));
    };
    let unpaired = |side: usize, from: u64| {
        let stretches = pairing.stretches(side);
        let next = stretches.get(stretches.partition_point(|it| it.first[side] < from));
        (next.map_or(lengths[side], |it| it.first[side])).saturating_sub(from)
    };
    let mut ends = [0, 0];
    for stretch in pairing.stretches(0).iter().map(Some).chain([None]) {
        add([Some(ends[0]), None], unpaired(0, ends[0]));
        add([None, Some(ends[1])], unpaired(1, ends[1]));
        if let Some(stretch) = stretch {
            add(stretch.first.map(Some), stretch.len);
            ends = stretch.first.map(|first| first + stretch.len);
        }
    }
    segments
}

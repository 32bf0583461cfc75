//! Turns the calls that a diff pairs and skips into a pairing and divergences.

use provscope_trace::calls::{CallLog, Cursor, Function};
use provscope_trace::identity::CallKeys;
use provscope_trace::merge::Kind;
use provscope_trace::stream::Ending;
use rustc_hash::FxHashSet;

use crate::align::repeats::{Overlap, overlap};
use crate::align::{Numbers, Occurrence, Pairing, SiteTally, Stretch};
use crate::findings::{Groups, Place};
use crate::parse::Run;

/// A call that is not an empty poll.
#[derive(Clone, Copy)]
pub struct Item {
    pub key: u64,
    pub index: u64,
    pub function: Function,
}

/// The fields of a rank's alignment that have these names.
pub struct Aligned {
    pub sites: Vec<SiteTally>,
    pub polls: Numbers,
    pub divergences: u64,
    pub pairing: Pairing,
}

/// The calls that one run has made alone since the last pair.
#[derive(Clone, Copy)]
struct Unpaired {
    first: Item,
    last: Item,
    only_polls: bool,
    only_polls_and_clocks: bool,
}

pub(super) struct Tally<'a> {
    runs: &'a [Run; 2],
    cursors: [Cursor; 2],
    keys: &'a CallKeys,
    /// The indices after the last pair.
    next: [u64; 2],
    last_key: Option<u64>,
    /// The polls and clock readings that both runs have made. More of these may be noise.
    shared_polls: FxHashSet<u64>,
    unpaired: [Option<Unpaired>; 2],
    stretches: Vec<Stretch>,
    sites: Groups<(Kind, u64), SiteTally>,
    divergences: u64,
    polls: Numbers,
}

impl<'a> Tally<'a> {
    pub fn new(runs: &'a [Run; 2], logs: [&CallLog; 2], keys: &'a CallKeys) -> Self {
        Self {
            runs,
            cursors: logs.map(CallLog::cursor),
            keys,
            next: [0; 2],
            last_key: None,
            shared_polls: FxHashSet::default(),
            unpaired: [None; 2],
            stretches: Vec::new(),
            sites: Groups::default(),
            divergences: 0,
            polls: Numbers::default(),
        }
    }

    pub fn skip(&mut self, side: usize, item: Item) {
        let calls = self.unpaired[side].get_or_insert(Unpaired {
            first: item,
            last: item,
            only_polls: true,
            only_polls_and_clocks: true,
        });
        calls.last = item;
        calls.only_polls &= item.function.is_poll();
        calls.only_polls_and_clocks &= item.function.is_poll() || item.function.is_clock();
    }

    pub fn pair(&mut self, items: [Item; 2]) {
        let indices = items.map(|item| item.index);
        if items[0].function.is_poll() || items[0].function.is_clock() {
            self.shared_polls.insert(items[0].key);
        }
        self.catch_up(indices, [false; 2]);
        self.next = indices;
        self.pair_next(1);
        self.last_key = Some(items[0].key);
    }

    /// Whether a call before `ends` was passed over because the other run's format cannot hold it.
    fn skipped_access(&mut self, ends: [u64; 2]) -> bool {
        let has_access = |side: usize| {
            let mut index = self.next[side];
            while index < ends[side]
                && let Ok(Some(entry)) = self.cursors[side].entry(index)
            {
                if entry.call(index).function.is_new_in_format_2() {
                    return true;
                }
                index = entry.indices().end;
            }
            false
        };
        Run::either_lacks_accesses(self.runs) && (0..2).any(has_access)
    }

    pub fn finish(mut self, endings: &[Ending; 2]) -> Aligned {
        let lengths = self.cursors.each_ref().map(|cursor| cursor.log().len());
        // A damaged record does not show where its run went, so its end is no divergence.
        if !endings.iter().any(|end| end.is_broken()) {
            let killed = endings.each_ref().map(|end| *end == Ending::Killed);
            self.catch_up(lengths, killed);
        }
        Aligned {
            sites: self.sites.into_values().collect(),
            polls: self.polls,
            divergences: self.divergences,
            pairing: Pairing::new(self.stretches),
        }
    }

    fn pair_next(&mut self, count: u64) {
        if count > 0 {
            Pairing::push(&mut self.stretches, self.next, count);
            self.next = self.next.map(|index| index + count);
        }
    }

    /// Accounts for the empty polls and skipped calls before `ends`, where the runs meet again.
    fn catch_up(&mut self, ends: [u64; 2], killed: [bool; 2]) {
        let unpaired = std::mem::take(&mut self.unpaired);
        if unpaired.iter().all(Option::is_none) && killed == [false; 2] && self.skipped_access(ends)
        {
            self.next = ends;
            return;
        }
        let empty = |side: usize| {
            unpaired[side].map_or(ends[side], |calls| calls.first.index) - self.next[side]
        };
        let empty = [empty(0), empty(1)];
        let same_polls = self.pair_polls(empty[0].min(empty[1]));
        // The same poll may have found something in one run only.
        if same_polls
            && empty[0] != empty[1]
            && let Some(calls) = unpaired[usize::from(empty[1] < empty[0])]
            && self.key_of_next(usize::from(empty[0] < empty[1])) == Some(calls.first.key)
        {
            self.shared_polls.insert(calls.first.key);
            self.pair_next(1);
        }
        if self.next == ends {
            return;
        }
        let is_behind = |side: usize| unpaired[1 - side].is_some() || self.next[side] == ends[side];
        if let Some(side) =
            (0..2).find(|&side| killed[side] && unpaired[side].is_none() && is_behind(side))
        {
            return self.count(Kind::End, side, ends[side].wrapping_sub(1));
        }
        let left = [0, 1].map(|side| self.next[side] < ends[side]);
        let next = [0, 1].map(|side| self.key_of_next(side).filter(|_| left[side]));
        let is_shared = |key| self.shared_polls.contains(key);
        let polls_on = same_polls && next.iter().flatten().all(is_shared);
        let is_repeat = |calls: &Unpaired| Some(calls.last.key) == self.last_key;
        let is_noise = |calls: &Unpaired| {
            calls.only_polls
                || (calls.only_polls_and_clocks && (is_repeat(calls) || empty[0] != empty[1]))
        };
        let kind = match unpaired {
            _ if polls_on && unpaired.iter().flatten().all(is_noise) => Kind::Poll,
            [Some(calls), None] | [None, Some(calls)] if is_repeat(&calls) => Kind::Loop,
            _ => Kind::Call,
        };
        let skipped = (0..2).find_map(|side| Some((side, unpaired[side]?.first.index)));
        let polled = usize::from(self.next[0] == ends[0]);
        let (side, index) = skipped.unwrap_or((polled, self.next[polled]));
        self.count(kind, side, index);
    }

    /// Pairs this many empty polls, and says whether they were all the same calls.
    fn pair_polls(&mut self, count: u64) -> bool {
        let end = self.next[0] + count;
        while self.next[0] < end {
            let Overlap { len, telling } = self.polls_ahead(end - self.next[0]);
            for _ in 0..telling {
                let key = self.key_of_next(0);
                if key.is_none() || key != self.key_of_next(1) {
                    return false;
                }
                self.shared_polls.extend(key);
                self.pair_next(1);
            }
            self.pair_next(len - telling);
        }
        true
    }

    /// The repeats that both runs are in, or else the next call alone.
    fn polls_ahead(&mut self, limit: u64) -> Overlap {
        let ([first, second], next) = (&mut self.cursors, self.next);
        let entries =
            (first.entry(next[0]).ok().flatten()).zip(second.entry(next[1]).ok().flatten());
        let repeats = entries.and_then(|entries| overlap(entries.into(), next, limit));
        repeats.unwrap_or(Overlap { len: 1, telling: 1 })
    }

    fn key_of_next(&mut self, side: usize) -> Option<u64> {
        let call = self.cursors[side].get(self.next[side]).ok()??;
        Some(self.keys.of(side, call))
    }

    /// Counts a divergence after the last pair, at the site of one run's call.
    fn count(&mut self, kind: Kind, side: usize, index: u64) {
        let call = self.cursors[side].get(index).ok().flatten().cloned();
        let key = call.as_ref().map_or(0, |call| self.keys.of(side, call));
        let site = self.sites.entry((kind, key)).or_insert_with(|| {
            let log = self.cursors[side].log();
            let place = call.map(|call| Place::of_call(&self.runs[side], log, &call));
            let place = place.unwrap_or_default();
            let first = Occurrence {
                ordinal: self.divergences,
                calls: self.next,
                position: Vec::new(),
                call: Some((side, index)),
            };
            SiteTally {
                place: [place.clone(), place],
                ..SiteTally::new(kind, first)
            }
        });
        site.count += 1;
        site.spread.add(self.next[0] + self.next[1]);
        if kind == Kind::Poll {
            self.polls.push_one(self.divergences);
        }
        self.divergences += 1;
    }
}

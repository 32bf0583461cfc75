//! Reads one chunk forwards. A call is decoded in its slot, so a brief record copies nothing.

use std::ops::Range;
use std::sync::Arc;

use super::folding::{self, RecentPolls};
use super::record::{self, BEGIN, BRIEF_BEGIN, BRIEF_END, BUFFER_LEN, END, REPEAT, Record};
use super::{Call, Decoding, Entry, Repeat, Span, brief, require, transfer};

/// Centuries of polling, yet few enough that sums of indices do not overflow.
pub(super) const MAX_CALLS: u64 = 1 << 60;

/// Repeats are kept after the calls' slots.
const REPEAT_SLOT: usize = brief::SLOTS;

#[derive(Clone, Default)]
pub(super) struct Decoder {
    bytes: Arc<Vec<u8>>,
    read: usize,
    /// The indices of the latest entry, and where it is.
    pub indices: Range<u64>,
    latest: usize,
    state: State,
}

#[derive(Clone, Default)]
struct State {
    decoding: Decoding,
    slots: Vec<Option<Box<Slot>>>,
    previous_start: u64,
    polls: RecentPolls,
}

#[derive(Clone)]
struct Slot {
    entry: Entry,
    is_model: bool,
    /// Whether it is also a [`transfer`].
    is_transfer: bool,
}

impl Decoder {
    /// `first` is the index of the chunk's first call.
    pub fn new(bytes: Arc<Vec<u8>>, first: u64, decoding: Decoding) -> Self {
        let state = State {
            decoding,
            slots: vec![None; REPEAT_SLOT + 1],
            ..State::default()
        };
        Self {
            bytes,
            read: 0,
            indices: first..first,
            latest: 0,
            state,
        }
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.read == self.bytes.len()
    }

    #[inline]
    pub fn latest(&self) -> Option<&Entry> {
        Some(&self.state.slots.get(self.latest)?.as_ref()?.entry)
    }

    /// Decodes the next entry. After `None`, which means damage, the decoder is of no more use.
    #[inline(always)]
    pub fn advance(&mut self) -> Option<()> {
        self.advance_by_transfer()
            .or_else(|| self.advance_plainly())
    }

    /// Changes nothing unless the next entry is a sound, brief [`transfer`].
    #[inline(always)]
    pub fn advance_by_transfer(&mut self) -> Option<()> {
        let brief = transfer::Brief::read(self.bytes.get(self.read..)?)?;
        let (state, index) = (&mut self.state, self.indices.end);
        let slot = state.slots.get_mut(brief.slot)?.as_mut()?;
        let (true, Entry::Call(then, call)) = (slot.is_transfer, &mut slot.entry) else {
            return None;
        };
        let start = state.previous_start.wrapping_add(brief.delay);
        let end = start.checked_add(brief.duration)?;
        require(index < MAX_CALLS && self.bytes.len() <= BUFFER_LEN)?;
        brief.apply(call, index)?;
        (call.time, *then) = (Some(Span { start, end }), index);
        state.previous_start = start;
        state.polls.clear();
        (self.indices, self.latest) = (index..index + 1, brief.slot);
        self.read += transfer::LEN;
        Some(())
    }

    #[inline(never)]
    pub fn advance_plainly(&mut self) -> Option<()> {
        let (record, mut rest) = record::split(&self.bytes[self.read..])?;
        let first = self.indices.end;
        let count = if record.kind == REPEAT {
            self.latest = REPEAT_SLOT;
            self.state.repeat(record.body, first)?
        } else {
            let end = record::split(rest).filter(|(next, _)| matches!(next.kind, END | BRIEF_END));
            rest = end.as_ref().map_or(rest, |(_, after)| after);
            self.latest = self.state.call(record, end.map(|(end, _)| end), first)?;
            1
        };
        self.indices = first..first.checked_add(count).filter(|end| *end <= MAX_CALLS)?;
        self.read = self.bytes.len() - rest.len();
        (self.bytes.len() <= BUFFER_LEN || self.is_done()).then_some(())
    }
}

impl State {
    /// Gives the call's slot.
    #[inline]
    fn call(&mut self, begin: Record, end: Option<Record>, index: u64) -> Option<usize> {
        let (&at, body) = begin.body.split_first()?;
        let at = usize::from(at);
        if begin.kind == BEGIN {
            let call = (self.decoding.begin)(body)?.into_call(index, &mut self.previous_start)?;
            self.fill(at, Entry::Call(index, call));
        }
        let slot = self.slots[at].as_deref_mut()?;
        let Entry::Call(then, call) = &mut slot.entry else {
            return None;
        };
        if begin.kind == BRIEF_BEGIN && slot.is_model {
            brief::apply_begin(call, index - std::mem::replace(then, index), body)?;
            if let Some(time) = &mut call.time {
                let start = self.previous_start.wrapping_add(begin.number.into());
                (*time, self.previous_start) = (Span { start, end: start }, start);
            }
        } else if begin.kind != BEGIN {
            return None;
        }
        match end {
            Some(end) if end.kind == BRIEF_END => {
                brief::apply_end(call, end.body).filter(|()| slot.is_model)?;
                if let Some(time) = &mut call.time {
                    time.end = time.start.checked_add(end.number.into())?;
                }
            }
            full => {
                end_in_full(call, full, index, self.decoding)?;
                slot.is_model = brief::is_model(call);
                slot.is_transfer = slot.is_model && transfer::is_one(call, index);
            }
        }
        if call.is_empty_poll() {
            self.polls.push(Arc::new(folding::bare(call)));
        } else {
            self.polls.clear();
        }
        Some(at)
    }

    /// Gives the count.
    fn repeat(&mut self, body: &[u8], first: u64) -> Option<u64> {
        let words: [[u8; 8]; 4] = postcard::from_bytes(body).ok()?;
        let [period, start, end, count] = words.map(u64::from_le_bytes);
        let repeat = Repeat {
            first,
            count,
            cycle: self.polls.repeat(period.try_into().ok()?, count)?,
            time: (end != 0).then_some(Span { start, end }),
        };
        self.fill(REPEAT_SLOT, Entry::Repeat(repeat));
        (count > 0 && start <= end).then_some(count)
    }

    fn fill(&mut self, at: usize, entry: Entry) {
        let slot = Slot {
            entry,
            is_model: false,
            is_transfer: false,
        };
        match &mut self.slots[at] {
            Some(old) => **old = slot,
            empty => *empty = Some(Box::new(slot)),
        }
    }
}

fn end_in_full(call: &mut Call, end: Option<Record>, index: u64, decoding: Decoding) -> Option<()> {
    match end {
        Some(end) => (decoding.end)(end.body)?.finish(index, call)?,
        None => {
            call.completed.clear();
            (call.clock, call.error) = (None, 0);
            (call.finished, call.released) = (false, false);
        }
    }
    Some(())
}

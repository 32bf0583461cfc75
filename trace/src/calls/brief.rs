//! Brief records, for a call that is like an earlier one in its chunk.
//!
//! A loop makes the same calls again and again, with other times and data. So each call is put in
//! one of 256 slots, and the next call there may give only its times, hashes, clock reading and
//! collective numbers. That is a third of the bytes, and neither side has to encode the rest.

use super::record::{MAX_NUMBER, distance};
use super::{Call, Collective, OpId, Operation, Outcome, Payload, Tag, require};

pub(super) const SLOTS: usize = 256;

/// A brief record's kind can count two words for each part, and the clock.
const MAX_PARTS: usize = 31;

/// Whether brief records may follow this call. A few bytes must not stand for a large one.
#[inline]
pub(super) fn is_model(call: &Call) -> bool {
    let has_shares = |op: &_| matches!(op, Operation::Collective(it) if it.shares.is_some());
    call.finished
        && call.counters.is_empty()
        && call.started.len() + call.given.len() + call.completed.len() <= MAX_PARTS
        && !call.started.iter().any(has_shares)
}

/// The writer's choice of slot. It keeps apart the calls that one site makes to several peers.
#[inline]
pub(super) fn slot(call: &Call, index: u64) -> u8 {
    let detail = match call.started.first() {
        Some(Operation::Send(to, _) | Operation::Receive(to) | Operation::Probe(to)) => {
            match to.tag {
                Tag::Value(tag) => u64::from(tag) << 12 ^ u64::from(to.peer.rank().unwrap_or(0)),
                _ => 0,
            }
        }
        _ => (call.given.first()).map_or(0, |op| distance(*op, index).call),
    };
    let site = (call.stack.map(|it| it.0)).or(call.site.map(|it| it.0));
    let site = u64::from(site.unwrap_or(0));
    let key = detail << 24 ^ site << 8 ^ u64::from(call.function.code());
    (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8
}

/// A call, and its index.
pub(super) type Indexed<'a> = (&'a Call, u64);

/// Names a call that brief records may follow, until its slot is used again or its chunk ends.
#[derive(Clone, Copy)]
pub struct Model {
    pub(super) slot: u8,
    pub(super) index: u64,
}

/// What the reader will have in each slot, where that is a model.
pub(super) struct Models([Option<Box<(Call, u64)>>; SLOTS]);

impl Default for Models {
    fn default() -> Self {
        Self([const { None }; _])
    }
}

impl Models {
    #[inline]
    pub fn get(&self, slot: u8) -> Option<Indexed<'_>> {
        let (call, index) = self.0[usize::from(slot)].as_deref()?;
        Some((call, *index))
    }

    pub fn replace(&mut self, slot: u8, (call, index): Indexed) {
        match (&mut self.0[usize::from(slot)], is_model(call)) {
            (Some(old), true) => **old = (call.clone(), index),
            (place, is_model) => *place = is_model.then(|| Box::new((call.clone(), index))),
        }
    }
}

/// Fills a brief record's body. Its methods give `None` if the call is not like its model, or the
/// room runs out.
pub(super) struct Words<'a> {
    room: &'a mut [[u8; 8]],
    pub count: usize,
}

impl<'a> Words<'a> {
    #[inline]
    pub fn new(room: &'a mut [u8]) -> Self {
        let room = room.as_chunks_mut().0;
        Self { room, count: 0 }
    }

    /// Gives the record's time.
    #[inline]
    pub fn begin(&mut self, new: Indexed, model: Indexed, previous: u64) -> Option<u32> {
        let ((call, index), (model, then)) = (new, model);
        let who = |call: &Call| (call.function, call.thread, call.site, call.time.is_some());
        require(who(call) == who(model) && call.counters.is_empty())?;
        require((call.arguments, call.stack) == (model.arguments, model.stack))?;
        for (new, old) in pairs(&call.given, &model.given)? {
            require(distance(*new, index) == distance(*old, then))?;
        }
        for pair in pairs(&call.started, &model.started)? {
            match pair {
                (Operation::Send(to, new), Operation::Send(old_to, old)) => {
                    require(to == old_to)?;
                    self.payload(new, old)?;
                }
                (Operation::Receive(new), Operation::Receive(old)) => require(new == old)?,
                (Operation::Collective(new), Operation::Collective(old)) => {
                    let fixed = |it: &Collective| (it.comm, it.root, it.operator, it.made_by);
                    require(fixed(new) == fixed(old) && new.shares.is_none())?;
                    self.put(new.sequence)?;
                    self.payload(&new.contribution, &old.contribution)?;
                }
                (new, old) => require(new == old)?,
            }
        }
        short_time((call.time).map_or(0, |time| time.start.wrapping_sub(previous)))
    }

    /// Gives the record's time.
    #[inline]
    pub fn end(&mut self, (call, index): Indexed, (model, then): Indexed) -> Option<u32> {
        let how = |call: &Call| (call.error, call.released, call.clock.is_some(), call.result);
        require(how(call) == how(model))?;
        for (new, old) in pairs(&call.completed, &model.completed)? {
            require(distance(new.op, index) == distance(old.op, then))?;
            match (&new.outcome, &old.outcome) {
                (Outcome::Done, Outcome::Done) => {}
                (Outcome::Received(from, new), Outcome::Received(old_from, old)) => {
                    require(from == old_from)?;
                    self.payload(new, old)?;
                }
                (Outcome::Result(new), Outcome::Result(old)) => self.payload(new, old)?,
                (new, old) => require(new == old)?,
            }
        }
        if let Some(clock) = call.clock {
            self.put(clock.to_bits())?;
        }
        short_time((call.time).map_or(0, |time| time.end.saturating_sub(time.start)))
    }

    #[inline]
    fn payload(&mut self, new: &Payload, old: &Payload) -> Option<()> {
        require(new.bytes == old.bytes && new.hash.is_some() == old.hash.is_some())?;
        new.hash.map_or(Some(()), |hash| self.put(hash))
    }

    #[inline]
    fn put(&mut self, word: u64) -> Option<()> {
        *self.room.get_mut(self.count)? = word.to_le_bytes();
        self.count += 1;
        Some(())
    }
}

#[inline]
fn pairs<'a, T>(new: &'a [T], old: &'a [T]) -> Option<impl Iterator<Item = (&'a T, &'a T)>> {
    (new.len() == old.len()).then(|| new.iter().zip(old))
}

#[inline]
pub(super) fn short_time(nanoseconds: u64) -> Option<u32> {
    (nanoseconds <= MAX_NUMBER).then_some(nanoseconds as u32)
}

/// Turns a model into the call that began `later` calls after it. Its end is still the model's.
#[inline]
pub(super) fn apply_begin(call: &mut Call, later: u64, mut body: &[u8]) -> Option<()> {
    let renumber = |op: &mut OpId| op.call += later;
    call.given.iter_mut().for_each(renumber);
    for done in &mut call.completed {
        renumber(&mut done.op);
    }
    for operation in &mut call.started {
        match operation {
            Operation::Send(_, payload) => rehash(payload, &mut body)?,
            Operation::Collective(collective) => {
                collective.sequence = take(&mut body)?;
                rehash(&mut collective.contribution, &mut body)?;
            }
            _ => {}
        }
    }
    require(body.is_empty())
}

#[inline]
pub(super) fn apply_end(call: &mut Call, mut body: &[u8]) -> Option<()> {
    for done in &mut call.completed {
        if let Outcome::Received(_, payload) | Outcome::Result(payload) = &mut done.outcome {
            rehash(payload, &mut body)?;
        }
    }
    if let Some(clock) = &mut call.clock {
        *clock = f64::from_bits(take(&mut body)?);
    }
    require(body.is_empty())
}

#[inline]
fn rehash(payload: &mut Payload, body: &mut &[u8]) -> Option<()> {
    if let Some(hash) = &mut payload.hash {
        *hash = take(body)?;
    }
    Some(())
}

#[inline]
fn take(body: &mut &[u8]) -> Option<u64> {
    let word;
    (word, *body) = body.split_first_chunk()?;
    Some(u64::from_le_bytes(*word))
}

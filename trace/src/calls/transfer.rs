//! Reads the brief records of a lone send or receive in one piece.
//!
//! A replay decodes a call between two messages, so what that takes adds to their latency.

use super::record::{BRIEF_BEGIN, BRIEF_END, HEADER_LEN};
use super::{Call, Completion, Operation, Outcome};

/// Two headers, a slot and a hash.
pub(super) const LEN: usize = 2 * HEADER_LEN + 1 + 8;

/// Whether this call, with its index, has nothing that a brief record changes but times and a hash.
pub(super) fn is_one(call: &Call, index: u64) -> bool {
    let ([started], [Completion { op, outcome }]) = (&call.started[..], &call.completed[..]) else {
        return false;
    };
    let hash = match (started, outcome) {
        (Operation::Send(_, payload), Outcome::Done)
        | (Operation::Receive(_), Outcome::Received(_, payload)) => payload.hash,
        _ => None,
    };
    let is_bare = call.given.is_empty() && call.clock.is_none();
    hash.is_some() && (op.call, op.slot) == (index, 0) && is_bare && call.time.is_some()
}

pub(super) struct Brief {
    pub slot: usize,
    /// Since the previous call's start.
    pub delay: u64,
    pub duration: u64,
    sends: bool,
    hash: u64,
}

impl Brief {
    /// `None` unless `bytes` start with a brief begin and end that have one word between them.
    #[inline(always)]
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (begin, rest) = bytes.split_first_chunk::<HEADER_LEN>()?;
        let (slot, rest) = rest.split_first()?;
        let sends = begin[0] == BRIEF_BEGIN + 1;
        let (end, hash): (&[u8; HEADER_LEN], _) = if sends {
            let (hash, rest) = rest.split_first_chunk()?;
            (rest.first_chunk()?, hash)
        } else {
            let (end, rest) = rest.split_first_chunk()?;
            (end, rest.first_chunk()?)
        };
        let kinds = [BRIEF_BEGIN + u8::from(sends), BRIEF_END + u8::from(!sends)];
        ([begin[0], end[0]] == kinds).then(|| Self {
            slot: (*slot).into(),
            delay: (u32::from_le_bytes(*begin) >> 8).into(),
            duration: (u32::from_le_bytes(*end) >> 8).into(),
            sends,
            hash: u64::from_le_bytes(*hash),
        })
    }

    /// Gives the hash and `index` to a model that [`is_one`], unless that goes the other way.
    #[inline(always)]
    pub fn apply(&self, model: &mut Call, index: u64) -> Option<()> {
        let done = model.completed.first_mut()?;
        let payload = match (self.sends, model.started.first_mut()?, &mut done.outcome) {
            (true, Operation::Send(_, payload), _) | (false, _, Outcome::Received(_, payload)) => {
                payload
            }
            _ => return None,
        };
        (payload.hash, done.op.call) = (Some(self.hash), index);
        Some(())
    }
}

//! Whether two calls did the same. A replay's "exact" and a comparison's "identical" both rest on it.
//!
//! Times, threads and sites are no part of it, nor is the number of a collective on its
//! communicator: one extra collective would make all later ones differ. Which two calls to compare
//! is a matter of [`crate::identity`] or of positions.
//!
//! Nothing here allocates, since a replay asks between two messages.

#[cfg(test)]
mod tests;

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::calls::{Call, Completion, Envelope, Function, OpId, Operation, Outcome, Payload, Tag};

/// The first way in which two calls differ. It displays as the end of "MPI_Send ...".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    Arguments,
    SentData,
    Contribution,
    Operator,
    /// An argument that is recorded only as a digest, such as a datatype.
    Details,
    StartedRequests,
    CompletedRequests,
    /// A receive or probe got a message with another envelope.
    Message,
    ReceivedData,
    Result,
    /// An operation failed or was cancelled in one run only.
    Ending,
    Error,
    Clock,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Arguments => "has another peer, tag, root or communicator",
            Self::SentData => "sent other data",
            Self::Contribution => "contributed other data",
            Self::Operator => "has another operator",
            Self::Details => "has other datatypes, arguments or data",
            Self::StartedRequests => "has other requests",
            Self::CompletedRequests => "completed other requests",
            Self::Message => "matched another message",
            Self::ReceivedData => "received other data",
            Self::Result => "got another result",
            Self::Ending => "ended otherwise",
            Self::Error => "returned another error code",
            Self::Clock => "gave another time",
        })
    }
}

/// How the data of two operations compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    /// Neither has any.
    Absent,
    Equal,
    Different,
    /// No difference is known, but a hash is missing.
    Unknown,
}

/// The result for two operations, or for two outcomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub mismatch: Option<Mismatch>,
    pub data: Data,
}

#[inline]
fn unless(is_equal: bool, mismatch: Mismatch) -> Option<Mismatch> {
    (!is_equal).then_some(mismatch)
}

#[inline]
fn payloads(a: &Payload, b: &Payload) -> Data {
    match (a.bytes.zip(b.bytes), a.hash.zip(b.hash)) {
        (Some((0, 0)), _) => Data::Absent,
        (Some((a, b)), _) | (_, Some((a, b))) if a != b => Data::Different,
        (_, Some(_)) => Data::Equal,
        (_, None) => Data::Unknown,
    }
}

/// Compares two operations as they were started, each by a call of some function.
#[inline]
pub fn operations(functions: [Function; 2], [a, b]: [&Operation; 2]) -> Comparison {
    use Operation::{Collective, Foreign, Probe, Receive, Send};
    let data = (a.payload().zip(b.payload())).map_or(Data::Absent, |(a, b)| payloads(a, b));
    let is_same_data = data != Data::Different;
    let mismatch = match (a, b) {
        (Send(a, _), Send(b, _)) if a == b => unless(is_same_data, Mismatch::SentData),
        (Collective(a), Collective(b)) => {
            let is_same_pattern = (a.comm, a.root, &a.shares) == (b.comm, b.root, &b.shares)
                && functions[0].flow() == functions[1].flow();
            unless(is_same_data, Mismatch::Contribution)
                .or(unless(a.operator == b.operator, Mismatch::Operator))
                .or(unless(is_same_pattern, Mismatch::Arguments))
        }
        // A matching probe is logged as a probe until it finds a message, and then as a receive.
        (Receive(a) | Probe(a), Receive(b) | Probe(b)) => unless(a == b, Mismatch::Arguments),
        (Foreign, Foreign) => None,
        _ => Some(Mismatch::Arguments),
    };
    Comparison { mismatch, data }
}

/// Compares how two operations ended.
#[inline]
pub fn outcomes([a, b]: [&Outcome; 2]) -> Comparison {
    use Outcome::{Found, Received, Result};
    let data = match (a, b) {
        // MPI leaves the buffer undefined, and the message itself is compared at its sender.
        _ if is_truncated(a) && is_truncated(b) => Data::Absent,
        (Received(..), Received(..)) if is_truncated(a) || is_truncated(b) => Data::Different,
        (Received(_, a), Received(_, b)) | (Result(a), Result(b)) => payloads(a, b),
        _ => Data::Absent,
    };
    let mismatch = match (a, b) {
        (Received(a, _), Received(b, _)) if a == b => {
            unless(data != Data::Different, Mismatch::ReceivedData)
        }
        // A probe sees only the size.
        (Received(a, x) | Found(a, x), Received(b, y) | Found(b, y)) if a == b => {
            unless(payloads(x, y) != Data::Different, Mismatch::ReceivedData)
        }
        (Received(..) | Found(..), Received(..) | Found(..)) => Some(Mismatch::Message),
        (Result(_), Result(_)) => unless(data != Data::Different, Mismatch::Result),
        _ => unless(a == b, Mismatch::Ending),
    };
    Comparison { mismatch, data }
}

/// Whether a message was too long for its buffer. A text run has no sizes either, but also no tags.
#[inline]
fn is_truncated(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Received(from, payload)
        if payload.bytes.is_none() && from.tag != Tag::Unknown)
}

/// Compares what is known of two calls before they block. `count` sees each pair of operations.
#[inline]
pub fn starts([a, b]: [&Call; 2], mut count: impl FnMut(Data)) -> Option<Mismatch> {
    let mut first = None;
    for pair in a.started.iter().zip(&b.started) {
        let Comparison { mismatch, data } =
            operations([a.function_of(pair.0), b.function_of(pair.1)], pair.into());
        count(data);
        first = first.or(mismatch);
    }
    let is_same_number = a.started.len() == b.started.len();
    (first.or(unless(is_same_number, Mismatch::StartedRequests))).or(details([a, b]))
}

/// A run of format 1 has no digests, and a call whose data was not read may lack one.
#[inline]
pub fn digests_agree(a: Option<u64>, b: Option<u64>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a == b)
}

#[inline]
fn details([a, b]: [&Call; 2]) -> Option<Mismatch> {
    unless(digests_agree(a.arguments, b.arguments), Mismatch::Details)
}

/// Compares what two calls read from a file or a window.
#[inline]
pub fn results([a, b]: [&Call; 2]) -> Option<Mismatch> {
    unless(digests_agree(a.result, b.result), Mismatch::Result)
}

/// Compares what two finished calls gave back, but for the [`clocks`]. For each completion of the
/// first call, `counterparts` gives the operation that stands for it in the second call's run.
#[inline]
pub fn ends(
    [a, b]: [&Call; 2],
    counterparts: impl IntoIterator<Item = Option<OpId>>,
    mut count: impl FnMut(Data),
) -> Option<Mismatch> {
    let is_same_number = a.completed.len() == b.completed.len();
    let mut first = unless(is_same_number, Mismatch::CompletedRequests);
    for ((a, b), counterpart) in a.completed.iter().zip(&b.completed).zip(counterparts) {
        if counterpart != Some(b.op) {
            first = first.or(Some(Mismatch::CompletedRequests));
            continue;
        }
        let Comparison { mismatch, data } = outcomes([&a.outcome, &b.outcome]);
        count(data);
        first = first.or(mismatch);
    }
    first.or(errors([a, b])).or(results([a, b]))
}

#[inline]
pub fn errors([a, b]: [&Call; 2]) -> Option<Mismatch> {
    unless(a.error == b.error, Mismatch::Error)
}

/// This is apart from [`ends`], because two clocks should agree only where a replay forces them.
#[inline]
pub fn clocks([a, b]: [&Call; 2]) -> Option<Mismatch> {
    unless(a.clock == b.clock, Mismatch::Clock)
}

/// The fast path for a blocking send or receive that is about to succeed: the hash that its data
/// must have for it to equal `call`, which has this `index`. `None` if no hash would do.
///
/// `matched` is the envelope of a receive's message, and `None` for a send.
#[inline]
pub fn expected_hash(
    call: &Call,
    index: u64,
    arguments: Option<u64>,
    posted: Envelope,
    matched: Option<Envelope>,
    bytes: u64,
) -> Option<u64> {
    let ([started], [Completion { op, outcome }]) = (&call.started[..], &call.completed[..]) else {
        return None;
    };
    crate::calls::require(digests_agree(call.arguments, arguments))?;
    let (envelope, payload) = match (started, outcome, matched) {
        (Operation::Send(to, payload), Outcome::Done, None) => (to, payload),
        (Operation::Receive(from), Outcome::Received(got, payload), Some(matched))
            if *got == matched =>
        {
            (from, payload)
        }
        _ => return None,
    };
    let is_same = (*envelope, payload.bytes, call.error) == (posted, Some(bytes), 0)
        && (op.call, op.slot) == (index, 0);
    payload.hash.filter(|_| is_same)
}

/// Hashes a completion, so that long rows of them can be compared without keeping them. Equal hashes
/// mean that there is no mismatch. `started` is asked for the operation if the outcome does not name it.
pub fn hash_completion<'a>(
    outcome: &Outcome,
    started: impl FnOnce() -> Option<&'a Operation>,
    hasher: &mut impl Hasher,
) {
    outcome.hash(hasher);
    if *outcome == Outcome::Done {
        started().hash(hasher);
    }
}

//! Finds the other end of a message, within one run.
//!
//! MPI matches the n-th send with one communicator, peer and tag to the n-th posted receive that
//! got such a message, and collectives by their order on the communicator. Both logs are read as
//! far as that message, so nothing need be kept for the millions that nobody asks about.

use std::collections::VecDeque;

use provscope_trace::calls::{
    Call, CallLog, Collective, Entry, Envelope, OpId, Operation, Outcome, Peer, Tag,
};

use crate::align::Alignment;
use crate::os::progress::Progress;
use crate::parse::Run;

/// The rank and call at the other end of the first message that a call starts or completes. For a
/// collective it is the root, or else the next member.
pub fn other_end(
    alignment: &Alignment,
    rank: u32,
    side: usize,
    index: u64,
    progress: &Progress,
) -> Option<(u32, u64)> {
    let run = &alignment.runs[side];
    let call = log_of(run, rank)?.cursor().get(index).ok()??.clone();
    let received = (call.completed.iter()).filter(|done| done.outcome != Outcome::Done);
    let others = call.completed.iter().map(|done| done.op);
    let started = call.operations(index).map(|(op, _)| op);
    let mut operations = received.map(|done| done.op).chain(started).chain(others);
    operations.find_map(|op| other_end_of(run, rank, op, progress))
}

/// The same for one operation.
pub fn other_end_of(run: &Run, rank: u32, op: OpId, progress: &Progress) -> Option<(u32, u64)> {
    let log = log_of(run, rank)?;
    let starter = log.cursor().get(op.call).ok()??.clone();
    let (sends, envelope) = match starter.started.get(op.slot as usize)? {
        Operation::Send(envelope, _) => (true, *envelope),
        Operation::Receive(_) | Operation::Probe(_) => {
            let outcome = |(_, call): (u64, Call)| {
                let done = call.completed.iter().find(|done| done.op == op)?;
                Some(done.outcome)
            };
            (
                false,
                matched(calls(&log, op.call, progress).find_map(outcome)?)?,
            )
        }
        Operation::Collective(share) => return fellow(run, &log, rank, share, progress),
        Operation::Foreign => return None,
    };
    let peer = envelope.peer.rank()?;
    let back = Envelope {
        peer: Peer::Rank(rank),
        ..envelope
    };
    let peer_log = log_of(run, peer)?;
    let here = || transfers(&log, sends, envelope, progress);
    let there = || transfers(&peer_log, !sends, back, progress);
    // Logs without tags leave out some sends too, so counting is sound only if none is missing.
    if envelope.tag == Tag::Unknown && here().count() != there().count() {
        return None;
    }
    let earlier = here().take_while(|other| *other < op).count();
    Some((peer, there().nth(earlier)?.call))
}

fn log_of(run: &Run, rank: u32) -> Option<CallLog> {
    (rank < run.rank_count).then(|| run.rank_without_blocks(rank).calls)?
}

/// Ends early at damage, or when cancelled.
fn calls(log: &CallLog, from: u64, progress: &Progress) -> impl Iterator<Item = (u64, Call)> {
    let entries = log.entries_from(from).map_while(Result::ok);
    (entries.take_while(|_| progress.check().is_ok())).filter_map(|entry| match entry {
        Entry::Call(index, call) => Some((index, call)),
        Entry::Repeat(_) => None,
    })
}

fn matched(outcome: Outcome) -> Option<Envelope> {
    match outcome {
        Outcome::Received(envelope, _) | Outcome::Found(envelope, _) => Some(envelope),
        _ => None,
    }
}

/// The sends or the receives that carried a message with this envelope, in the order of posting.
fn transfers(
    log: &CallLog,
    sends: bool,
    wanted: Envelope,
    progress: &Progress,
) -> impl Iterator<Item = OpId> {
    let may_carry = move |operation: &Operation| match operation {
        Operation::Send(to, _) => sends && *to == wanted,
        Operation::Receive(from) => {
            !sends
                && from.comm == wanted.comm
                && (from.peer == wanted.peer || matches!(from.peer, Peer::Any | Peer::Unknown))
                && (from.tag == wanted.tag || from.tag == Tag::Any)
        }
        _ => false,
    };
    let did_carry = move |outcome| match sends {
        true => outcome == Outcome::Done,
        false => matched(outcome) == Some(wanted),
    };
    let mut calls = calls(log, 0, progress).fuse();
    // Each with whether it did carry one, once that is known.
    let mut posted = VecDeque::<(OpId, Option<bool>)>::new();
    let next_posted = move || {
        while posted.front().is_none_or(|(_, known)| known.is_none())
            && let Some((index, call)) = calls.next()
        {
            let started = call.operations(index).filter(|(_, new)| may_carry(new));
            posted.extend(started.map(|(op, _)| (op, None)));
            for done in &call.completed {
                if let Ok(at) = posted.binary_search_by_key(&done.op, |(op, _)| *op) {
                    posted[at].1.get_or_insert(did_carry(done.outcome));
                }
            }
        }
        posted.pop_front()
    };
    std::iter::from_fn(next_posted)
        .filter_map(move |(op, known)| known.unwrap_or(sends).then_some(op))
}

fn fellow(
    run: &Run,
    log: &CallLog,
    rank: u32,
    share: &Collective,
    progress: &Progress,
) -> Option<(u32, u64)> {
    let members = &log.communicator(share.comm)?.members;
    let next = || members.get((members.position(rank)? + 1) % members.len() as u32);
    let peer = (share.root.rank().filter(|root| *root != rank)).or_else(next)?;
    let is_the_same = |operation: &Operation| {
        matches!(operation, Operation::Collective(other)
            if (other.comm, other.sequence) == (share.comm, share.sequence))
    };
    let peer_log = log_of(run, peer)?;
    let mut calls = calls(&peer_log, 0, progress);
    let (index, _) = calls.find(|(_, call)| call.started.iter().any(is_the_same))?;
    Some((peer, index))
}

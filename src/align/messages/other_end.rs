//! Finds the other end of a message, within one run.
//!
//! Both logs are read as far as that message, so nothing is stored for the millions that nobody
//! asks about.

use provscope_trace::calls::{CallLog, Collective, Entry, OpId, Operation, Outcome, Tag};
use provscope_trace::matching::{End, Matcher, Message};
use smallvec::SmallVec;

use crate::os::progress::Progress;
use crate::parse::Run;

/// The rank and call at the other end of the first message that a call starts or completes. For a
/// collective it is the root, or else the next member.
pub fn other_end(run: &Run, rank: u32, index: u64, progress: &Progress) -> Option<(u32, u64)> {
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
    if let Operation::Collective(share) = starter.started.get(op.slot as usize)? {
        return other_member(run, &log, rank, share, progress);
    }
    let is_cancelled = &|| progress.check().is_err();
    let (found, own) = messages(&log, rank, is_cancelled).find(|(other, _)| *other >= op)?;
    (found == op).then_some(())?;
    let (peer, own_end, peer_end) = match own.end {
        End::Send => (own.channel.to, End::Send, End::Receive),
        End::Receive | End::Probe => (own.channel.from, End::Receive, End::Send),
    };
    let peer_log = log_of(run, peer)?;
    let on_channel = |log, rank, end| {
        let all = messages(log, rank, is_cancelled);
        all.filter(move |(_, message)| (message.channel, message.end) == (own.channel, end))
    };
    let there = || on_channel(&peer_log, peer, peer_end);
    // Logs without tags leave out some sends too, so counting is sound only if none is missing.
    if own.channel.tag == Tag::Unknown && on_channel(&log, rank, own_end).count() != there().count()
    {
        return None;
    }
    let (other, _) = there().find(|(_, message)| message.number == own.number)?;
    Some((peer, other.call))
}

fn log_of(run: &Run, rank: u32) -> Option<CallLog> {
    (rank < run.rank_count).then(|| run.rank_without_blocks(rank).calls)?
}

/// A rank's ends of messages in the order of posting, up to any damage.
fn messages<'a>(
    log: &CallLog,
    rank: u32,
    is_cancelled: &'a dyn Fn() -> bool,
) -> impl Iterator<Item = (OpId, Message)> + use<'a> {
    let mut matcher = Matcher::new(log, rank, is_cancelled);
    let of_next_call = move || -> Option<SmallVec<[_; 1]>> {
        let matched = matcher.advance().ok()??;
        let call = matched.entry.indices().start;
        let started = (0..).map(|slot| OpId { call, slot }).zip(&matched.started);
        let ends = started.filter_map(|(op, started)| Some((op, started.message?)));
        Some(ends.collect())
    };
    std::iter::from_fn(of_next_call).flatten()
}

fn other_member(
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
    let entries = log_of(run, peer)?.entries().map_while(Result::ok);
    let mut entries = entries.take_while(|_| progress.check().is_ok());
    entries.find_map(|entry| match entry {
        Entry::Call(index, call) if call.started.iter().any(is_the_same) => Some((peer, index)),
        _ => None,
    })
}

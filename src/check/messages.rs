//! Messages that were never received, that were too long, or that just missed their receive.

use itertools::Itertools;
use provscope_trace::calls::{Entry, Envelope, OpId, Operation, Peer};
use provscope_trace::matching::{Channel, End, Matcher, overlap};

use super::Found;
use super::locate::{self, Locator};
use super::survey::{Job, Open};
use super::waits::Waits;
use crate::findings::words::calls::{peer, tag};
use crate::findings::words::counted;
use crate::findings::{Fault, FaultKind};

/// Each takes a second reading of its sender.
const MAX_TOLD: usize = 32;

/// The index and the size of the send that is so many from the end of its channel.
fn send_on(locator: &Locator, channel: Channel, from_end: i64) -> Option<(u64, u64)> {
    let log = locator.log(channel.from)?;
    let (mut matcher, mut latest) = (
        Matcher::new(&log, channel.from, &|| false),
        std::collections::VecDeque::new(),
    );
    while let Ok(Some(matched)) = matcher.advance() {
        let Entry::Call(index, _) = matched.entry else {
            continue;
        };
        for message in matched
            .sent()
            .filter(|it| it.channel == channel && it.end == End::Send)
        {
            latest.push_front((*index, message.bytes.unwrap_or(0)));
            latest.truncate(from_end as usize);
        }
    }
    latest.pop_back()
}

fn first_pending(job: &Job, locator: &Locator, channel: Channel) -> Option<(u64, u64)> {
    send_on(locator, channel, *job.messages.surplus.get(&channel)?)
}

pub(super) fn find_unreceived<'a>(job: &'a Job, locator: &Locator, found: &mut Found) {
    let lost = |(channel, count): (&'a Channel, &i64)| {
        let receiver = job.ranks.get(channel.to as usize)?;
        let is_known =
            receiver.has_reached_finalize && receiver.is_whole && !receiver.has_failed_receive;
        (*count > 0 && is_known && job.rank(channel.from).is_whole).then_some(())?;
        // Each wildcard that was left open may have taken one.
        let may_take = |it: &&Open| matches!(it.operation, Operation::Receive(from) if it.place.is_none() && overlap(from, channel.source()));
        let count = count - receiver.open.iter().filter(may_take).count() as i64;
        (count > 0).then_some((channel, count))
    };
    for (channel, count) in job
        .messages
        .surplus
        .iter()
        .filter_map(lost)
        .k_smallest(MAX_TOLD)
    {
        let Some((index, bytes)) = send_on(locator, *channel, count) else {
            continue;
        };
        let what = format!(
            "rank {} never received this message of {},{}",
            channel.to,
            counted(bytes, "byte"),
            tag(channel.tag)
        );
        let more = (count > 1).then(|| {
            format!(
                "nor {} with that tag",
                counted(count as u64 - 1, "later one")
            )
        });
        let fault = Fault::new(
            FaultKind::Unreceived,
            locator.at_call(channel.from, index, what),
        );
        found.faults.push(
            Fault {
                beside: Some(channel.to),
                ..fault
            }
            .with(more),
        );
    }
}

/// Looks for a message that a stuck or failed receive would have taken but for its tag or its
/// communicator. If there is one, the fault moves to whichever of the two is new to the job.
pub fn lead_with_near_miss(
    fault: &mut Fault,
    job: &Job,
    waits: &Waits,
    locator: &Locator,
    rank: u32,
    receive: &Open,
) -> bool {
    let (Operation::Receive(from) | Operation::Probe(from)) = receive.operation else {
        return false;
    };
    let has_received = receive.place.is_some_and(|(_, number, _)| number > 0);
    let is_stray = |it: &Channel| !job.messages.wanted_tags.contains(&it.tag);
    let is_near = |it: &Channel| {
        [Peer::Any, Peer::Rank(it.from)].contains(&from.peer)
            && !overlap(it.source(), from)
            && (it.comm == from.comm || it.tag == from.tag)
    };
    // A receive that has worked before, and a message that others wait for, are merely out of turn.
    let near = waits
        .pending_for(rank)
        .filter(is_near)
        .filter(|it| is_stray(it) || !has_received)
        .min_by_key(|it| !is_stray(it));
    let Some((channel, (index, _))) =
        near.and_then(|it| Some((it, first_pending(job, locator, it)?)))
    else {
        return false;
    };
    let sent = if channel.tag == from.tag {
        " on another communicator".to_owned()
    } else {
        format!(" with{}", tag(channel.tag))
    };
    let (at, other) = match has_received {
        true => (
            locator.at_call(
                channel.from,
                index,
                format!("this message to rank {rank}{sent} is never received"),
            ),
            format!(
                "rank {rank} asks for{} in {}",
                tag(from.tag),
                locator.name(rank, receive.op.call)
            ),
        ),
        false => (
            locator.at_call(
                rank,
                receive.op.call,
                format!(
                    "this asks {} for{}, which it never sent",
                    peer(from.peer),
                    tag(from.tag)
                ),
            ),
            format!(
                "rank {} sent a message{sent} in {}",
                channel.from,
                locator.name(channel.from, index)
            ),
        ),
    };
    locate::move_to(fault, at);
    fault.details.insert(0, other);
    fault.ranks = [fault.at.rank()].into_iter().collect();
    fault.beside = Some(if has_received { rank } else { channel.from });
    true
}

/// A receive whose message is longer than its buffer, and those two sizes in words. `rooms` has
/// the sizes of the latest buffers.
pub fn truncated<'a>(
    job: &'a Job,
    waits: &Waits,
    locator: &Locator,
    rank: u32,
    rooms: &[(OpId, u64)],
) -> Option<(&'a Open, String)> {
    let check = |open: &'a Open| {
        let Operation::Receive(from @ Envelope { .. }) = open.operation else {
            return None;
        };
        let room = rooms.iter().find(|(op, _)| *op == open.op)?.1;
        let surplus = |channel| job.messages.surplus.get(&channel).copied().unwrap_or(0);
        let own = open
            .place
            .map(|(channel, _, later)| (channel, surplus(channel) + later as i64));
        let any = waits
            .pending(rank, from)
            .filter(|_| own.is_none())
            .map(|it| (it, surplus(it)));
        own.into_iter()
            .chain(any)
            .filter(|it| it.1 > 0)
            .take(MAX_TOLD)
            .find_map(|(channel, from_end)| {
                let (index, bytes) =
                    send_on(locator, channel, from_end).filter(|it| it.1 > room)?;
                let sent = format!(
                    "rank {} sent {} in {}",
                    channel.from,
                    counted(bytes, "byte"),
                    locator.name(channel.from, index)
                );
                Some((
                    open,
                    format!(
                        "the receive has room for {}, but {sent}",
                        counted(room, "byte")
                    ),
                ))
            })
    };
    job.rank(rank).open.iter().rev().take(256).find_map(check)
}

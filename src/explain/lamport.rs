//! A Lamport clock over the messages of one phase of a run.

use std::hash::BuildHasher;

use provscope_trace::calls::Entry;
use provscope_trace::matching::{Matcher, Message};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::align::messages::phases_ended;
use crate::parse::Run;

/// Past so many messages in all, each later call counts as one tick.
const MAX_EVENTS: usize = 1 << 21;

/// One end of a message.
struct Event {
    call: u64,
    message: u64,
    is_send: bool,
    time: u64,
}

/// The time at which each of these ranks had made so many calls. All are in that `phase`.
pub(super) fn times(run: &Run, phase: u64, moments: &[(u32, u64)]) -> Vec<u64> {
    let most = (MAX_EVENTS / run.rank_count as usize).max(1);
    let ranks = (0..run.rank_count).into_par_iter();
    let mut ranks: Vec<_> = ranks.map(|rank| events(run, rank, phase, most)).collect();
    tick(&mut ranks);
    let time = |&(rank, calls): &(u32, u64)| {
        let events = &ranks[rank as usize];
        match events.partition_point(|event| event.call < calls) {
            0 => 0,
            before if before >= most => events[before - 1].time + calls - events[before - 1].call,
            before => events[before - 1].time,
        }
    };
    moments.iter().map(time).collect()
}

fn events(run: &Run, rank: u32, phase: u64, most: usize) -> Vec<Event> {
    let (mut events, mut phases) = (Vec::new(), 0);
    let Some(log) = run.rank_without_blocks(rank).calls else {
        return events;
    };
    let mut matcher = Matcher::new(&log, rank, &|| false);
    while phases <= phase
        && events.len() < most
        && let Ok(Some(matched)) = matcher.advance()
    {
        let Entry::Call(index, call) = matched.entry else {
            continue;
        };
        let event = |it: &Message, is_send| Event {
            call: *index,
            message: FxBuildHasher.hash_one((it.channel, it.number)),
            is_send,
            time: 0,
        };
        if phases == phase {
            events.extend(matched.sent().map(|it| event(it, true)));
            events.extend(matched.arrived.iter().map(|(_, it)| event(it, false)));
        }
        phases += phases_ended(&log, call, run.rank_count);
    }
    events
}

/// A message that was sent before the phase holds nobody up.
fn tick(ranks: &mut [Vec<Event>]) {
    let sends = ranks.iter().flatten().filter(|event| event.is_send);
    let mut sent: FxHashMap<u64, Option<u64>> = sends.map(|event| (event.message, None)).collect();
    let mut waiting = FxHashMap::default();
    // Each is a rank, its next event, and its time.
    let mut ready = Vec::from_iter((0..ranks.len()).map(|rank| (rank, 0, 0)));
    while let Some((rank, next, mut time)) = ready.pop() {
        for (at, event) in ranks[rank].iter_mut().enumerate().skip(next) {
            match sent.get(&event.message).filter(|_| !event.is_send) {
                Some(None) => {
                    waiting.insert(event.message, (rank, at, time));
                    break;
                }
                then => time = time.max(then.copied().flatten().unwrap_or(0)) + 1,
            }
            event.time = time;
            if event.is_send {
                sent.insert(event.message, Some(time));
                ready.extend(waiting.remove(&event.message));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relayed_message_arrives_later_than_its_rank_alone_would_say() {
        let event = |(message, is_send)| Event {
            call: 0,
            message,
            is_send,
            time: 0,
        };
        let ranks = [
            vec![(9, false), (1, true)],
            vec![(1, false), (2, true)],
            vec![(2, false)],
        ];
        let mut ranks = ranks.map(|events| Vec::from_iter(events.into_iter().map(event)));
        tick(&mut ranks);
        assert_eq!(ranks.map(|events| events.last().unwrap().time), [2, 4, 5]);
    }
}

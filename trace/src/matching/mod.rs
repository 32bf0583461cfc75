//! Which send a receive took, and which shares make up one collective.
//!
//! MPI does not let messages overtake on a [`Channel`], so the n-th send goes to the n-th receive,
//! in the order of posting, that took a message from that channel. Each rank can therefore number
//! its own ends, and two ends with one channel and number are one message. Collectives are matched
//! by their order on the communicator.
//!
//! A live rank counts into a [`Traffic`]. A [`Matcher`] does the same for a finished log.

mod matcher;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::calls::{CommId, Envelope, Peer, Tag};

pub use matcher::{End, Matched, Matcher, Message, Started};

/// Whether one message could fit both envelopes. Either may have wildcards.
#[inline]
pub fn overlap(a: Envelope, b: Envelope) -> bool {
    a.comm == b.comm
        && (a.peer == b.peer || a.peer == Peer::Any || b.peer == Peer::Any)
        && (a.tag == b.tag || a.tag == Tag::Any || b.tag == Tag::Any)
}

/// Messages arrive in the order of sending if they agree in all of this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Channel {
    pub comm: CommId,
    pub from: u32,
    pub to: u32,
    pub tag: Tag,
}

impl Channel {
    /// The channel of a send by `rank`. `None` if it goes to no rank of the job.
    pub fn of_send(rank: u32, to: Envelope) -> Option<Self> {
        let Envelope { comm, peer, tag } = to;
        let (from, to) = (rank, peer.rank()?);
        (tag != Tag::Any).then_some(Self {
            comm,
            from,
            to,
            tag,
        })
    }

    /// The channel of a receive by `rank`. `None` also if `from` has a wildcard.
    pub fn of_receive(rank: u32, from: Envelope) -> Option<Self> {
        let back = Self::of_send(rank, from)?;
        let (from, to) = (back.to, back.from);
        Some(Self { from, to, ..back })
    }

    /// The envelope that the receiver sees.
    pub fn source(self) -> Envelope {
        let (comm, peer, tag) = (self.comm, Peer::Rank(self.from), self.tag);
        Envelope { comm, peer, tag }
    }
}

/// What one rank has sent, received and entered so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Traffic {
    sent: FxHashMap<Envelope, u64>,
    /// The count, and the posting order of the latest receive in it.
    received: FxHashMap<Envelope, (u64, u64)>,
    pub collectives: Collectives,
}

impl Traffic {
    /// Counts a send, and gives its number on its channel.
    #[inline]
    pub fn send(&mut self, to: Envelope) -> u64 {
        let count = self.sent.entry(to).or_default();
        *count += 1;
        *count - 1
    }

    /// Takes back a send that was cancelled.
    pub fn cancel_send(&mut self, to: Envelope) {
        self.sent.entry(to).and_modify(|count| *count -= 1);
    }

    /// Counts a message that was taken by the receive with this place in the `order` of posting.
    /// Gives its number on its channel, if receives are counted in that order.
    #[inline]
    pub fn receive(&mut self, from: Envelope, order: u64) -> u64 {
        let (count, latest) = self.received.entry(from).or_default();
        (*count, *latest) = (*count + 1, order.max(*latest));
        *count - 1
    }

    /// How many messages were taken from a source.
    pub fn received(&self, from: Envelope) -> u64 {
        self.received.get(&from).map_or(0, |(count, _)| *count)
    }

    /// The counts of the channels on which `rank` sent, and of those on which it received.
    pub fn balances(&self, rank: u32) -> impl Iterator<Item = Balance> {
        let balance = |channel, sent, received| Balance {
            channel,
            sent,
            received,
        };
        let sent = (self.sent.iter())
            .filter_map(move |(to, count)| Some(balance(Channel::of_send(rank, *to)?, *count, 0)));
        let received = (self.received.iter()).filter_map(move |(from, (count, _))| {
            Some(balance(Channel::of_receive(rank, *from)?, 0, *count))
        });
        sent.chain(received)
    }

    /// The sources of messages that were taken by receives posted later than `order`.
    pub fn received_after(&self, order: u64) -> impl Iterator<Item = Envelope> {
        let sources = self.received.iter();
        sources.filter_map(move |(from, (_, latest))| (*latest > order).then_some(*from))
    }
}

/// Both ends' counts of one channel. If more were sent than received, the rest are in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Balance {
    pub channel: Channel,
    pub sent: u64,
    pub received: u64,
}

/// Every channel that has a send, in no order. `ranks` is the traffic of the whole job, by rank.
pub fn balances(ranks: &[&Traffic]) -> impl Iterator<Item = Balance> {
    (0..).zip(ranks).flat_map(move |(rank, traffic)| {
        traffic.sent.iter().filter_map(move |(to, &sent)| {
            let channel = Channel::of_send(rank, *to)?;
            let received = ranks.get(channel.to as usize)?.received(channel.source());
            Some(Balance {
                channel,
                sent,
                received,
            })
        })
    })
}

/// How many collectives a rank has entered on each communicator.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Collectives(FxHashMap<CommId, u64>);

impl Collectives {
    /// Notes the collective that has `sequence` others before it on the communicator.
    #[inline]
    pub fn enter(&mut self, comm: CommId, sequence: u64) {
        self.0.insert(comm, sequence.saturating_add(1));
    }

    pub fn has_entered(&self, comm: CommId, sequence: u64) -> bool {
        self.0.get(&comm).is_some_and(|count| *count > sequence)
    }
}

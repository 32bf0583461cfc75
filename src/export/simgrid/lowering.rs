//! Collectives as messages, for those that the replayer has no action for.
//!
//! The commonest blocking ones take a logarithmic number of rounds, as in a real MPI. The others
//! send each block straight to its destination. A non-blocking one has no choice: nothing would
//! drive a second round while its rank waits elsewhere.

use provscope_trace::calls::{Class, Flow, Function, Peer};

use super::actions::Transfer;
use super::collectives::Share;

/// The transfers of a round go side by side. A non-blocking collective has one round.
pub fn rounds(share: &Share, rank: u32, tag: u32) -> Vec<Vec<Transfer>> {
    let position = |rank| Some(share.comm.members.position(rank)? as usize);
    let member = Member {
        share,
        rank,
        tag,
        size: share.comm.members.len(),
        index: position(rank).unwrap_or(0),
    };
    let root = share.collective.root.rank().and_then(position);
    match (share.function, root) {
        _ if !share.comm.remote.is_empty() => vec![member.direct()],
        (Function::Bcast, Some(root)) => member.tree(root, true),
        (Function::Reduce, Some(root)) => member.tree(root, false),
        (Function::Allreduce, _) => member.dissemination(),
        (function, _) if function.class() == Class::Collective(Flow::None) => {
            member.dissemination()
        }
        _ => vec![member.direct()],
    }
}

struct Member<'a> {
    share: &'a Share<'a>,
    rank: u32,
    tag: u32,
    size: usize,
    index: usize,
}

impl Member<'_> {
    /// A transfer of all the data with the member at this distance.
    fn with(&self, distance: usize, is_send: bool) -> Transfer {
        let index = (self.index + distance) % self.size;
        Transfer {
            is_send,
            peer: (self.share.comm.members.get(index as u32)).unwrap_or(self.rank),
            tag: self.tag,
            bytes: self.share.contribution().max(self.share.result),
        }
    }

    fn distances(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.size.next_power_of_two().ilog2()).map(|round| 1 << round)
    }

    fn dissemination(&self) -> Vec<Vec<Transfer>> {
        let size = self.size;
        let round = |distance| vec![self.with(distance, true), self.with(size - distance, false)];
        self.distances().map(round).collect()
    }

    /// A binomial tree, from the root or towards it.
    fn tree(&self, root: usize, outwards: bool) -> Vec<Vec<Transfer>> {
        let size = self.size;
        let from_root = (self.index + size - root) % size;
        let round = |distance| match from_root / distance {
            0 if from_root + distance < size => Some(vec![self.with(distance, outwards)]),
            1 => Some(vec![self.with(size - distance, !outwards)]),
            _ => None,
        };
        let mut rounds: Vec<_> = self.distances().filter_map(round).collect();
        if !outwards {
            rounds.reverse();
        }
        rounds
    }

    fn direct(&self) -> Vec<Transfer> {
        let (comm, root) = (self.share.comm, self.share.collective.root);
        let group = if comm.remote.is_empty() {
            &comm.members
        } else {
            &comm.remote
        };
        let all: Vec<_> = group.iter().map(Peer::Rank).collect();
        let (is_root, root) = (root == Peer::Rank(self.rank), [root]);
        let (destinations, sources): (&[Peer], &[Peer]) = match self.share.function.flow() {
            Some(Flow::FromRoot) if is_root => (&all, &[]),
            Some(Flow::FromRoot) => (&[], &root),
            Some(Flow::ToRoot) if is_root => (&[], &all),
            Some(Flow::ToRoot) => (&root, &[]),
            Some(Flow::Prefix) => {
                let (before, after) = all.split_at(self.index.min(all.len()));
                (after, before)
            }
            Some(Flow::Neighbors) => (&comm.destinations, &comm.sources),
            Some(Flow::All | Flow::None) | None => (&all, &all),
        };
        let transfer = |is_send, peer: &Peer, bytes| {
            let peer = peer.rank().filter(|&peer| peer != self.rank)?;
            Some(Transfer {
                is_send,
                peer,
                tag: self.tag,
                bytes,
            })
        };
        let receive = |peer| transfer(false, peer, self.share.result);
        let send = |(nth, peer)| transfer(true, peer, self.block(nth, destinations.len()));
        let receives = sources.iter().map(receive);
        let sends = destinations.iter().enumerate().map(send);
        receives.chain(sends).flatten().collect()
    }

    /// The bytes for the `nth` of so many destinations.
    fn block(&self, nth: usize, destinations: usize) -> u64 {
        use Function::*;
        let share = self.share;
        let listed = |counts: &[u64]| counts.get(nth).copied();
        match share.function {
            Scatter | Iscatter | Alltoall | Ialltoall | ReduceScatterBlock
            | IreduceScatterBlock => share.contribution() / destinations as u64,
            // The counts of an intercommunicator's other group are not known here.
            ReduceScatter | IreduceScatter if !share.comm.remote.is_empty() => 0,
            ReduceScatter | IreduceScatter => listed(share.received()).unwrap_or(0),
            _ => listed(share.sent()).unwrap_or(share.contribution()),
        }
    }
}

//! The operations under way in two runs, each beside its counterpart.

use provscope_trace::calls::{
    Call, CommId, Completion, Envelope, OpId, Operation, Outcome, Payload, Peer,
};
use rustc_hash::FxHashMap;

use super::difference::address;
use super::{Direction, Message};
use crate::findings::place::Caller;

/// Names an operation and its counterpart together.
pub(super) type PairId = u64;

/// One run's side of an operation.
#[derive(Clone)]
pub(super) struct Started {
    pub operation: Operation,
    /// As it was started.
    pub message: Message,
    pub caller: Caller,
    /// The outcome, and the message as it was matched.
    pub outcome: Option<(Outcome, Message)>,
    is_over: bool,
}

#[derive(Default)]
pub(super) struct Pair {
    pub sides: [Option<Started>; 2],
    /// It has been found to differ, or to have no counterpart, so its outcome says nothing new.
    pub is_settled: bool,
}

#[derive(Default)]
pub(super) struct Operations {
    pairs: FxHashMap<PairId, Pair>,
    ids: [FxHashMap<OpId, PairId>; 2],
    next_id: PairId,
    /// How many operations each run has had with each peer.
    counts: [FxHashMap<(Direction, CommId, Peer), u64>; 2],
}

impl Operations {
    pub fn new_pair(&mut self) -> PairId {
        self.next_id += 1;
        self.next_id
    }

    /// `None` once it is over.
    pub fn pair(&mut self, id: PairId) -> Option<&mut Pair> {
        self.pairs.get_mut(&id)
    }

    #[cfg(test)]
    pub fn held(&self) -> usize {
        self.pairs.len() + self.ids[0].len() + self.ids[1].len()
    }

    pub fn get(&self, side: usize, op: OpId) -> Option<(PairId, &Pair)> {
        let id = *self.ids[side].get(&op)?;
        Some((id, self.pairs.get(&id)?))
    }

    pub fn start(&mut self, id: PairId, side: usize, op: OpId, call: &Call) {
        let operation = call.started[op.slot as usize].clone();
        let mut message = Message::of_call(op.call, call.function_of(&operation));
        message.op = op;
        (message.direction, message.envelope) = address(&operation);
        if let Operation::Send(_, payload) = operation {
            (message.payload, message.sequence) = (payload, self.count(side, &message, 1));
        } else if let Operation::Collective(share) = &operation {
            (message.payload, message.sequence) = (share.contribution, share.sequence);
            message.operator = share.operator;
        }
        self.ids[side].insert(op, id);
        self.pairs.entry(id).or_default().sides[side] = Some(Started {
            operation,
            message,
            caller: (call.site, call.stack),
            outcome: None,
            is_over: false,
        });
    }

    /// Notes an outcome, and gives the pair that it belongs to.
    pub fn complete(&mut self, side: usize, completion: &Completion) -> Option<PairId> {
        let (id, pair) = self.get(side, completion.op)?;
        let started = pair.sides[side].as_ref()?;
        let is_probe = matches!(started.operation, Operation::Probe(_));
        let mut message = started.message;
        match completion.outcome {
            Outcome::Received(envelope, payload) | Outcome::Found(envelope, payload) => {
                let is_taken = matches!(completion.outcome, Outcome::Received(..));
                (message.envelope, message.payload) = (envelope, payload);
                message.sequence = self.count(side, &message, is_taken.into());
            }
            Outcome::Result(payload) => message.payload = payload,
            Outcome::Cancelled | Outcome::Failed => {
                (message.direction, message.payload) = (Direction::Neither, Payload::default());
            }
            // `MPI_Request_get_status` has given the real outcome already.
            Outcome::Done if started.outcome.is_some() => return None,
            Outcome::Done => {}
        }
        let started = self.pair(id)?.sides[side].as_mut()?;
        started.outcome = Some((completion.outcome, message));
        started.is_over = is_probe || !matches!(completion.outcome, Outcome::Found(..));
        Some(id)
    }

    /// The program has let go of an operation, whose outcome will never be known.
    pub fn abandon(&mut self, side: usize, op: OpId) {
        if let Some(&id) = self.ids[side].get(&op)
            && let Some(started) = self.pair(id).and_then(|pair| pair.sides[side].as_mut())
        {
            started.is_over = true;
            self.drop_if_over(id);
        }
    }

    /// Forgets a pair if no more can come of it.
    pub fn drop_if_over(&mut self, id: PairId) {
        let is_over = |pair: &Pair| {
            (pair.sides.iter()).all(|side| side.as_ref().map_or(pair.is_settled, |it| it.is_over))
        };
        if self.pairs.get(&id).is_some_and(is_over)
            && let Some(pair) = self.pairs.remove(&id)
        {
            for (ids, started) in self.ids.iter_mut().zip(pair.sides) {
                if let Some(started) = started {
                    ids.remove(&started.message.op);
                }
            }
        }
    }

    /// Adds to the count for the message's peer, and gives what it was before.
    fn count(&mut self, side: usize, message: &Message, added: u64) -> u64 {
        let Envelope { comm, peer, .. } = message.envelope;
        let count = self.counts[side].entry((message.direction, comm, peer));
        let count = count.or_default();
        *count += added;
        *count - added
    }
}

//! How one operation differs between the runs.

use provscope_trace::calls::{
    CommId, Envelope, Function, OpId, Operation, Operator, Payload, Peer, Tag,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    pub how: How,
    /// In each run that has it.
    pub messages: [Option<Message>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum How {
    /// A send had other data or another destination.
    Sent,
    /// The rank gave a collective other data, or another root or operator.
    Contributed,
    /// A receive, probe or wait asked for something else, or a call failed in one run.
    Asked,
    /// Other data came from the same sender.
    Received,
    /// A collective gave another result.
    Result,
    /// A wildcard matched another message, or a completion call picked another request.
    Matched,
    /// A poll found something in one run only.
    Polled,
    /// Only one run has the operation.
    Alone,
}

impl How {
    /// Whether the difference came to the rank, and not from it.
    pub fn is_incoming(self) -> bool {
        matches!(
            self,
            Self::Received | Self::Result | Self::Matched | Self::Polled
        )
    }
}

/// One run's side of a difference.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Message {
    /// The index of the call that started or picked it.
    pub call: u64,
    pub function: Function,
    pub op: OpId,
    pub direction: Direction,
    /// For a collective, the peer is its root.
    pub envelope: Envelope,
    pub payload: Payload,
    /// Of a reduction.
    pub operator: Option<Operator>,
    /// How many collectives on the communicator, or messages with this peer, came before it.
    pub sequence: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Direction {
    Send,
    Receive,
    Collective,
    /// No data moves.
    Neither,
}

const NOWHERE: Envelope = Envelope {
    comm: CommId::WORLD,
    peer: Peer::Null,
    tag: Tag::Unknown,
};

/// Which way an operation's data goes, and with whom. A probe counts as a receive.
pub(super) fn address(operation: &Operation) -> (Direction, Envelope) {
    match operation {
        Operation::Send(to, _) => (Direction::Send, *to),
        Operation::Receive(from) | Operation::Probe(from) => (Direction::Receive, *from),
        Operation::Collective(share) => {
            let (comm, peer, tag) = (share.comm, share.root, Tag::Unknown);
            (Direction::Collective, Envelope { comm, peer, tag })
        }
        Operation::Foreign => (Direction::Neither, NOWHERE),
    }
}

impl Message {
    /// Stands for a call that moves no data.
    pub(super) fn of_call(call: u64, function: Function) -> Self {
        Self {
            call,
            function,
            op: OpId { call, slot: 0 },
            direction: Direction::Neither,
            envelope: NOWHERE,
            payload: Payload::default(),
            operator: None,
            sequence: 0,
        }
    }

    /// The same operation, as another call reported it.
    pub(super) fn picked_by(mut self, call: u64, function: Function) -> Self {
        (self.call, self.function) = (call, function);
        self
    }
}

impl Difference {
    /// The first run that has the operation, and its side of it.
    pub fn leader(&self) -> (usize, &Message) {
        self.sides().next().expect("one run has the operation")
    }

    pub fn sides(&self) -> impl Iterator<Item = (usize, &Message)> {
        let sides = self.messages.iter().enumerate();
        sides.filter_map(|(side, message)| Some((side, message.as_ref()?)))
    }
}

//! Turns log lines into calls, by following each request from its address.
//!
//! A log has no communicators, sizes or payloads, and tags only for probes.

use provscope_trace::calls::{
    Call, CommId, Completion, Envelope, Function, OpId, Operation, Outcome, Payload, Peer, Tag,
};
use rustc_hash::FxHashMap;

use super::line::{Action, Finished};

#[derive(Default)]
pub struct Requests {
    active: FxHashMap<Box<str>, (OpId, Operation)>,
    persistent: FxHashMap<Box<str>, Operation>,
}

impl Requests {
    /// Adds what a line says to the call that will get this index.
    pub fn apply(&mut self, action: Action, call: &mut Call, index: u64) {
        match action {
            Action::Receive { source } => {
                let outcome = Outcome::Received(envelope(matched(source)), Payload::default());
                start_and_complete(call, Operation::Receive(envelope(Peer::Unknown)), outcome);
            }
            Action::Request { peer, request } => self.make(request, peer, call, index),
            Action::Start(requests) => {
                for request in requests {
                    let operation = self.persistent.get(request).unwrap_or(&Operation::Foreign);
                    self.start(request, operation.clone(), call, index);
                }
            }
            Action::Complete(all) => all.into_iter().for_each(|one| self.complete(one, call)),
            Action::Served(one) => self.complete(one, call),
            Action::Touch(request) => {
                call.given
                    .extend(self.active.get(request).map(|(op, _)| *op));
                if call.function == Function::RequestFree {
                    self.active.remove(request);
                    self.persistent.remove(request);
                }
            }
            Action::Probe { posted, tag, found } => probe(posted, tag, found, call),
        }
    }

    fn make(&mut self, request: &str, peer: i32, call: &mut Call, index: u64) {
        let operation = match call.function {
            Function::Irecv | Function::RecvInit => Operation::Receive(envelope(posted(peer))),
            _ => Operation::Send(envelope(matched(peer)), Payload::default()),
        };
        match call.function {
            Function::SendInit | Function::RecvInit => {
                _ = self.persistent.insert(request.into(), operation)
            }
            _ => self.start(request, operation, call, index),
        }
    }

    fn start(&mut self, request: &str, operation: Operation, call: &mut Call, index: u64) {
        let op = OpId {
            call: index,
            slot: call.started.len() as u32,
        };
        self.active.insert(request.into(), (op, operation.clone()));
        call.started.push(operation);
    }

    fn complete(&mut self, finished: Finished, call: &mut Call) {
        let received = |posted: Peer| {
            // `MPI_Testsome` may log a wrong source, so one that was posted counts for more.
            let peer = posted.rank().map_or(matched(finished.source), Peer::Rank);
            Outcome::Received(envelope(peer), Payload::default())
        };
        match self.active.remove(finished.request) {
            Some((op, operation)) => {
                let outcome = match operation {
                    Operation::Receive(posted) => received(posted.peer),
                    _ => Outcome::Done,
                };
                call.given.push(op);
                call.completed.push(Completion { op, outcome });
            }
            // The program moved the request, or made it with a call that is not logged.
            None if finished.has_sender => {
                let operation = Operation::Receive(envelope(Peer::Unknown));
                start_and_complete(call, operation, received(Peer::Unknown));
            }
            None => start_and_complete(call, Operation::Foreign, Outcome::Done),
        }
    }
}

fn probe(source: i32, tag: i32, found: Option<i32>, call: &mut Call) {
    let tag = u32::try_from(tag).map_or(Tag::Any, Tag::Value);
    let wanted = tagged(posted(source), tag);
    call.started.push(Operation::Probe(wanted));
    if let Some(source) = found {
        let tag = if tag == Tag::Any { Tag::Unknown } else { tag };
        let outcome = Outcome::Found(tagged(matched(source), tag), Payload::default());
        let op = OpId::own(0);
        call.completed.push(Completion { op, outcome });
    }
}

fn start_and_complete(call: &mut Call, operation: Operation, outcome: Outcome) {
    let op = OpId::own(call.started.len() as u32);
    call.started.push(operation);
    call.completed.push(Completion { op, outcome });
}

fn envelope(peer: Peer) -> Envelope {
    tagged(peer, Tag::Unknown)
}

fn tagged(peer: Peer, tag: Tag) -> Envelope {
    let comm = CommId::WORLD;
    Envelope { comm, peer, tag }
}

fn matched(rank: i32) -> Peer {
    u32::try_from(rank).map_or(Peer::Unknown, Peer::Rank)
}

/// The wildcard is -1 in Open MPI and -2 in MPICH.
fn posted(rank: i32) -> Peer {
    u32::try_from(rank).map_or(Peer::Any, Peer::Rank)
}

//! Small calls and logs for unit tests.

use crate::calls::*;
use crate::stream::Ending;

pub fn envelope(peer: u32, tag: u32) -> Envelope {
    let (comm, peer, tag) = (CommId::WORLD, Peer::Rank(peer), Tag::Value(tag));
    Envelope { comm, peer, tag }
}

pub fn payload(hash: u64) -> Payload {
    let (bytes, hash) = (Some(8), Some(hash));
    Payload { bytes, hash }
}

/// A call that starts an operation, and completes it if there is an `outcome`.
pub fn starting(function: Function, operation: Operation, outcome: Option<Outcome>) -> Call {
    let (mut call, op) = (Call::new(function), OpId::own(0));
    call.started.push(operation);
    (call.completed).extend(outcome.map(|outcome| Completion { op, outcome }));
    call
}

pub fn send(to: Envelope, hash: u64) -> Call {
    let operation = Operation::Send(to, payload(hash));
    starting(Function::Send, operation, Some(Outcome::Done))
}

pub fn receive(from: Envelope, hash: u64) -> Call {
    let outcome = Outcome::Received(from, payload(hash));
    starting(Function::Recv, Operation::Receive(from), Some(outcome))
}

/// A call that completes the operation of the call with this index.
pub fn completing(function: Function, index: u64, outcome: Outcome) -> Call {
    let mut call = Call::new(function);
    let op = OpId {
        call: index,
        slot: 0,
    };
    call.given.push(op);
    call.completed.push(Completion { op, outcome });
    call
}

pub fn log_of(definitions: &[Definition], calls: &[Call]) -> CallLog {
    let mut writer = CallWriter::in_memory();
    for definition in definitions {
        writer.define(definition).unwrap();
    }
    for call in calls {
        writer.push(call).unwrap();
    }
    writer.into_log(String::new(), Ending::Closed).unwrap()
}

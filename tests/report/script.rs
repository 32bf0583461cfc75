//! Writes runs without block traces, call by call.

use provscope_trace::calls::{
    Call, CallWriter, Collective, CommId, Completion, Definition, Envelope, Function, Module, OpId,
    Operation, Operator, Outcome, Payload, Peer, Site, SiteId, Tag,
};
use provscope_trace::format::RankWriter;
use provscope_trace::stream::OwnFile;

use crate::harness::Lab;
use crate::synthetic::begin_rank;

const SITES: u64 = 8;

pub fn write_run(lab: &Lab, name: &str, ranks: &[Vec<Call>]) {
    for (rank, calls) in (0..).zip(ranks) {
        let mut writer = begin_rank(&lab.path(name), [rank, ranks.len() as u32]);
        let mut log = begin_log(&mut writer);
        calls.iter().for_each(|call| _ = log.push(call).unwrap());
        log.close().unwrap();
        writer.close().unwrap();
    }
}

/// A log that has its call sites, and no call yet.
pub fn begin_log(rank: &mut RankWriter) -> CallWriter<OwnFile> {
    let mut log = rank.calls().unwrap();
    let module = Definition::Module(Module {
        path: "app".into(),
        build_id: vec![1],
    });
    let sites = (0..SITES).map(|offset| Definition::Site(Site { module: 0, offset }));
    for definition in [module].into_iter().chain(sites) {
        log.define(&definition).unwrap();
    }
    log
}

pub fn envelope(peer: u32, tag: u32) -> Envelope {
    Envelope {
        comm: CommId::WORLD,
        peer: Peer::Rank(peer),
        tag: Tag::Value(tag),
    }
}

pub fn payload(value: u64) -> Payload {
    Payload {
        bytes: Some(8),
        hash: Some(value),
    }
}

/// A call whose site is reported as `app+0x{site}`.
pub fn call(function: Function, site: u32) -> Call {
    Call {
        site: Some(SiteId(site)),
        ..Call::new(function)
    }
}

pub fn starting(mut call: Call, operation: Operation) -> Call {
    call.started.push(operation);
    call
}

pub fn completing(mut call: Call, op: OpId, outcome: Outcome) -> Call {
    call.completed.push(Completion { op, outcome });
    call
}

pub fn send(site: u32, to: Envelope, value: u64) -> Call {
    let call = starting(
        call(Function::Send, site),
        Operation::Send(to, payload(value)),
    );
    completing(call, OpId::own(0), Outcome::Done)
}

pub fn receive(site: u32, from: Envelope, value: u64) -> Call {
    let call = starting(call(Function::Recv, site), Operation::Receive(from));
    completing(call, OpId::own(0), Outcome::Received(from, payload(value)))
}

/// The first collective of the world, with the same bytes in and out.
pub fn reduce(site: u32, root: u32, operator: Operator) -> Call {
    let share = Operation::Collective(Collective {
        comm: CommId::WORLD,
        sequence: 0,
        root: Peer::Rank(root),
        operator: Some(operator),
        contribution: payload(0),
        shares: None,
        made_by: None,
    });
    let call = starting(call(Function::Reduce, site), share);
    completing(call, OpId::own(0), Outcome::Result(payload(0)))
}

/// A value passed from the last rank down to rank 0, in three rounds.
pub fn chain(size: u32, values: [u64; 3]) -> Vec<Vec<Call>> {
    let round = |rank: u32, value| {
        let received = (rank + 1 < size).then(|| receive(0, envelope(rank + 1, 0), value));
        let sent = (rank > 0).then(|| send(1, envelope(rank - 1, 0), value));
        received.into_iter().chain(sent)
    };
    let calls = |rank| {
        values
            .into_iter()
            .flat_map(|value| round(rank, value))
            .collect()
    };
    (0..size).map(calls).collect()
}

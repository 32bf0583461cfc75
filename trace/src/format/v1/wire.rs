//! The types that release 0.1 wrote. Never change a field or a variant here, or their order.

use std::collections::BTreeMap;

use serde::Deserialize;
use smallvec::SmallVec;

use super::upgrade::{Upgrade, frozen, upgrades};
use crate::{calls, manifest, map, rank, schedule, symbols};

pub type Symbols = BTreeMap<String, BTreeMap<u64, Symbol>>;

// The JSON files.
frozen! {
    struct Manifest => manifest::Manifest {
        version: String, command: Vec<String>, replay_of: Option<String>, counters: Vec<String>,
        outcome: Option<JobOutcome>; no_data ended cut_short
    }
    #[serde(rename_all = "snake_case")]
    enum JobOutcome => manifest::Outcome { Exit(status: i32), Signal(signal: i32) }
    struct Symbol => symbols::Symbol {
        function: Option<String>, file: Option<String>, line: Option<u32>; inlined_into
    }
    struct RankInfo => rank::RankInfo {
        rank: u32, size: u32, host: String, pid: u32, command: Vec<String>, mpi: Option<String>,
        finalized: bool, end: RankEnd, modules: Vec<u64>, #[serde(default)] schedules: u32,
        uncontrolled: BTreeMap<String, u64>, counters: Vec<String>, replay: Option<ReplayTally>;
        accesses is_thread_multiple has_threads
    }
    #[serde(rename_all = "kebab-case")]
    enum RankEnd => rank::End { Unknown, Exited(status: i32), Aborted(code: i32) }
    struct ReplayTally => rank::ReplayTally {
        forced: u64, free: u64, released: u64, payloads_matched: u64, payloads_differed: u64,
        departure: Option<Departure>, faithful: bool, reached_end: bool,
        #[serde(default = "unknown_end")] original_end: RankEnd,
        #[serde(default)] original_uncontrolled: Vec<String>; payloads_unchecked
    }
    struct Departure => rank::Departure { call: u64, what: String }
}

fn unknown_end() -> RankEnd {
    RankEnd::Unknown
}

// The call log, in postcard's encoding as is all that follows.
frozen! {
    struct Begin => calls::Begin {
        function: u16, thread: u32, site: Option<SiteId>, start: Option<i64>,
        started: SmallVec<[Operation; 1]>, given: SmallVec<[OpId; 2]>, counters: Vec<u64>;
        arguments stack
    }
    struct End => calls::End {
        duration: u64, completed: SmallVec<[Completion; 2]>, clock: Option<f64>, error: i32,
        released: bool; result
    }
    struct OpId => calls::OpId { call: u64, slot: u32 }
    enum Peer => calls::Peer { Rank(rank: u32), Any, Null, Unknown }
    enum Tag => calls::Tag { Value(tag: u32), Any, Unknown }
    struct Envelope => calls::Envelope { comm: CommId, peer: Peer, tag: Tag }
    struct Payload => calls::Payload { bytes: Option<u64>, hash: Option<Hash> }
    enum Operation => calls::Operation {
        Send(to: Envelope, sent: Payload), Receive(from: Envelope), Probe(from: Envelope),
        Collective(share: Collective), Foreign,
    }
    struct Collective => calls::Collective {
        comm: CommId, sequence: u64, root: Peer, operator: Option<Operator>, contribution: Payload,
        shares: Option<Box<Shares>>; made_by
    }
    enum Operator => calls::Operator {
        Custom, Max, Min, Sum, Prod, Land, Band, Lor, Bor, Lxor, Bxor, Maxloc, Minloc,
    }
    struct Shares => calls::Shares { sent: Vec<u64>, received: Vec<u64> }
    struct Completion => calls::Completion { op: OpId, outcome: Outcome }
    enum Outcome => calls::Outcome {
        Done, Received(from: Envelope, got: Payload), Found(from: Envelope, size: Payload),
        Result(got: Payload), Cancelled, Failed,
    }
    enum Definition => calls::Definition {
        Module(binary: Binary), Site(site: Site), Communicator(comm: Communicator), Thread(n: u32),
    }
    struct Binary => calls::Module { path: String, build_id: Vec<u8> }
    struct Site => calls::Site { module: u32, offset: u64 }
    struct Communicator => calls::Communicator {
        id: CommId, members: Group, remote: Group, sources: Vec<Peer>, destinations: Vec<Peer>,
    }
    struct RankRun => calls::RankRun { first: u32, step: i32, count: u32 }
}

#[derive(Deserialize)]
pub struct SiteId(u32);
#[derive(Deserialize)]
pub struct CommId(u64);
#[derive(Deserialize)]
pub struct Hash([u8; 8]);
#[derive(Deserialize)]
pub struct Group(Vec<RankRun>);

upgrades! {
    [] SiteId => calls::SiteId, |it| calls::SiteId(it.0);
    [] CommId => calls::CommId, |it| calls::CommId(it.0);
    [] Hash => u64, |it| u64::from_le_bytes(it.0);
    [] Group => calls::Group, |it| calls::Group(it.0.upgrade());
}

// Maps and schedule logs.
frozen! {
    struct Module => map::Module { files: Vec<SourceFile>, functions: Vec<Function> }
    struct SourceFile => map::SourceFile { name: String, path: String, md5: Option<[u8; 16]> }
    struct Location => map::Location { file: u32, line: u32, column: u32 }
    struct Function => map::Function {
        name: String, static_in: Option<String>, location: Location, blocks: Vec<Block>,
        loops: Vec<Loop>,
    }
    struct Block => map::Block {
        name: Option<String>, lines: Vec<Location>, calls: Vec<CallSite>, exit: Exit,
        exit_location: Location, landings: Vec<u32>,
    }
    enum Exit => map::Exit { Jump(next: u32), Decide(choices: Vec<u32>), Return, Abandon }
    struct CallSite => map::CallSite { callee: Callee, location: Location }
    enum Callee => map::Callee { Known(index: u32), Open(symbol: String), Indirect }
    struct Loop => map::Loop { header: u32, end: u32, counted: bool }
    enum Event => schedule::Event {
        Root { number: u64, spawn: Option<u64>, calls: u64 }, Within(root: u64),
        Team { name: u64, size: u32 }, Chunk { construct: u64, chunk: Chunk },
        Turn { name: u64, after: Option<u64> }, Missed { name: u64 }, Ran { task: u64, point: u64 },
        Call { name: u64, index: u64 }, Slow { milliseconds: u64 }, Unsteerable,
    }
    struct Chunk => schedule::Chunk { member: u32, first: u64, last: u64, ends_loop: bool }
}

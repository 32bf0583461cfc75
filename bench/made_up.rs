//! Pairs of runs, `a` and `b`, that are too large or too odd to get from a real program here.

#[path = "../tests/align/recursion.rs"]
mod recursion;

use provscope_trace::calls::{
    Call, CommId, Completion, Envelope, Function, OpId, Operation, Outcome, Payload, Peer, Tag,
};
use provscope_trace::manifest::{self, Manifest};
use provscope_trace::map::{Callee, Exit, Module};
use provscope_trace::rank::RankInfo;
use provscope_trace::{format, token};
use rayon::prelude::*;

use crate::harness::Lab;
use crate::synthetic::{begin_rank, block, function, function_id, module, write_rank};

pub const FAULTY_RANK: u32 = 17;
const CHUNK: usize = 256 << 10;
/// Each has four blocks, so that a step has a thousand.
pub const CELLS: usize = 249;
const SIDES: [(&str, bool); 2] = [("a", false), ("b", true)];
/// The decisions for a branch's first and second successor.
const YES: u8 = 1;
const NO: u8 = 2;

fn entry(module: &Module) -> Vec<u8> {
    let mut tokens = Vec::new();
    token::push(&mut tokens, token::ENTRY, function_id(module, 0));
    tokens
}

/// `while (...) if (...) ...; else ...;`, as blocks of a function.
fn branching_loop(name: &str) -> provscope_trace::map::Function {
    let blocks = vec![
        block(20, &[], Exit::Jump(1)),
        block(21, &[], Exit::Decide(vec![2, 6])),
        block(22, &[], Exit::Decide(vec![3, 4])),
        block(23, &[], Exit::Jump(5)),
        block(24, &[], Exit::Jump(5)),
        block(25, &[], Exit::Jump(1)),
        block(26, &[], Exit::Return),
    ];
    function(name, blocks, &[(1, 6, false)])
}

/// Ranks in a ring that work and pass a message on in each step. In `b`, one sends other data from
/// half-way on. That spreads a rank further with each step, and each rank that it reaches branches
/// differently.
pub fn write_ring(lab: &Lab, size: u32, steps: u32, cells: usize) {
    let main = vec![
        block(1, &[], Exit::Jump(1)),
        block(2, &[], Exit::Decide(vec![2, 4])),
        block(
            3,
            &[Callee::Known(1), Callee::Open("MPI_Sendrecv".into())],
            Exit::Decide(vec![3, 1]),
        ),
        block(4, &[], Exit::Jump(1)),
        block(5, &[], Exit::Return),
    ];
    let module = &module(vec![
        function("main", main, &[(1, 4, false)]),
        branching_loop("work"),
    ]);
    let mut rng = fastrand::Rng::with_seed(1);
    let work: Vec<u8> = (0..cells)
        .flat_map(|_| [YES, rng.u8(YES..=NO)])
        .chain([NO])
        .collect();
    for (name, is_faulty) in SIDES {
        let run = lab.path(name);
        let is_wrong = |rank: u32, step: u32| {
            is_faulty && step >= steps / 2 + (rank + size - FAULTY_RANK % size) % size
        };
        let write = |rank: u32| {
            let (left, right) = ((rank + size - 1) % size, (rank + 1) % size);
            let mut tokens = entry(module);
            for step in 0..steps {
                tokens.push(YES);
                tokens.extend(&work);
                token::push(
                    &mut tokens,
                    token::MPI_CALL,
                    Function::Sendrecv.code().into(),
                );
                tokens.extend([
                    token::RETURNED,
                    if is_wrong(left, step) && step % 100 == 0 {
                        YES
                    } else {
                        NO
                    },
                ]);
            }
            tokens.push(NO);
            let payload = |from: u32, step: u32| Payload {
                bytes: Some(8),
                hash: Some(xxhash_rust::xxh3::xxh3_64_with_seed(
                    &step.to_le_bytes(),
                    u64::from(from) << 1 | u64::from(is_wrong(from, step)),
                )),
            };
            let calls = (0..steps)
                .map(|step| exchange([right, left], [payload(rank, step), payload(left, step)]));
            write_rank(&run, module, [rank, size], &tokens, CHUNK, calls);
        };
        (0..size).into_par_iter().for_each(write);
    }
}

/// The run `hung`, of the same ring without blocks. After its steps, each rank waits for the one before.
pub fn write_hung_ring(lab: &Lab, size: u32, steps: u32) {
    let run = lab.path("hung");
    let manifest = Manifest {
        outcome: Some(manifest::Outcome::Exit(137)),
        ..Manifest::new(vec!["made-up".into()])
    };
    format::create_manifest(&run, &manifest).unwrap();
    (0..size).into_par_iter().for_each(|rank| {
        let mut writer = begin_rank(&run, [rank, size]);
        let info = RankInfo {
            rank,
            size,
            ..RankInfo::default()
        };
        writer.write_info(&info).unwrap();
        let mut log = writer.calls().unwrap();
        let call = |step: u32| {
            let payload = Payload {
                bytes: Some(8),
                hash: Some(step.into()),
            };
            exchange([(rank + 1) % size, (rank + size - 1) % size], [payload; 2])
        };
        (0..steps).for_each(|step| _ = log.push(&call(step)).unwrap());
        let wait = Call {
            started: call(0).started[1..].iter().cloned().collect(),
            ..Call::new(Function::Recv)
        };
        log.announce(&wait).unwrap();
    });
}

fn exchange(peers: [u32; 2], [sent, received]: [Payload; 2]) -> Call {
    let [to, from] = peers.map(|peer| Envelope {
        comm: CommId::WORLD,
        peer: Peer::Rank(peer),
        tag: Tag::Value(0),
    });
    let outcomes = [Outcome::Done, Outcome::Received(from, received)];
    let completed = (0..).zip(outcomes).map(|(slot, outcome)| Completion {
        op: OpId::own(slot),
        outcome,
    });
    Call {
        started: [Operation::Send(to, sent), Operation::Receive(from)]
            .into_iter()
            .collect(),
        completed: completed.collect(),
        ..Call::new(Function::Sendrecv)
    }
}

pub fn write_always_diverging(lab: &Lab, iterations: usize) {
    let module = module(vec![branching_loop("main")]);
    for (name, other_way) in SIDES {
        let iteration = [YES, if other_way { NO } else { YES }];
        let tokens = [entry(&module), iteration.repeat(iterations), vec![NO]].concat();
        write_rank(&lab.path(name), &module, [0, 1], &tokens, CHUNK, []);
    }
}

/// Dives `dives` times, and diverges at the bottom and in every frame on the way up.
pub fn write_recursion(lab: &Lab, depth: usize, dives: usize) {
    let module = recursion::program();
    for (name, other_way) in SIDES {
        let (depth, mut tokens) = (depth + usize::from(other_way), entry(&module));
        recursion::dive(&mut tokens, depth, dives, other_way);
        write_rank(&lab.path(name), &module, [0, 1], &tokens, CHUNK, []);
    }
}

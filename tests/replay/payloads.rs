//! What the log says about data and communicators, against what the program says.

use std::collections::BTreeMap;

use provscope_trace::calls::{Call, Flow, Function, Operation, Payload};

use crate::harness::Lab;
use crate::{RANKS, assert_exact, calls, log, on_both_mpis, program};

fn payload_of(integers: &str) -> Payload {
    let numbers = integers
        .split_whitespace()
        .map(|word| word.parse::<i32>().unwrap());
    let bytes: Vec<_> = numbers.flat_map(i32::to_ne_bytes).collect();
    Payload {
        bytes: Some(bytes.len() as u64),
        hash: Some(xxhash_rust::xxh3::xxh3_64(&bytes)),
    }
}

fn is_listed(function: Function) -> bool {
    matches!(
        function,
        Function::Barrier | Function::Ibarrier | Function::Rsend
    ) || function.flow().is_some_and(|flow| flow != Flow::None)
        && !function.name().ends_with("_init")
}

fn check_payloads(calls: &[Call], expected: &str) {
    let listed: Vec<_> = (0..calls.len())
        .filter(|at| is_listed(calls[*at].function))
        .collect();
    assert_eq!(listed.len(), expected.lines().count());
    for (at, line) in listed.into_iter().zip(expected.lines()) {
        let (name, data) = line.split_once(' ').unwrap();
        let (given, got) = data.split_once('>').unwrap();
        let mut outcomes = calls[at..].iter().flat_map(|call| &call.completed);
        let result = outcomes.find_map(|done| done.outcome.payload());
        assert_eq!(calls[at].function.name(), name);
        assert_eq!(
            calls[at].started[0].payload(),
            Some(&payload_of(given)),
            "{line}"
        );
        assert_eq!(result, Some(&payload_of(got)), "{line}");
    }
}

on_both_mpis! {
    fn hashes_cover_the_data_alone_and_ids_agree_across_ranks(lab) {
        lab.compile_plain(program("payloads.c"), "app", &[]);
        lab.record("a", RANKS, &["./app"]).succeeds();
        let mut attendance = BTreeMap::new();
        for rank in 0..RANKS {
            let (log, expected) = (log(lab, "a", rank), lab.path(format!("expected.{rank}")));
            let calls = calls(&log);
            check_payloads(&calls, &std::fs::read_to_string(expected).unwrap());
            for call in &calls {
                if let [Operation::Collective(share)] = &call.started[..] {
                    let comm = log.communicator(share.comm).unwrap();
                    assert!(comm.members.position(rank).is_some());
                    assert_eq!(comm.members.len() + comm.remote.len(), RANKS as usize);
                    *attendance.entry((share.comm, share.sequence, call.function)).or_insert(0) += 1;
                }
            }
        }
        assert!(attendance.values().all(|members| *members == RANKS), "{attendance:#?}");
        for function in Function::ALL.iter().filter(|function| is_listed(**function)) {
            assert!(*function == Function::Rsend || attendance.keys().any(|key| key.2 == *function));
        }
        lab.replay("a", "b", RANKS, &["./app"]).succeeds();
        assert_exact(lab, "a", "b");
    }
}

on_both_mpis! {
    fn each_reduction_names_its_operator(lab) {
        lab.compile_plain(program("operators.c"), "operators", &[]);
        lab.record("run", RANKS, &["./operators"]).succeeds();
        let started = calls(&log(lab, "run", 0)).into_iter().flat_map(|call| call.started);
        let names = started.map(|operation| match operation {
            Operation::Collective(it) => it.operator.map_or("none".into(), |op| op.to_string()),
            other => panic!("{other:?}"),
        });
        assert_eq!(
            names.collect::<Vec<_>>().join(", "),
            "MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, \
             MPI_BXOR, MPI_MINLOC, MPI_MAXLOC, the program's own operator, MPI_MAX, none"
        );
    }
}

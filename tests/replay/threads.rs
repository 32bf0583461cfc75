//! MPI calls from several threads.

use provscope_trace::calls::Function;

use crate::harness::{Lab, Mpi};
use crate::{RANKS, assert_exact, calls, info, log, program};

fn record_and_replay(level: &str) -> Lab {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile(program("threads.c"), "app", &["-pthread"]);
    let recorded = lab.record("a", RANKS, &["./app", level]).succeeds();
    let replayed = lab.replay("a", "b", RANKS, &["./app", level]).succeeds();
    assert_eq!(replayed.stdout, recorded.stdout);
    let calls = calls(&log(&lab, "a", 0));
    for thread in [1, 2] {
        let own = calls.iter().filter(|call| call.thread == thread);
        let seen: Vec<_> = own
            .map(|call| (call.function, call.completed.len()))
            .collect();
        assert_eq!(seen, [(Function::Recv, 1); 16]);
    }
    lab
}

#[test]
fn serialized_threads_replay_exactly() {
    assert_exact(&record_and_replay("serialized"), "a", "b");
}

#[test]
fn concurrent_threads_are_recorded_whole_and_not_called_exact() {
    let replay = info(&record_and_replay("multiple"), "b", 0);
    assert!(
        replay
            .uncontrolled
            .contains_key("MPI from several threads at once")
    );
    assert!(!replay.replayed_exactly());
}

//! Records and replays with the libraries that users get, which are optimised across crates. All
//! other tests use debug builds, and would miss undefined behaviour that only the optimiser exposes.

use object::Object;

use crate::examples::{Example, check_sample};
use crate::harness::{Lab, Mpi};

const RANKS: u32 = 3;

fn optimised(mpi: Mpi) -> Lab {
    Lab::new(mpi).with_release_libraries()
}

/// Records `./app` with these arguments, and returns what both it and its exact replay printed.
fn replays_exactly(lab: &Lab, ranks: u32, arguments: &[&str]) -> String {
    let program = [&["./app"], arguments].concat();
    let recorded = lab.record("a", ranks, &program).succeeds();
    let replayed = lab.replay("a", "b", ranks, &program).succeeds();
    assert_eq!(replayed.says("exact replay").stdout, recorded.stdout);
    assert_eq!(lab.diff("a", "b")["verdict"], "identical");
    recorded.stdout
}

#[test]
fn the_library_is_a_release_build() {
    for mpi in Mpi::BOTH {
        let bytes = std::fs::read(optimised(mpi).library()).unwrap();
        let library = object::File::parse(&*bytes).unwrap();
        assert!(!library.has_debug_symbols(), "{mpi:?}");
    }
}

#[test]
fn the_sample_gives_its_known_answer() {
    for mpi in Mpi::BOTH {
        check_sample(&Example::run_in(&optimised(mpi), "sample", RANKS));
    }
}

#[test]
fn races_between_messages_replay() {
    for lab in Mpi::BOTH.map(optimised) {
        for source in ["receives.c", "completions.c"] {
            lab.compile(format!("tests/replay/programs/{source}"), "app", &["-O2"]);
            assert!(replays_exactly(&lab, RANKS, &[]).lines().count() >= 3);
        }
    }
}

#[test]
fn every_collective_replays() {
    for lab in Mpi::BOTH.map(optimised) {
        lab.compile_plain("tests/replay/programs/payloads.c", "app", &[]);
        replays_exactly(&lab, RANKS, &[]);
    }
}

#[test]
fn races_between_threads_replay() {
    let lab = optimised(Mpi::OpenMpi).env("OMP_NUM_THREADS", "4");
    for source in ["tests/threads/sharing.c", "tests/threads/tasks.cpp"] {
        lab.compile(source, "app", &["-O2", "-fopenmp", "-lm"]);
        assert!(replays_exactly(&lab, 1, &["-1"]).lines().count() >= 3);
    }
}

#[test]
fn a_crashed_run_replays_to_its_crash() {
    let lab = optimised(Mpi::OpenMpi);
    lab.compile(crate::PROBE, "app", &["-O2"]);
    lab.record("a", RANKS, &["./app", "crash"]).exits(139);
    let replay = lab.replay("a", "b", RANKS, &["./app", "crash"]);
    let replay = replay.exits(139).says("crashed or was killed");
    assert_eq!(replay.stdout, "computed\n");
}

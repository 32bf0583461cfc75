//! Noise is removed at its source, or set aside on evidence.

use crate::changes::{replay, solver};
use crate::harness::{Lab, Mpi};
use crate::{Case, assert_has, each};

#[test]
fn replay_forces_clocks_and_seeds_and_a_timed_wait_still_ends() {
    for mpi in Mpi::BOTH {
        let lab = Lab::new(mpi);
        lab.compile_plain("tests/answer/programs/clocks.c", "app", &[]);
        let recorded = lab.record("a", 1, &["./app"]).succeeds();
        let replayed = lab.replay("a", "b", 1, &["./app"]).succeeds();
        assert_eq!(replayed.stdout, recorded.stdout);
        lab.provscope(&["diff", "--strict", "a", "b"]).succeeds();

        let live = lab.launch(&["replay", "a", "--live-clock", "-o", "c"], 1, &["./app"]);
        assert_ne!(live.succeeds().stdout, recorded.stdout);
    }
}

#[test]
fn between_free_runs_a_possible_timing_counts_and_says_so() {
    let case = solver();
    let report = case.differing("./app deck", "./app deck");
    assert_eq!(report["origins"][0]["possible_timing"], true);
    assert_has(&case.text(), "A replay decides");
}

#[test]
fn a_tolerance_covers_messages_printed_lines_and_files() {
    let case = solver();
    case.record("a", "./app deck");
    replay(&case, &[("+ 0.25", "+ 0.2500001")]);
    let diff = |flag| case.lab.provscope(&["diff", "a", "b", flag]);
    for flag in ["--rtol=1e-5", "--atol=1e-5"] {
        assert_has(&diff(flag).succeeds().stdout, "within the tolerance");
    }
    diff("--rtol=1e-9").exits(1);
    diff("--atol=1e-9").exits(1);
}

#[test]
fn a_baseline_excuses_only_the_lines_that_differ_in_it() {
    let mut case = solver();
    case.lab = case.lab.env("SHOW_PID", "1");
    case.record("a", "./app deck");
    case.lab.replay("a", "again", 2, &["./app", "deck"]);
    let diff = ["diff", "a", "b", "--baseline", "again"];
    assert_eq!(replay(&case, &[])["verdict"], "values-differ");
    case.lab.provscope(&diff).succeeds();
    replay(&case, &[("step + 1", "step + 2")]);
    case.lab.provscope(&diff).exits(1);
}

#[test]
fn a_race_is_harmless_only_if_the_results_agree() {
    let case = Case::traced("gather.c", 3, &[]);
    let races = |_| {
        case.record("a", "./app 1");
        case.record("b", "./app 2");
        Some(case.lab.diff("a", "b")).filter(|it| it["verdict"] != "identical")
    };
    let report = (0..5).find_map(races).unwrap();
    assert_eq!(report["verdict"], "equivalent");
    assert_eq!(each(&report["noise"], "reason")[0], "race");

    let report = case.differing("./app 1 counts", "./app 2 counts");
    case.assert_leads(&report, "message-order", "MPI_Recv");
    assert_has(&case.text(), "3e-13 in 1 call of MPI_Allreduce");
}

#[test]
fn polls_are_noise_with_a_handler_or_a_non_blocking_barrier() {
    let case = Case::traced("poll_handler.c", 2, &[]);
    case.record("a", "./app 1");
    case.record("b", "./app 1");
    case.lab.provscope(&["diff", "a", "b"]).succeeds();

    let case = Case::traced("arrival_order.cpp", 4, &[]);
    let agree = (0..5).any(|_| case.record("a", "./app 1") == case.record("b", "./app 1"));
    assert!(agree);
    case.lab.provscope(&["diff", "a", "b"]).succeeds();
}

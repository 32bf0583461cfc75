//! Replays whose input differs from the original's.

use crate::harness::{Lab, Mpi};
use crate::{RANKS, assert_exact, calls, info, log, on_both_mpis, program, tally};

/// Records with rank 1 sending, replays with rank 2, and gives the number of releases.
fn swap_sender(lab: &Lab, rounds: &str, scenes: &[&str]) -> u64 {
    let command = |sender| [&["./app", sender, rounds], scenes].concat();
    lab.record("a", RANKS, &command("1")).succeeds();
    lab.replay("a", "b", RANKS, &command("2")).succeeds();
    assert!(!info(lab, "b", 0).replayed_exactly());
    tally(lab, "b", 0).released
}

on_both_mpis! {
    fn a_message_that_never_comes_is_released(lab) {
        lab.compile(program("changed.c"), "app", &[]);
        let single = ["recv", "test", "iprobe", "mprobe", "persistent", "barrier", "polled"];
        assert_eq!(swap_sender(lab, "3", &single), 21);
        assert!(tally(lab, "b", 0).faithful);
        assert_eq!(calls(&log(lab, "b", 0)).iter().filter(|call| call.released).count(), 21);
        // The held receive, then the choice of request; the cancel that follows is free.
        assert_eq!(swap_sender(lab, "3", &["waitany"]), 6);
    }

    fn stalls_are_released_without_traces_too(lab) {
        lab.compile_plain(program("changed.c"), "app", &[]);
        assert_eq!(swap_sender(lab, "20", &["recv"]), 20);
        assert!(swap_sender(lab, "3", &["test", "iprobe", "waitany"]) >= 9);
    }

    fn forcing_resumes_where_the_runs_rejoin(lab) {
        lab.compile(program("rejoin.c"), "app", &["-O2"]);
        let recorded = lab.record("a", RANKS, &["./app", "0"]).succeeds().stdout;
        let replayed = lab.replay("a", "b", RANKS, &["./app", "2"]).succeeds().stdout;
        let [recorded, replayed] = [&recorded, &replayed].map(|text| text.lines().collect::<Vec<_>>());
        assert_eq!([replayed[0], &replayed[1][..16], replayed[2]], recorded[..]);
        let tally = tally(lab, "b", 0);
        // Each receive has a reading of the clock after it, and one comes first.
        assert_eq!((tally.forced, tally.free, tally.released), (2 * 48 + 1, 2 * 4, 0));
        let departure = tally.departure.unwrap();
        assert_eq!(departure.call, 2 + 2 * 32);
        assert_eq!(departure.what, "MPI_Recv has no counterpart in the original");
    }
}

#[test]
fn a_slow_sender_is_waited_for() {
    let lab = Lab::new(Mpi::OpenMpi).env("DELAY", "0");
    lab.compile(program("changed.c"), "app", &[]);
    lab.record("a", RANKS, &["./app", "1", "1", "slow"])
        .succeeds();
    let lab = lab.env("DELAY", "5");
    lab.replay("a", "b", RANKS, &["./app", "1", "1", "slow"])
        .succeeds();
    assert_exact(&lab, "a", "b");
}

#[test]
fn an_overtaken_receive_is_reported() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile(program("changed.c"), "app", &[]);
    assert_eq!(swap_sender(&lab, "1", &["overtaken"]), 1);
    assert!(!tally(&lab, "b", 0).faithful);
}

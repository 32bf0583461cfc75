//! The fast path for repeated sends and receives, held against the full path.

use itertools::Itertools;

use super::*;
use crate::harness::{Mpi, Ran};

fn timeless(lab: &Lab, run: &str, rank: u32) -> Vec<(Option<usize>, Call)> {
    let mut calls = calls(&log(lab, run, rank));
    let times: Vec<_> = (calls.iter_mut())
        .map(|call| call.time.take().unwrap())
        .collect();
    // The two paths are reached with two datatypes.
    calls.iter_mut().for_each(|call| call.arguments = None);
    // Making the datatype takes some of the numbers that sites and stacks get.
    let stacks = Vec::from_iter(calls.iter().map(|call| (call.site, call.stack)).unique());
    let numbered = |mut call: Call| {
        let stack = (call.site.take(), call.stack.take());
        (stacks.iter().position(|it| *it == stack), call)
    };
    assert!(times.is_sorted_by(|a, b| a.end <= b.start));
    calls.into_iter().map(numbered).collect()
}

fn check_against_full_path(lab: &Lab) {
    let plain = lab.mpirun(RANKS, &["./repeats", "dense", "-1"]).succeeds();
    let [fast, full] = ["dense", "derived"].map(|kind| {
        let runs = ["original", "same", "changed"].map(|run| format!("{kind}-{run}"));
        let [original, same, changed] = &runs;
        for ran in [
            lab.record(original, RANKS, &["./repeats", kind, "-1"]),
            lab.replay(original, same, RANKS, &["./repeats", kind, "-1"]),
            lab.replay(original, changed, RANKS, &["./repeats", kind, "50"]),
        ] {
            assert_eq!(ran.succeeds().stdout, plain.stdout);
        }
        assert_exact(lab, original, same);
        for (rank, what) in [
            (0, "MPI_Recv received other data"),
            (1, "MPI_Ssend sent other data"),
        ] {
            let tally = tally(lab, changed, rank);
            assert_eq!(tally.departure.unwrap().what, what);
            assert_eq!(tally.payloads_differed, 1);
        }
        runs
    });
    for rank in 0..RANKS {
        for (fast, full) in fast.iter().zip(&full) {
            assert!(
                timeless(lab, fast, rank) == timeless(lab, full, rank),
                "{fast} {rank}"
            );
            assert_eq!(info(lab, fast, rank).replay, info(lab, full, rank).replay);
        }
    }
}

#[test]
fn it_logs_and_counts_what_the_full_path_does_across_chunks() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile_plain(program("repeats.c"), "repeats", &["-O0", "-DPHASE=1000"]);
    check_against_full_path(&lab);
}

#[test]
fn it_does_so_on_mpich_with_block_traces() {
    let lab = Lab::new(Mpi::Mpich);
    lab.compile(program("repeats.c"), "repeats", &["-O0", "-DPHASE=60"]);
    check_against_full_path(&lab);
}

/// What `count_calls.c` printed.
fn counted_calls(ran: Ran) -> [u32; 2] {
    let stderr = ran.succeeds().stderr;
    let line = stderr.lines().find_map(|line| line.strip_prefix("calls: "));
    let (sends, receives) = line.unwrap().split_once(' ').unwrap();
    [sends, receives].map(|count| count.parse().unwrap())
}

#[test]
fn repeated_calls_take_it_and_those_of_a_derived_datatype_do_not() {
    let lab = Lab::new(Mpi::OpenMpi);
    let shared = ["-shared", "-fPIC"];
    lab.compile_plain(program("count_calls.c"), "libcount.so", &shared);
    let linked = ["-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.", "-lcount"];
    lab.compile_plain(program("to_self.c"), "to_self", &linked);
    // The first calls become the model and fill the cache, and so do those after a long preemption.
    for (kind, in_full) in [("dense", 2..100), ("derived", 1000..1001)] {
        let (job, again) = (["./to_self", kind], format!("{kind}-again"));
        for ran in [lab.record(kind, 1, &job), lab.replay(kind, &again, 1, &job)] {
            let counts = counted_calls(ran);
            assert!(
                counts.iter().all(|it| in_full.contains(it)),
                "{kind}: {counts:?}"
            );
        }
    }
}

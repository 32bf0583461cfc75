//! Each line that a program prints is the outcome of one race. Free runs must differ in every
//! line, and each replay must print what its record did.

use provscope_trace::calls::Function;

use crate::harness::{Lab, Mpi, line_of, repo};
use crate::{RANKS, assert_exact, calls, log, on_both_mpis, program, tally};

/// A busy machine may order a race alike twice.
const MOST_FREE_RUNS: usize = 12;

fn check_races(lab: &Lab, command: &[&str]) {
    let recorded = lab.record("a", RANKS, command).succeeds().stdout;
    let mut alike: Vec<_> = recorded.lines().collect();
    assert!(alike.len() >= 3, "{recorded}");
    let replayed = lab.replay("a", "b", RANKS, command).succeeds();
    assert_eq!(replayed.stdout, recorded);
    assert_exact(lab, "a", "b");
    assert!(tally(lab, "b", 0).payloads_matched >= 24);
    for _ in 0..MOST_FREE_RUNS {
        let other = lab.record("c", RANKS, command).succeeds().stdout;
        alike.retain(|line| other.lines().any(|again| again == *line));
        if alike.is_empty() {
            let replayed = lab.replay("c", "d", RANKS, command).succeeds();
            return assert_eq!(replayed.stdout, other);
        }
    }
    panic!("these never raced: {alike:#?}");
}

fn check_with_and_without_traces(lab: &Lab, source: &str) {
    lab.compile_plain(program(source), "plain", &["-g"]);
    check_races(lab, &["./plain"]);
    lab.compile(program(source), "traced", &["-O2"]);
    check_races(lab, &["./traced"]);
}

on_both_mpis! {
    fn receives_and_probes(lab) {
        check_with_and_without_traces(lab, "receives.c");
    }

    fn waits_tests_and_the_clock(lab) {
        check_with_and_without_traces(lab, "completions.c");
    }

    fn fortran(lab) {
        let source = program("bindings.F90");
        for binding in ["-DBINDING=1", "-DBINDING=2", "-DBINDING=3"] {
            lab.compile_plain(&source, "app", &["-g", "-ffree-line-length-none", binding]);
            check_races(lab, &["./app"]);
            assert_eq!(line_of_first_receive(lab), line_of(&source, "! the wildcard"));
        }
    }
}

fn line_of_first_receive(lab: &Lab) -> u32 {
    let log = log(lab, "a", 0);
    let receive = calls(&log)
        .into_iter()
        .find(|call| call.function == Function::Recv);
    let (module, offset) = log.site(receive.unwrap().site.unwrap()).unwrap();
    let dwarf = addr2line::Loader::new(&module.path).unwrap();
    dwarf.find_location(offset).unwrap().unwrap().line.unwrap()
}

#[test]
fn mpi4py() {
    let script = repo(program("race.py"));
    check_races(
        &Lab::new(Mpi::OpenMpi),
        &["/usr/bin/python3", script.to_str().unwrap()],
    );
}

#[test]
fn a_rebuilt_program_without_traces_is_still_forced() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile_plain(program("rejoin.c"), "old", &["-O0"]);
    lab.compile_plain(program("rejoin.c"), "new", &["-Og"]);
    let recorded = lab.record("a", RANKS, &["./old", "0"]).succeeds();
    let replayed = lab.replay("a", "b", RANKS, &["./new", "0"]).succeeds();
    assert_eq!(replayed.stdout, recorded.stdout);
}

#[test]
fn a_live_clock_is_left_alone() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile_plain(program("rejoin.c"), "app", &[]);
    let recorded = lab.record("a", RANKS, &["./app", "0"]).succeeds();
    let flags = ["replay", "a", "--live-clock", "-o", "b"];
    let replayed = lab.launch(&flags, RANKS, &["./app", "0"]).succeeds();
    assert_eq!(replayed.stdout, recorded.stdout);
    let times = |run| {
        calls(&log(&lab, run, 0))
            .iter()
            .filter_map(|call| call.clock)
            .collect::<Vec<_>>()
    };
    assert_ne!(times("a"), times("b"));
}

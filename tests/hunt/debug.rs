//! gdb stops on the right rank, in the right iteration.

use crate::harness::{Lab, Mpi, Ran, line_of};
use crate::{plain, program};

fn recorded(source: &str, level: &str, job: &[&str]) -> Lab {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile(source, "app", &["-g", level]);
    lab.record("run", 2, job);
    lab
}

fn debug(lab: &Lab, flags: &[&str], job: &[&str]) -> Ran {
    lab.launch(&[&["debug", "run"], flags].concat(), 2, job)
}

#[test]
fn it_stops_in_an_iteration_in_c_and_in_fortran() {
    for name in ["steps.c", "steps.f90"] {
        let source = program(name);
        let lab = recorded(&source, "-O0", &["./app"]);
        let at = format!("--at={name}:{}@8,4812", line_of(&source, "weighed"));
        debug(&lab, &["--rank=1", &at, "--batch=print weight"], &["./app"])
            .succeeds()
            .prints("= 4812081");
        let never = at.replace("@8", "@10");
        debug(&lab, &["--rank=1", &never], &["./app"])
            .exits(2)
            .says("was never at");
    }
}

#[test]
fn it_stops_in_the_same_iteration_of_optimised_code() {
    let source = program("steps.c");
    let lab = recorded(&source, "-O2", &["./app"]);
    let at = format!("--at=steps.c:{}@6", line_of(&source, "adds up"));
    debug(&lab, &["--rank=0", &at, "--batch=print step"], &["./app"])
        .succeeds()
        .prints("= 6");
}

#[test]
fn it_goes_to_a_runs_own_failure_and_to_what_a_report_names() {
    let (source, job) = (program("steps.c"), ["./app", "crash"]);
    let lab = recorded(&source, "-O0", &job);
    debug(&lab, &["--batch=print 10 * step + rank"], &job)
        .prints("SIGSEGV")
        .prints("= 71");

    lab.record("other", 2, &["./app"]).succeeds();
    let origin = &lab.diff("run", "other")["origins"][0];
    let (rank, at) = (
        origin["rank"].to_string(),
        origin["position"].as_str().unwrap(),
    );
    debug(
        &lab,
        &["--rank", &rank, "--at", at, "--batch=print 100 + step"],
        &job,
    )
    .prints("argc > 1")
    .prints("= 101");
}

#[test]
fn without_block_traces_it_stops_at_an_mpi_call() {
    let lab = plain(&program("steps.c"));
    lab.record("run", 2, &["./app"]).succeeds();
    debug(
        &lab,
        &["--rank=1", "--at=call:5", "--batch=print 10 * step + rank"],
        &["./app"],
    )
    .succeeds()
    .prints("= 41");
}

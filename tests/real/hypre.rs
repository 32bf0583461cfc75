//! hypre, built by its own configure and make.

use serde_json::Value;

use crate::harness::{Lab, Mpi, Ran, line_of};
use crate::{assert_healthy, has_no_finding, replays_exactly, results, timed};

const RESULTS: [&str; 2] = ["Iterations", "Residual Norm"];
const PCG: &str = "-n 40 40 40 -P 2 1 1 -solver 18";
const ANISOTROPIC: &str = "-c 1 1 0.1";

pub fn built(path: &str) -> String {
    let real = std::env::var("REAL").expect("`make real` sets REAL");
    format!("{real}/hypre-{path}")
}

pub fn words<'a>(program: &'a str, arguments: &'a str) -> Vec<&'a str> {
    [program].into_iter().chain(arguments.split(' ')).collect()
}

/// Records `struct`, checks it against the plain build, and returns its number of iterations.
fn record_struct(lab: &Lab, run: &str, arguments: &str) -> u64 {
    let (plain, traced) = (built("plain/struct"), built("traced/struct"));
    let plain = timed("plain", || lab.mpirun(2, &words(&plain, arguments)));
    let traced = timed("record", || lab.record(run, 2, &words(&traced, arguments)));
    assert_eq!(
        results(&traced.stdout, &RESULTS),
        results(&plain.stdout, &RESULTS)
    );
    print!("{}", lab.provscope(&["info", run]).succeeds().stdout);
    iterations(&traced)
}

fn iterations(ran: &Ran) -> u64 {
    let line = &results(&ran.stdout, &["Iterations = "])[0];
    line.rsplit(' ').next().unwrap().parse().unwrap()
}

fn is_convergence_test(site: &Value) -> bool {
    let line = line_of(
        built("source/src/krylov/pcg.c"),
        "the basic convergence test",
    );
    site["file"]
        .as_str()
        .is_some_and(|file| file.ends_with("pcg.c"))
        && site["line"] == line
}

fn sites(report: &Value) -> impl Iterator<Item = &Value> {
    let ranks = report["ranks"].as_array().unwrap().iter();
    ranks.flat_map(|rank| rank["sites"].as_array().unwrap())
}

/// With every other site ignored, the first divergence is the convergence test.
fn assert_parts_at_convergence(lab: &Lab, iteration: u64) {
    let report = lab.diff("a", "b");
    let others = sites(&report).filter(|site| !is_convergence_test(site));
    let ignore = |site: &Value| {
        format!(
            "--ignore={}:{}",
            site["file"].as_str().unwrap(),
            site["line"]
        )
    };
    let flags: Vec<_> = others.map(ignore).collect();
    let report = lab.diff_with(
        "a",
        "b",
        &flags.iter().map(String::as_str).collect::<Vec<_>>(),
    );
    for rank in 0..2 {
        let first = &report["ranks"][rank]["first"];
        assert!(is_convergence_test(first), "{first:#}");
        assert_eq!(
            first["iterations"].as_array().unwrap().last().unwrap(),
            iteration
        );
    }
}

#[test]
fn runs_that_converge_part_at_the_convergence_test() {
    let lab = Lab::new(Mpi::OpenMpi);
    let sooner = record_struct(&lab, "a", &format!("{PCG} -tol 1e-2"));
    let later = record_struct(&lab, "b", &format!("{PCG} -tol 1e-2 {ANISOTROPIC}"));
    assert!(sooner < later);
    assert_parts_at_convergence(&lab, sooner);
}

#[test]
fn runs_that_both_reach_the_iteration_limit_do_not() {
    let lab = Lab::new(Mpi::OpenMpi);
    assert_eq!(record_struct(&lab, "a", PCG), 100);
    assert_eq!(
        record_struct(&lab, "b", &format!("{PCG} {ANISOTROPIC}")),
        100
    );
    let report = lab.diff("a", "b");
    assert_eq!(report["verdict"], "diverged");
    assert!(!sites(&report).any(is_convergence_test), "{report:#}");
}

#[test]
fn boomeramg_replays_exactly() {
    let program = [&built("traced/ex5"), "-solver", "0"];
    let lab = Lab::new(Mpi::OpenMpi);
    assert_healthy(replays_exactly(&lab, 4, &program, &RESULTS));
    has_no_finding(&lab, "a");
}

#[test]
fn parasails_replays_exactly() {
    let program = [&built("traced/ex5"), "-solver", "8"];
    let lab = Lab::new(Mpi::OpenMpi);
    assert_healthy(replays_exactly(&lab, 4, &program, &RESULTS));
    has_no_finding(&lab, "a");
}

#[test]
fn two_threads_a_rank_replay_and_align() {
    let lab = Lab::new(Mpi::OpenMpi).env("OMP_NUM_THREADS", "2");
    let program = built("openmp/struct");
    let arguments = format!("{PCG} -tol 1e-2");
    let job = words(&program, &arguments);
    let recorded = timed("record", || lab.record("a", 2, &job));
    has_no_finding(&lab, "a");
    assert!(
        crate::harness::runs::rank(&lab.path("a"), 1)
            .threads()
            .unwrap()
            .contains(&1)
    );
    let replayed = timed("replay", || lab.replay("a", "b", 2, &job)).says(" 0 released");
    assert_eq!(
        results(&replayed.stdout, &RESULTS),
        results(&recorded.stdout, &RESULTS)
    );
    assert_eq!(lab.diff("a", "b")["verdict"], "identical");

    let sooner = iterations(&recorded);
    lab.record(
        "b",
        2,
        &words(&program, &format!("{arguments} {ANISOTROPIC}")),
    )
    .succeeds();
    assert_parts_at_convergence(&lab, sooner);
}

#[test]
fn a_hunt_changes_no_result() {
    let (lab, program) = (Lab::new(Mpi::OpenMpi), built("traced/ex5"));
    let ran = lab.launch(
        &["hunt", "-o", "out", "--runs=30"],
        4,
        &words(&program, "-solver 0"),
    );
    print!("{}", ran.succeeds().stdout);
}

//! Every construct: free runs differ but align, a planted divergence is found, replays are exact.
//!
//! The programs print `construct digest` for what the schedule decides, and `name = value` for
//! what it must not.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::json;

use crate::harness::{Compiler, Lab, line_of};
use crate::{built_by, first};

const PLAIN: [&str; 2] = ["./app", "-1"];
const PLANTED: [&str; 2] = ["./app", "37"];
const REPLAYS: usize = 20;
/// A reduction over four threads has few possible results, so two runs often agree on it.
const MOST_FREE_RUNS: usize = 40;

/// Each construct, with the iterations around its planted branch.
type Plants<'a> = &'a [(&'a str, &'a [u64])];

const SHARING: Plants = &[
    ("dynamic", &[38]),
    ("unsigned", &[38]),
    ("guided", &[38]),
    ("runtime", &[38]),
    ("collapse", &[38]),
    ("static", &[38]),
    ("chunked", &[38]),
    ("tree", &[38]),
    ("ordered", &[38]),
    ("single", &[38]),
    ("sections", &[38, 2]),
    ("critical", &[38]),
    ("lock", &[38]),
    ("nest-lock", &[38]),
    ("nested", &[2, 14]),
];

const TASKS: Plants = &[
    ("task", &[38]),
    ("recursive", &[]),
    ("depend", &[38]),
    // The last of the seventh task: three have six iterations, and the rest five.
    ("taskloop", &[5]),
    ("taskgroup", &[38]),
    ("exception", &[38]),
];

const FORTRAN: Plants = &[
    ("cyclic", &[38]),
    ("downward", &[11]),
    ("simd", &[38]),
    ("copyprivate", &[38]),
    ("lock", &[38]),
    ("taskloop", &[2]),
];

#[test]
fn fortran_on_libgomp() {
    check(Compiler::Gcc, "sharing.f90", FORTRAN);
}

#[test]
fn work_sharing_locks_and_reductions() {
    check(Compiler::Clang, "sharing.c", SHARING);
}

#[test]
fn tasks_and_exceptions() {
    check(Compiler::Clang, "tasks.cpp", TASKS);
}

#[test]
fn work_sharing_locks_and_reductions_on_libgomp() {
    check(Compiler::Gcc, "sharing.c", SHARING);
}

#[test]
fn tasks_and_exceptions_on_libgomp() {
    check(Compiler::Gcc, "tasks.cpp", TASKS);
}

fn check(compiler: Compiler, source: &str, plants: Plants) {
    let lab = built_by(compiler, source, "-O2");
    let output = lab.record("a", 1, &PLAIN).succeeds().stdout;
    assert_eq!(
        results(&output),
        results(&lab.mpirun(1, &PLAIN).succeeds().stdout)
    );
    free_runs_differ_and_align(&lab, &output, plants);
    for _ in 0..REPLAYS {
        assert_eq!(
            lab.replay("a", "again", 1, &PLAIN).succeeds().stdout,
            output
        );
    }
    assert_eq!(lab.diff("a", "again")["verdict"], "identical");

    let source = Path::new("tests/threads").join(source);
    lab.record("planted", 1, &PLANTED).succeeds();
    plants_are_found(&lab, "planted", &source, plants);

    // Another input and another build leave the schedule forced.
    lab.compile(&source, "app", &[other_level(), "-fopenmp", "-lm"]);
    assert_eq!(
        lab.replay("a", "rebuilt", 1, &PLANTED).succeeds().stdout,
        output
    );
    plants_are_found(&lab, "rebuilt", &source, plants);
}

fn results(output: &str) -> Vec<&str> {
    output.lines().filter(|line| line.contains('=')).collect()
}

fn free_runs_differ_and_align(lab: &Lab, output: &str, plants: Plants) {
    let mut unchanged: BTreeSet<_> = output.lines().filter(|line| !line.contains('=')).collect();
    assert_eq!(unchanged.len(), plants.len(), "{output}");
    for _ in 0..MOST_FREE_RUNS {
        let other = lab.record("b", 1, &PLAIN).succeeds().stdout;
        assert_eq!(results(&other), results(output));
        let report = lab.diff_with("a", "b", &["--ignore=printed-lines"]);
        assert_eq!(report["verdict"], "identical", "{report:#}");
        unchanged.retain(|line| other.contains(line));
        if unchanged.is_empty() {
            return;
        }
    }
    panic!("free runs never differed in {unchanged:?}");
}

/// Each is the first once those before it are ignored, and there is no other.
fn plants_are_found(lab: &Lab, run: &str, source: &Path, plants: Plants) {
    let file = source.file_name().unwrap().to_str().unwrap();
    let mut ignored: Vec<String> = Vec::new();
    for (construct, iterations) in plants {
        let flags: Vec<_> = ignored.iter().map(String::as_str).collect();
        let report = lab.diff_with("a", run, &flags);
        let line = line_of(source, &format!("plant: {construct} "));
        let found = first(&report, 0);
        assert_eq!(found, json!([line, iterations]), "{construct}: {report:#}");
        ignored.push(format!("--ignore={file}:{line}"));
    }
    assert_eq!(lab.diff("a", run)["ranks"][0]["divergences"], plants.len());
}

/// Newer versions of GCC make other calls at -O0, and such runs share only their MPI calls.
fn other_level() -> &'static str {
    std::env::var("NEW_GCC").map_or("-O0", |_| "-O1")
}

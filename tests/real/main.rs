//! Real programs. `make real` builds what they need and runs them; they are too slow for CI.

#[path = "../harness/mod.rs"]
mod harness;

mod debian;
mod hypre;
mod lammps;
mod mumps;
mod values;

use std::time::Instant;

use harness::{Lab, Ran};

/// Runs a job, and prints how long it took.
fn timed(what: &str, job: impl FnOnce() -> Ran) -> Ran {
    let start = Instant::now();
    let ran = job().succeeds();
    println!("  {what}: {:.2} s", start.elapsed().as_secs_f64());
    ran
}

/// The lines of a program's output that hold one of these words. Ranks print in any order.
fn results(output: &str, words: &[&str]) -> Vec<String> {
    let wanted = |line: &&str| words.iter().any(|word| line.contains(word));
    let mut lines: Vec<_> = output.lines().filter(wanted).map(str::to_owned).collect();
    assert!(!lines.is_empty(), "no {words:?} in {output}");
    lines.sort();
    lines
}

/// Records the program as `a`, and replays it three times. Gives what [`against_itself`] does.
fn replays_exactly(lab: &Lab, ranks: u32, program: &[&str], words: &[&str]) -> Vec<String> {
    let recorded = timed("record", || lab.record("a", ranks, program));
    for _ in 0..3 {
        let replayed = timed("replay", || lab.replay("a", "b", ranks, program));
        assert_eq!(
            results(&replayed.stdout, words),
            results(&recorded.stdout, words)
        );
        let report = lab.diff("a", "b");
        assert_eq!(report["verdict"], "identical", "{report:#}");
        print!("{}", replayed.says("exact replay").stderr);
    }
    against_itself(lab, ranks, program, &[])
}

#[track_caller]
fn has_no_finding(lab: &Lab, run: &str) {
    lab.provscope(&["check", run]).exits(0);
}

#[track_caller]
fn assert_healthy(findings: Vec<String>) {
    assert!(findings.is_empty(), "{}", findings[0]);
}

/// For a program whose results do depend on the order of its messages.
#[track_caller]
fn assert_races(findings: Vec<String>) {
    for report in findings {
        assert!(
            report.contains("b ran free") && report.contains("message order"),
            "{report}"
        );
    }
}

/// Compares a program with itself ten times, and gives the reports that found something.
fn against_itself(lab: &Lab, ranks: u32, program: &[&str], flags: &[&str]) -> Vec<String> {
    let job = format!(
        "{} -n {ranks} {}",
        lab.mpi.tool("mpirun"),
        shell_words::join(program)
    );
    let reports =
        (0..10).map(|_| lab.provscope(&[&["compare", &job, &job, "-o", "out"], flags].concat()));
    let failed = Vec::from_iter(reports.filter(|it| it.code != Some(0)).map(|it| it.stdout));
    println!(
        "  {} of 10 comparisons with itself found something",
        failed.len()
    );
    failed
}

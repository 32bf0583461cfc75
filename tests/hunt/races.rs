//! What a hunt finds, and what it leaves alone.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Lab, Mpi, PROVSCOPE, RUN_SECONDS, Ran, assert_has, line_of, wait_until};
use crate::{plain, program};

fn hunt(lab: &Lab, flags: &[&str], job: &str) -> Ran {
    let arguments = [&["hunt", "-o", "out"], flags].concat();
    lab.launch(&arguments, 3, &Vec::from_iter(job.split(' ')))
}

/// Within so many runs.
fn found(lab: &Lab, runs: u32, flags: &[&str], job: &str) -> Value {
    let ran = hunt(
        lab,
        &[&["--format=json", &format!("--runs={runs}")], flags].concat(),
        job,
    )
    .exits(1);
    let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran}"));
    assert_has(&report["notes"].to_string(), "in 1 forced choice");
    assert_eq!(report["origins"][0]["cause"], "message-order", "{report:#}");
    report
}

#[test]
fn a_rare_order_is_found_with_its_receive_and_the_competing_sends() {
    let source = program("rare_race.c");
    let lab = plain(&source);
    for (job, fault) in [
        ("./app", "its results differ"),
        ("env HANG=1 ./app", "it deadlocks"),
    ] {
        let report = found(&lab, 5, &[], job);
        let origin = &report["origins"][0];
        assert_eq!(origin["line"], line_of(&source, "// races"));
        let sends = origin["competing"].as_array().unwrap().iter();
        let line = line_of(&source, "// competes");
        assert_eq!(
            Value::from_iter(sends.map(|it| json!([it["rank"], it["line"]]))),
            json!([[1, line], [2, line]])
        );
        assert_has(&report["notes"].to_string(), fault);
        lab.replay("out/good", "again", 3, &Vec::from_iter(job.split(' ')))
            .succeeds()
            .says("exact replay");
        if job == "./app" {
            lab.replay("out/bad", "again", 3, &["./app"])
                .says("exact replay");
        }
    }
}

#[test]
fn a_baseline_that_finds_the_first_jobs_file_does_not_clear_a_race() {
    hunt(
        &plain(&program("rare_race.c")),
        &["--runs=5"],
        "env MARK=left ./app",
    )
    .exits(2)
    .prints("both baselines differ from the first job in the same way");
}

#[test]
fn from_a_bad_run_it_hunts_for_a_good_one() {
    let lab = plain(&program("rare_race.c"));
    found(&lab, 5, &[], "env HANG=1 LATE=1 ./app");
    lab.provscope(&["check", "out/good"]).succeeds();
    lab.provscope(&["check", "out/bad"])
        .exits(1)
        .prints("Deadlock");
}

#[test]
fn one_choice_among_a_thousand_is_isolated() {
    let lab = plain(&program("needle.c"));
    let report = found(&lab, 40, &[], "./app recv 1001 617");
    assert_has(&report["notes"].to_string(), "call 1233 of MPI_Recv");
}

#[test]
fn probes_and_waits_are_choices_too_and_a_test_can_judge() {
    let source = program("needle.c");
    let lab = plain(&source);
    for (how, marker) in [("probe", "// probes"), ("waitany", "// picks")] {
        let flags = ["--ignore=printed-lines", "--test=grep -q 'winner 1'"];
        let report = found(&lab, 9, &flags, &format!("./app {how} 3 2"));
        assert_eq!(report["origins"][0]["line"], line_of(&source, marker));
        assert_has(&report["notes"].to_string(), "the test fails");
    }
}

#[test]
fn a_harmless_order_and_a_deterministic_program_give_nothing() {
    let ran = hunt(&plain(&program("farm.c")), &["--runs=8"], "./app").succeeds();
    assert_has(&ran.stdout, "Tried: ");
    let input = crate::harness::repo("exs/laplace/old.in");
    let job = format!("./app {}", input.display());
    let ran = hunt(&plain("exs/laplace/laplace.c"), &[], &job).succeeds();
    assert_has(&ran.stdout, "in 1 run.\nNo wildcard");
}

#[test]
fn memory_does_not_grow_with_the_runs() {
    // Many functions make a large map, which each comparison reads.
    let lab = Lab::new(Mpi::OpenMpi);
    let function = |n| format!("int f{n}(int x) {{ while (x > {n}) x /= 2; return x; }}\n");
    let functions = lab.write("functions.c", String::from_iter((0..3000).map(function)));
    lab.compile(
        program("needle.c"),
        "app",
        &["-O0", functions.to_str().unwrap()],
    );

    let flags = [
        "--runs=12",
        "--test=awk '/VmRSS/ { print $2 }' /proc/$PPID/status >> sizes",
    ];
    // With a tag for each round, three runs would try every outcome.
    hunt(&lab, &flags, "./app recv 40 -1 barriers").succeeds();
    let sizes = std::fs::read_to_string(lab.path("sizes")).unwrap();
    let sizes = Vec::from_iter(sizes.lines().map(|it| it.parse::<u64>().unwrap()));
    assert!(sizes[11] < sizes[4] * 3 / 2, "{sizes:?}");
}

#[test]
fn an_interrupted_hunt_keeps_the_bad_run_that_it_has() {
    let lab = plain(&program("needle.c"));
    let mut hunt = lab.command("timeout");
    hunt.args([
        "--foreground",
        &RUN_SECONDS.to_string(),
        PROVSCOPE,
        "hunt",
        "-o",
        "out",
        "--",
        &lab.mpi.tool("mpirun"),
    ]);
    let hunt = hunt
        .args("-n 3 ./app recv 1001 617".split(' '))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("a bad run is found", || lab.path("out/bad.log").exists());
    kill_process(Pid::from_child(&hunt), Signal::INT).unwrap();
    let output = hunt.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&output.stdout), "forced choices");
    lab.provscope(&["diff", "out/good", "out/bad"])
        .exits(1)
        .prints("winner 2");
}

#[test]
fn no_choice_is_blamed_for_what_mpi_forbids_or_for_what_a_run_leaves_behind() {
    let lab = plain(&program("settled.c"));
    lab.write("input", "1\n");
    let hunt = |words| {
        let job = format!("{} -n 3 ./app {words} < input", lab.mpi.tool("mpirun"));
        lab.run(&["sh", "-c", &format!("'{PROVSCOPE}' hunt -o out -- {job}")])
    };
    hunt("")
        .succeeds()
        .prints("With 1 of them, the run could not go on");
    hunt("once").exits(2).says("also in a plain replay");
}

//! The commands keep runs private, and destroy nothing.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use provscope_trace::format::RunReader;

use super::*;
use crate::harness::{PROVSCOPE, repo, wait_until};

fn lab_with_run() -> Lab {
    let lab = lab_with(Mpi::Mpich, "harm.c");
    lab.record("keep", 2, &["./app", "nothing"]).succeeds();
    lab
}

fn names_in(lab: &Lab, directory: &str) -> String {
    lab.run(&["ls", "-A", directory]).succeeds().stdout
}

#[test]
fn a_run_is_private_even_in_a_directory_that_was_not() {
    let lab = lab_with(Mpi::Mpich, "harm.c");
    fs::create_dir(lab.path("open")).unwrap();
    for run in ["open", "new"] {
        lab.record(run, 1, &["./app", "nothing"]).succeeds();
        assert_eq!(
            lab.path(run).metadata().unwrap().permissions().mode() & 0o777,
            0o700
        );
    }
}

#[test]
fn force_replaces_a_run_only_with_a_whole_one() {
    let lab = lab_with_run();
    let (names, manifest) = (names_in(&lab, "keep"), || {
        fs::read(lab.path("keep/manifest.json")).unwrap()
    });
    let before = manifest();
    lab.record("keep", 2, &["./misspelt"])
        .says("still holds the earlier run");
    assert_eq!(manifest(), before);
    assert_eq!(names_in(&lab, "keep"), names);
    lab.record("keep", 2, &["true"])
        .exits(2)
        .says("no rank was recorded");
    lab.record("keep", 1, &["./app", "limit"])
        .exits(2)
        .says("keep/partial-run");
    assert_eq!(manifest(), before);
    lab.provscope(&["diff", "keep", "keep"]).succeeds();
    lab.record("keep", 1, &["./app", "nothing"]).succeeds();
    assert_ne!(manifest(), before);
    assert_eq!(names_in(&lab, "keep"), names);
}

#[test]
fn a_live_run_reads_as_running_is_not_replaced_and_holds_the_source_that_was_compiled() {
    let lab = Lab::new(Mpi::Mpich);
    let text = fs::read(repo("tests/safety/programs/harm.c")).unwrap();
    let source = lab.write("harm.c", &text);
    lab.compile(&source, "app", &["-pthread"]);
    lab.library();
    let mut job = lab.command(PROVSCOPE);
    job.args([
        "record",
        "--timeout",
        "60",
        "-o",
        "live",
        "--",
        &Mpi::Mpich.tool("mpirun"),
    ]);
    let mut job = job.args(["-n", "1", "./app", "wait"]).spawn().unwrap();
    wait_until("the job waits", || lab.path("ready").exists());
    lab.write("harm.c", "edited");
    let second = lab.record("live", 1, &["./app", "nothing"]);
    let info = lab.provscope(&["info", "live"]);
    lab.write("go", "");
    assert!(job.wait().unwrap().success());
    second.exits(2).says("is being recorded");
    assert!(info.stdout.contains("still running"), "{info}");
    let stored = |run| {
        RunReader::open(&lab.path(run))
            .unwrap()
            .source(source.to_str().unwrap())
    };
    assert_eq!(stored("live").unwrap(), text);
    lab.record("late", 1, &["./app", "nothing"]).succeeds();
    assert_eq!(stored("late").unwrap(), text);
}

#[test]
fn a_timeout_ends_the_job_and_keeps_the_run() {
    let lab = lab_with_run();
    let mpirun = Mpi::Mpich.tool("mpirun");
    let mut job = lab.command(PROVSCOPE);
    job.args([
        "record",
        "--timeout",
        "0.5",
        "-o",
        "late",
        "--",
        &mpirun,
        "-n",
        "1",
        "./app",
        "wait",
    ]);
    assert_eq!(job.output().unwrap().status.code(), Some(124));
    assert!(
        RunReader::open(&lab.path("late"))
            .unwrap()
            .manifest
            .outcome
            .is_some()
    );
    lab.provscope(&["record", "--timeout", "0", "-o", "x", "--", "true"])
        .exits(2)
        .says("above 0");
}

#[test]
fn a_report_goes_neither_into_a_run_nor_over_a_read_only_file() {
    let lab = lab_with_run();
    symlink("keep", lab.path("latest")).unwrap();
    let report = lab.write("report", "mine");
    fs::set_permissions(&report, Permissions::from_mode(0o444)).unwrap();
    for (output, refusal) in [
        ("keep/manifest.json", "part of the run"),
        ("latest/ranks/0.rank", "part of the run"),
        ("report", "read-only"),
    ] {
        lab.provscope(&["diff", "keep", "keep", "-o", output])
            .exits(2)
            .says(refusal);
        lab.provscope(&["export", "keep", "--format", "paje", "-o", output])
            .exits(2)
            .says(refusal);
    }
    assert_eq!(fs::read(report).unwrap(), b"mine");
    let same = lab.provscope(&["diff", "keep", "latest"]).succeeds();
    assert!(same.stdout.contains("compared with itself"), "{same}");
}

#[test]
fn an_export_replaces_an_edited_file_only_with_force() {
    let lab = lab_with_run();
    let export = ["export", "keep", "--format", "simgrid", "-o", "out"];
    lab.provscope(&export).succeeds();
    let notes = lab.write("out/.provscope-notes", "mine");
    lab.provscope(&export).succeeds();
    let edited = lab.write("out/adjustment.csv", "mine");
    lab.provscope(&export).exits(2).says("--force");
    assert_eq!(fs::read(&edited).unwrap(), b"mine");
    lab.provscope(&[&export[..], &["--force"]].concat())
        .succeeds();
    assert_ne!(fs::read(&edited).unwrap(), b"mine");
    assert_eq!(fs::read(notes).unwrap(), b"mine");
}

#[test]
fn ranks_on_nodes_with_other_step_ids_join_one_run() {
    let lab = lab_with_run().env("SLURM_JOB_ID", "7");
    let record = [
        PROVSCOPE, "record", "--force", "-o", "keep", "--", "./app", "nothing",
    ];
    let other_node = [":", "-n", "1", "env", "SLURM_STEP_ID=0"];
    lab.mpirun(1, &[&record[..], &other_node, &record].concat())
        .succeeds();
    assert_eq!(
        RunReader::open(&lab.path("keep")).unwrap().ranks().unwrap(),
        [0, 1]
    );
}

#[test]
fn a_launcher_that_gives_no_size_is_refused_at_once() {
    let lab = lab_with_run();
    let mpirun = [&Mpi::Mpich.tool("mpirun"), "-pmi-port", "-n", "2"];
    let record = [PROVSCOPE, "record", "-o", "a", "--", "./app", "nothing"];
    lab.run(&[&mpirun[..], &record].concat())
        .says("put `provscope` before the launcher");
    assert!(!lab.path("a").exists());
}

#[test]
fn filters_may_be_in_a_file_and_sources_may_follow_two_dashes() {
    let lab = Lab::new(Mpi::Mpich);
    let source = repo("tests/safety/programs/harm.c");
    let object = |flags: &[&str]| {
        let rest = ["-c", "-o", "harm.o", "--", source.to_str().unwrap()];
        lab.run_within(600, &[&[PROVSCOPE, "cc"], flags, &rest].concat())
            .succeeds();
        fs::read(lab.path("harm.o")).unwrap()
    };
    lab.write("flags", "-O1\r\n--exclude-function=main\r\n");
    let filtered = object(&["-O1", "--exclude-function=main"]);
    assert!(object(&["@flags"]) == filtered && object(&["-O1"]) != filtered);
}

#[test]
fn the_run_that_a_killed_replacement_set_aside_outlasts_the_next_failure() {
    let lab = lab_with_run();
    let manifest = fs::read(lab.path("keep/manifest.json")).unwrap();
    lab.record("run", 1, &["./app", "nothing"]).succeeds();
    symlink("../keep", lab.path("run/replaced-run")).unwrap();
    lab.record("run", 1, &["false"])
        .exits(2)
        .says("is in the way");
    fs::remove_file(lab.path("run/replaced-run")).unwrap();
    fs::rename(lab.path("keep"), lab.path("run/replaced-run")).unwrap();
    let replay = lab.replay("run/replaced-run", "run", 2, &["./app", "nothing"]);
    replay.exits(2).says("would overwrite its original");
    lab.record("run", 1, &["false"])
        .says("still holds the earlier run");
    assert_eq!(fs::read(lab.path("run/manifest.json")).unwrap(), manifest);
}

#[test]
fn a_build_with_remapped_paths_keeps_its_sources() {
    let lab = Lab::new(Mpi::Mpich);
    let map = format!(
        "-ffile-prefix-map={}=/elsewhere",
        harness::repo("").display()
    );
    lab.compile("tests/safety/programs/differences.c", "app", &[&map]);
    lab.record("a", 2, &["./app", "type", "0"]).succeeds();
    lab.record("b", 2, &["./app", "type", "1"]).succeeds();
    let report = lab.provscope(&["diff", "a", "b"]).exits(1);
    assert!(report.stdout.contains(" | "), "{report}");
}

#[test]
fn a_tune_file_still_forwards_its_variables() {
    let lab = lab_with(Mpi::OpenMpi, "unseen.c");
    lab.write("tune", "-x COLOUR=green\n");
    let job = [
        "--tune",
        "tune",
        "sh",
        "-c",
        "echo $COLOUR && exec ./app nothing",
    ];
    assert_eq!(lab.record("a", 2, &job).succeeds().stdout, "green\ngreen\n");
}

#[test]
fn a_replay_that_cannot_write_says_what_becomes_of_the_program() {
    let lab = lab_with(Mpi::Mpich, "unseen.c");
    lab.record("a", 2, &["./app", "nothing"]).succeeds();
    let job = ["sh", "-c", "ulimit -f 0; exec ./app nothing"];
    let refused = lab
        .replay("a", "b", 2, &job)
        .says("a replay cannot start without it");
    assert!(
        refused.code != Some(0) && !refused.stderr.contains("goes on"),
        "{refused}"
    );
}

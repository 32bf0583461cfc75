//! What release 0.1 made still works: its runs with every command, and the programs that it built.

use std::path::Path;

use provscope_trace::format::{RunReader, VERSION};

use crate::harness::{Lab, Mpi, repo, skipped};

const PARTICLES: &str = "0.01 0.26 -0.02\n0.03 0.02 -0.01\n0.01 -0.03 -0.27\n";

/// A lab with the first run of a frozen pair as `old`.
fn with_old_run(pair: &str) -> Lab {
    let lab = Lab::new(Mpi::OpenMpi).env("OMP_NUM_THREADS", "3");
    let run = repo("tests/format/format-1").join(pair).join("a");
    (lab.run(&["cp", "-r", run.to_str().unwrap(), "old"])).succeeds();
    lab
}

/// Writes out the sources that `old` holds, which stay as they are when an example is edited.
fn restore_sources(lab: &Lab) {
    let run = RunReader::open(&lab.path("old")).unwrap();
    for (_, file) in run.symbols().unwrap().files() {
        let within = Path::new(file).strip_prefix("/mnt").unwrap();
        lab.write(within.to_str().unwrap(), run.source(file).unwrap());
    }
}

#[test]
fn a_run_of_format_1_replays_exactly_and_equals_its_replay() {
    for (pair, example, ranks, input) in [
        ("plain", "monte-carlo", 3, "0 0 0\n"),
        ("threaded", "hybrid", 2, "8\n"),
        ("calls-only", "particle", 3, PARTICLES),
    ] {
        let lab = with_old_run(pair);
        restore_sources(&lab);
        let source = lab.path(example).join(example).with_extension("c");
        match pair {
            "plain" => lab.compile(source, "app", &["-O2", "-lm"]),
            "threaded" => lab.compile(source, "app", &["-O2", "-fopenmp", "-lm"]),
            _ => lab.compile_plain(source, "app", &["-O2", "-g", "-lm"]),
        }
        lab.write("old.in", input);
        let replay = lab.replay("old", "new", ranks, &["./app", "old.in"]);
        replay.succeeds().says("exact replay");
        assert_eq!(RunReader::open(&lab.path("new")).unwrap().format(), VERSION);
        assert_eq!(lab.diff("old", "new")["verdict"], "identical", "{pair}");
    }
}

#[test]
fn a_run_of_format_1_exports_with_nothing_left_out() {
    for pair in ["plain", "threaded", "calls-only"] {
        let lab = with_old_run(pair);
        for format in ["ovni", "simgrid", "paje", "perfetto"] {
            let ran = lab.provscope(&["export", "old", "--format", format, "-o", format]);
            assert!(!ran.succeeds().stderr.contains("damage"), "{pair} {format}");
        }
        let info = lab.provscope(&["info", "old"]).succeeds().stdout;
        assert!(info.contains("1, written by provscope 0.1.0"), "{info}");
        assert!(!info.contains("Not captured"), "{info}");
    }
}

#[test]
fn a_run_of_format_1_is_replaced_whole_or_left_alone() {
    let lab = with_old_run("killed");
    restore_sources(&lab);
    lab.compile(lab.path("killed/killed.c"), "app", &[]);
    let preload = format!("LD_PRELOAD={}", lab.library().display());
    let by_hand = ["env", &preload, "PROVSCOPE_RECORD=old", "./app", "0"];
    lab.mpirun(2, &by_hand).succeeds().says("another MPI job");
    assert_eq!(lab.diff("old", "old")["verdict"], "identical");

    lab.record("old", 2, &["./app", "0"]).succeeds();
    let listing = lab.run(&["ls", "-A", "old", "old/ranks"]).stdout;
    let expected =
        "old: manifest.json maps ranks sources surroundings symbols old/ranks: 0.rank 1.rank";
    assert!(
        listing.split_whitespace().eq(expected.split(' ')),
        "{listing}"
    );
}

/// `app.s` is what `provscope cc -O2 -S` of release 0.1 made of the pair's program.
#[test]
fn a_program_built_by_release_0_1_still_records_its_blocks() {
    if !cfg!(target_arch = "x86_64") {
        return skipped("the program is x86-64 assembly");
    }
    let lab = with_old_run("killed");
    let program = repo("tests/format/format-1/killed/app.s");
    let link = [
        &lab.mpi.tool("mpicc"),
        program.to_str().unwrap(),
        "-o",
        "app",
    ];
    lab.run(&link).succeeds();
    lab.record("same", 2, &["./app", "0"]).succeeds();
    lab.record("killed", 2, &["./app", "3"]).exits(137);
    let same = lab.diff("old", "same");
    assert_eq!(
        [&same["compared"], &same["verdict"]],
        ["blocks", "identical"]
    );
    let first = &lab.diff("old", "killed")["ranks"][1]["first"];
    assert_eq!([&first["line"], &first["iterations"][0]], [12, 3]);
}

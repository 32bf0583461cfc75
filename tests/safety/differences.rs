//! Each argument that changes a result is a finding, for `replay` and `diff` alike.

use super::*;

const MODES: [&str; 17] = [
    "write",
    "offset",
    "view",
    "read",
    "iread",
    "split-read",
    "put",
    "get",
    "add",
    "type",
    "stride",
    "displacements",
    "periodic",
    "order",
    "byte-view",
    "window",
    "addresses",
];

#[test]
fn a_changed_argument_or_datum_is_found_and_an_unchanged_one_is_not() {
    for mpi in Mpi::BOTH {
        let lab = lab_with(mpi, "differences.c");
        for mode in MODES {
            let job = |digit| ["./app", mode, digit];
            lab.write("data", "0000");
            lab.record("a", 2, &job("0")).succeeds();
            lab.write("data", "0000");
            lab.replay("a", "same", 2, &job("0")).succeeds().says(EXACT);
            lab.provscope(&["diff", "a", "same", "--strict"]).succeeds();
            lab.write("data", "1111");
            let other = lab.replay("a", "b", 2, &job("1")).succeeds();
            assert!(!other.stderr.contains(EXACT), "{mode}: {other}");
            let found = lab.provscope(&["diff", "a", "b"]).exits(1);
            assert!(found.stdout.contains("differences.c:"), "{mode}: {found}");
        }
    }
}

#[test]
fn another_exit_status_is_a_finding() {
    let lab = lab_with(Mpi::Mpich, "differences.c");
    lab.record("a", 2, &["./app", "status", "0"]).succeeds();
    lab.record("b", 2, &["./app", "status", "1"]).exits(3);
    lab.provscope(&["diff", "a", "b"]).exits(1);
    assert_eq!(lab.diff("a", "b")["verdict"], "values-differ");
}

#[test]
fn a_run_without_data_has_no_hashes_and_vouches_for_none() {
    let lab = lab_with(Mpi::Mpich, "differences.c");
    for mode in ["type", "write"] {
        for run in ["a", "b"] {
            let record = ["record", "--force", "--no-data", "-o", run];
            lab.launch(&record, 2, &["./app", mode, "0"]).succeeds();
        }
        let report = lab.diff("a", "b");
        let mut kinds = gap_kinds(&report);
        kinds.dedup();
        assert_eq!(kinds, ["no-data"], "{mode}");
        lab.provscope(&["diff", "a", "b"]).exits(2);
        lab.provscope(&["diff", "a", "b", "--ignore", "no-data"])
            .succeeds();
    }
    lab.record("with-data", 2, &["./app", "type", "0"])
        .succeeds();
    lab.launch(
        &["record", "--no-data", "-o", "without"],
        2,
        &["./app", "type", "0"],
    )
    .succeeds();
    for replay in [&["without"][..], &["with-data", "--no-data"]] {
        let words = [&["replay", "--force", "-o", "b"], replay].concat();
        let ran = lab.launch(&words, 2, &["./app", "type", "0"]).succeeds();
        assert!(
            !ran.says("not all payloads were compared")
                .stderr
                .contains("exact replay")
        );
    }
}

#[test]
fn the_forms_of_mpi_4_are_replayed_exactly_and_their_data_is_compared() {
    let old = [("persistent", "starts"), ("exposed", "puts")];
    let new = [
        ("partitioned", "marks"),
        ("session", "races"),
        ("session-and-world", "races"),
        ("large-type", "strides"),
    ];
    for (mpi, modes) in [
        (Mpi::OpenMpi, old.to_vec()),
        (Mpi::Mpich, [&old[..], &new].concat()),
    ] {
        let lab = lab_with(mpi, "mpi4.c");
        for (mode, marker) in modes {
            let job = |digit| ["./app", mode, digit];
            lab.record("a", 3, &job("0")).succeeds();
            lab.replay("a", "same", 3, &job("0")).succeeds().says(EXACT);
            lab.provscope(&["diff", "a", "same", "--strict"]).succeeds();
            let other = lab.replay("a", "b", 3, &job("1")).succeeds();
            assert!(!other.stderr.contains(EXACT), "{mode}: {other}");
            let line = harness::line_of("tests/safety/programs/mpi4.c", &format!("/* {marker} */"));
            let report = lab.diff("a", "b");
            let origins = report["origins"].as_array().unwrap();
            let is_right = |it: &serde_json::Value| it["rank"] == 1 && it["line"] == line;
            assert!(origins.iter().any(is_right), "{mode}: {origins:?}");
        }
    }
}

//! What the record cannot show is a gap, which gives exit 2 unless the user ignores its kind.

use provscope_trace::format::RunReader;

use super::*;

#[test]
fn what_ran_unrecorded_is_a_gap_of_its_kind() {
    let lab = lab_with(Mpi::Mpich, "unseen.c");
    for (mode, kinds) in [
        ("nothing", &[][..]),
        ("exec", &["unrecorded-code"]),
        ("fork", &["unrecorded-code"]),
        ("handler", &["unrecorded-code"]),
        ("shared", &["unrecorded-calls"]),
        ("lock", &["unrecorded-calls"]),
    ] {
        lab.record("a", 2, &["./app", mode]).succeeds();
        let replay = lab.replay("a", "b", 2, &["./app", mode]).succeeds();
        assert_eq!(replay.stderr.contains(EXACT), kinds.is_empty(), "{replay}");
        let report = lab.diff("a", "b");
        assert_eq!(gap_kinds(&report), kinds, "{mode}");
        if let [kind] = kinds {
            assert_eq!(report["verdict"], "incomplete");
            lab.provscope(&["diff", "a", "b"]).exits(2);
            lab.provscope(&["diff", "a", "b", "--ignore", kind])
                .succeeds();
        }
    }
}

#[test]
fn a_program_whose_hooks_the_linker_dropped_is_no_whole_run() {
    let lab = Lab::new(Mpi::Mpich);
    let flags = ["-fno-pic", "-no-pie", "-mcmodel=large"];
    lab.compile("tests/safety/programs/unseen.c", "app", &flags);
    let ran = lab.record("a", 2, &["./app", "nothing"]);
    ran.exits(2).says("no block of it was recorded");
    lab.provscope(&["diff", "a", "a"]).exits(2);
}

#[test]
fn a_program_is_not_taken_for_mpi_by_its_name() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile_plain("tests/safety/programs/differences.c", "mca_sim", &["-g"]);
    lab.record("a", 2, &["./mca_sim", "type", "0"]).succeeds();
    lab.record("b", 2, &["./mca_sim", "type", "1"]).succeeds();
    lab.provscope(&["diff", "a", "b"]).exits(1);
}

#[test]
fn the_file_calls_that_release_0_1_did_not_record_are_a_gap_and_no_divergence() {
    let old = crate::harness::repo("tests/format/format-1/file-calls");
    let (old, job) = (old.to_str().unwrap(), ["./app", "write", "0"]);
    let lab = Lab::new(Mpi::OpenMpi);
    let copy = RunReader::open(old.as_ref())
        .unwrap()
        .source("/tmp/example/differences.c");
    let source = lab.write("differences.c", copy.unwrap());
    lab.compile(&source, "app", &[]);
    lab.record("traced", 2, &job).succeeds();
    lab.replay(old, "replayed", 2, &job).succeeds();
    lab.compile_plain(&source, "app", &["-g"]);
    lab.record("plain", 2, &job).succeeds();
    for run in ["traced", "replayed", "plain"] {
        lab.provscope(&["diff", old, run]).exits(2);
        lab.provscope(&["diff", old, run, "--ignore", "unrecorded-calls"])
            .succeeds();
    }
}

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
        ("child", &["unrecorded-code"]),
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

#[test]
fn a_coroutine_that_ran_is_a_gap() {
    let lab = Lab::new(Mpi::Mpich);
    lab.compile(
        "tests/safety/programs/coroutine.cpp",
        "app",
        &["-std=c++20", "-O2"],
    );
    lab.record("a", 1, &["./app", "1"]).succeeds();
    lab.record("b", 1, &["./app", "9"]).succeeds();
    assert_eq!(gap_kinds(&lab.diff("a", "b")), ["unrecorded-code"]);
}

const SHARED_LOOP: &str = "#include <mpi.h>
int main(void) {
  int sum = 0;
  MPI_Init(0, 0);
#pragma omp parallel for num_threads(2) reduction(+ : sum)
  for (int i = 0; i < 8; i++)
    if (i % 3) sum += i;
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int i = 0; i < 2; i++) {
#pragma omp task
    if (i) sum++;
  }
  MPI_Bcast(&sum, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Finalize();
}
";

#[test]
fn a_replay_is_not_exact_under_an_openmp_that_it_cannot_steer() {
    let lab = Lab::new(Mpi::Mpich);
    lab.compile_plain(lab.write("loop.c", SHARED_LOOP), "app", &["-fopenmp"]);
    lab.record("a", 1, &["./app"]).succeeds();
    let replay = lab.replay("a", "b", 1, &["./app"]).succeeds();
    assert!(
        !replay
            .says("not controlled: the order of reductions")
            .stderr
            .contains(EXACT)
    );
    lab.provscope(&["diff", "a", "b"]).succeeds();
}

#[test]
fn debug_information_does_not_change_a_parallel_region() {
    let lab = Lab::new(Mpi::Mpich);
    let source = lab.write("loop.c", SHARED_LOOP);
    for (run, flag) in [("a", "-O1"), ("b", "-g")] {
        lab.compile(&source, "app", &["-fopenmp", flag]);
        lab.record(run, 1, &["./app"]).succeeds();
    }
    let report = lab.diff("a", "b");
    assert_eq!(report["verdict"], "identical", "{report}");
    assert_eq!(report["changed"], serde_json::json!([]));
}

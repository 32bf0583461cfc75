//! Replays with another input or number of threads, of MPI calls from threads, and without a rebuild.

use serde_json::{Value, json};

use crate::harness::runs;
use crate::harness::{Compiler, Lab, line_of, repo};
use crate::{built, built_by, first, tally, with_threads};
use provscope_trace::format::section;

#[test]
fn a_changed_run_is_released_and_then_forced_again() {
    Compiler::BOTH.into_iter().for_each(check_changed);
}

fn check_changed(compiler: Compiler) {
    let lab = built_by(compiler, "changed.c", "-O2");
    let original = lab
        .record("a", 1, &["./app", "5", "30", "3", "0"])
        .succeeds();
    for input in [["7", "30", "3"], ["3", "41", "5"], ["4", "9", "2"]] {
        let program = [&["./app"], &input[..], &["0"]].concat();
        let plain = lab.mpirun(1, &program).succeeds().stdout;
        let replay = lab.replay("a", "b", 1, &program).succeeds();
        let (results, rejoined) = replay.stdout.split_once("rejoined").unwrap();
        assert!(plain.starts_with(results), "{plain}\n{replay}");
        assert!(original.stdout.ends_with(rejoined), "{original}\n{replay}");
        assert_ne!(tally(&lab, "b")["released"], 0);
        assert!(!replay.stderr.contains("an exact replay"), "{replay}");
    }
    let late = lab
        .replay("a", "b", 1, &["./app", "5", "30", "3", "2"])
        .succeeds();
    assert_eq!(late.stdout, original.stdout);
    assert_eq!(tally(&lab, "b")["released"], 0);
}

#[test]
fn another_number_of_threads_is_refused() {
    let lab = built("changed.c", "-O0");
    let program = ["./app", "5", "30", "1", "0"];
    lab.record("a", 1, &program).succeeds();
    let lab = lab.env("OMP_NUM_THREADS", "3");
    let refused = lab.replay("a", "b", 1, &program).exits(2);
    assert_eq!(refused.says("has 3 threads, but had 4").stdout, "");
}

#[test]
fn a_program_that_was_not_rebuilt_replays_its_schedule() {
    let lab = with_threads(4).env("OMPI_CC", "clang-19");
    lab.compile_plain(
        "tests/threads/sharing.c",
        "app",
        &["-O2", "-fopenmp", "-lm"],
    );
    let original = lab.record("a", 1, &["./app", "-1"]).succeeds();
    let replay = lab.replay("a", "b", 1, &["./app", "-1"]).succeeds();
    assert_eq!(replay.stdout, original.stdout);
    assert_eq!(lab.diff("a", "b")["compared"], "calls");

    runs::remove_stream(&lab.path("a"), 0, section::schedule(0));
    let preload = format!("LD_PRELOAD={}", lab.library().display());
    let by_hand = ["env", &preload, "PROVSCOPE_RECORD=d", "PROVSCOPE_REPLAY=a"];
    for refused in [
        lab.replay("a", "c", 1, &["./app", "-1"]),
        lab.mpirun(1, &[&by_hand[..], &["./app", "-1"]].concat()),
    ] {
        refused.exits(2).says("0.rank (schedule 0) is missing");
    }
}

#[test]
fn a_program_that_plain_gcc_built_replays_all_but_its_reductions() {
    let lab = with_threads(4);
    lab.compile_plain(
        "tests/threads/sharing.c",
        "app",
        &["-O2", "-fopenmp", "-lm"],
    );
    let original = lab.record("a", 1, &["./app", "-1"]).succeeds();
    let replay = lab.replay("a", "b", 1, &["./app", "-1"]).succeeds();
    let forced = |output: &str| {
        let is_forced = |line: &&str| {
            !["static", "chunked", "tree"]
                .iter()
                .any(|it| line.starts_with(it))
        };
        Vec::from_iter(output.lines().filter(is_forced).map(str::to_owned))
    };
    assert_eq!(forced(&replay.stdout), forced(&original.stdout));
    assert!(
        !replay
            .says("order of reductions")
            .stderr
            .contains("an exact replay")
    );
}

#[test]
fn a_plain_region_that_calls_traced_code_is_still_not_exact() {
    let lab = with_threads(4).with(Compiler::Gcc);
    let region = "double term(int);\ndouble total(void) {\ndouble sum = 0;\n\
        #pragma omp parallel for reduction(+ : sum)\nfor (int i = 0; i < 9; i++) sum += term(i);\nreturn sum;\n}\n";
    lab.compile_plain(
        lab.write("region.c", region),
        "region.o",
        &["-c", "-fopenmp"],
    );
    let main = "#include <mpi.h>\ndouble total(void);\ndouble term(int i) { return 0.1 * i; }\n\
        int main(void) {\nMPI_Init(0, 0);\ntotal();\nMPI_Finalize();\n}\n";
    lab.compile(lab.write("main.c", main), "app", &["-fopenmp", "region.o"]);
    lab.record("a", 1, &["./app"]).succeeds();
    lab.replay("a", "b", 1, &["./app"])
        .says("order of reductions");
}

#[test]
fn mpi_calls_from_any_thread_replay_exactly() {
    Compiler::BOTH.into_iter().for_each(check_messages);
}

fn check_messages(compiler: Compiler) {
    let lab = built_by(compiler, "messages.cpp", "-O2");
    let original = lab.record("a", 3, &["./app", "-1"]).succeeds().stdout;
    for _ in 0..5 {
        let replay = lab.replay("a", "b", 3, &["./app", "-1"]).succeeds();
        assert_eq!(replay.says("exact replay").stdout, original);
        assert_eq!(lab.diff("a", "b")["verdict"], "identical");
    }
    assert_ne!(
        lab.record("free", 3, &["./app", "-1"]).succeeds().stdout,
        original
    );
    assert_eq!(lab.diff("a", "free")["verdict"], "messages-differ");

    assert_eq!(
        lab.replay("a", "b", 3, &["./app", "7"]).succeeds().stdout,
        original
    );
    let line = line_of("tests/threads/messages.cpp", "plant: chunk");
    assert_eq!(first(&lab.diff("a", "b"), 0), json!([line, [2, 8]]));
}

#[test]
fn plain_threads_align_by_where_they_were_created() {
    let lab = built("pthreads.c", "-O2");
    let original = lab.record("a", 1, &["./app", "-1"]).succeeds().stdout;
    assert_eq!(
        lab.replay("a", "b", 1, &["./app", "-1"]).succeeds().stdout,
        original
    );
    lab.record("b", 1, &["./app", "37"]).succeeds();
    let report = lab.diff("a", "b");
    let line = line_of("tests/threads/pthreads.c", "plant: leaf");
    assert_eq!(first(&report, 0), json!([line, [3, 38]]));
    assert_eq!(report["ranks"][0]["divergences"], 1, "{report:#}");
    assert_eq!(report["ranks"][0]["complete"], json!([true, true]));
}

fn causes(lab: &Lab, a: &str, b: &str) -> Vec<Value> {
    let report = lab.diff(a, b);
    let origins = report["origins"].as_array().unwrap().iter();
    origins.map(|origin| origin["cause"].clone()).collect()
}

#[test]
fn the_hybrid_example_tells_the_schedule_from_the_input() {
    let lab = with_threads(4);
    lab.compile(
        "exs/hybrid/hybrid.c",
        "app",
        &["-O2", "-fopenmp", "-Wall", "-Werror", "-lm"],
    );
    let [old, new] = ["old.in", "new.in"].map(|input| repo("exs/hybrid").join(input));
    let [old, new] = [&old, &new].map(|input| ["./app", input.to_str().unwrap()]);
    let original = lab.record("a", 2, &old).succeeds().stdout;
    let replay = lab.replay("a", "same", 2, &old).succeeds();
    assert_eq!(replay.says("exact replay").stdout, original);

    let differs = |_: &u32| lab.record("free", 2, &old).succeeds().stdout != original;
    (0..30).find(differs).expect("the sum never changed");
    assert_eq!(lab.diff("a", "free")["verdict"], "messages-differ");
    let found = causes(&lab, "a", "free");
    assert!(
        !found.is_empty() && found.iter().all(|cause| cause == "thread-schedule"),
        "{found:?}"
    );

    lab.replay("a", "new", 2, &new).succeeds();
    let line = line_of("exs/hybrid/hybrid.c", "slope > steep");
    assert_eq!(first(&lab.diff("a", "new"), 1), json!([line, [180]]));
    assert_eq!(causes(&lab, "a", "new"), ["input"]);
}

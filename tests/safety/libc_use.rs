//! However a program prints, writes or waits, it is not changed, and no difference passes unseen.

use super::*;

fn lab() -> Lab {
    let lab = Lab::new(Mpi::Mpich);
    lab.compile_plain(
        "tests/safety/programs/libc_use.c",
        "app",
        &["-pthread", "-w"],
    );
    lab
}

#[test]
fn other_output_is_a_finding_or_a_gap_and_equal_output_is_none() {
    let lab = lab();
    let found = [
        "dprintf", "perror", "fdopen", "handler", "jump", "threads", "mkstemp",
    ]
    .map(|way| (way, 0, 1));
    let gaps = ["wide", "device", "moved"].map(|way| (way, 2, 2));
    for (way, equal, other) in found.into_iter().chain(gaps).chain([("scratch", 0, 0)]) {
        for (run, digit) in [("a", "1"), ("same", "1"), ("b", "2")] {
            lab.record(run, 1, &["./app", way, digit]).succeeds();
        }
        for (run, status) in [("same", equal), ("b", other)] {
            let ran = lab.provscope(&["diff", "a", run]);
            assert_eq!(ran.code, Some(status), "{way}: {ran}");
        }
    }
}

#[test]
fn a_program_that_can_print_unseen_has_a_gap() {
    let lab = Lab::new(Mpi::Mpich);
    let text = "#include <err.h>\n#include <mpi.h>
        int main(void) { MPI_Init(0, 0); warnx(\"odd\"); return MPI_Finalize(); }";
    lab.compile_plain(lab.write("warn.c", text), "app", &[]);
    lab.record("a", 1, &["./app"]).succeeds();
    assert_eq!(
        gap_kinds(&lab.diff("a", "a")),
        ["unrecorded-calls", "no-block-trace"]
    );
}

#[test]
fn a_conversion_of_the_programs_own_runs_once() {
    let ran = lab().record("a", 1, &["./app", "conversion", "%Y %Y"]);
    assert_eq!(ran.succeeds().stdout, "1 2");
}

#[test]
fn a_deadline_that_another_thread_waits_for_holds_in_a_replay() {
    let (lab, job) = (lab(), ["./app", "deadline", "0"]);
    assert_eq!(lab.record("a", 1, &job).stdout, "slept\n");
    assert_eq!(lab.replay("a", "b", 1, &job).stdout, "slept\n");
}

#[test]
fn a_replay_keeps_the_originals_results_that_are_named_by_the_time() {
    let lab = lab();
    lab.record("a", 1, &["./app", "dated", "1"]).succeeds();
    lab.replay("a", "b", 1, &["./app", "dated", "2"])
        .says(".original");
    assert_eq!(lab.run(&["sh", "-c", "cat result_*"]).stdout, "2\n1\n");
}

#[test]
fn a_script_that_fails_after_its_job_is_a_finding() {
    let lab = lab();
    lab.library();
    for (run, check) in [("a", "true"), ("b", "false")] {
        let script = format!("{} -n 1 ./app nothing 0 && {check}", lab.mpi.tool("mpirun"));
        lab.provscope(&["record", "-o", run, "--", "sh", "-c", &script]);
    }
    let ran = lab.provscope(&["diff", "a", "b"]).exits(1);
    assert!(ran.stdout.contains("exit 0 | exit 1"), "{ran}");
}

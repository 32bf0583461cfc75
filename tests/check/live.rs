//! Jobs that are still running.

use std::process::{Child, Stdio};

use serde_json::Value;

use crate::Case;
use crate::harness::{Mpi, PROVSCOPE, wait_until};

/// Starts the job, and returns once it is in its third step.
fn start(how: &str) -> (Case, Child) {
    // Open MPI yields the core at each poll here, so on a busy machine it polls seldom.
    let mpi = if how == "poll" {
        Mpi::Mpich
    } else {
        Mpi::OpenMpi
    };
    let case = Case::plain(mpi, "live.c", 2);
    case.lab.library();
    let mut command = case.lab.command(PROVSCOPE);
    command.args([
        "record",
        "--timeout=120",
        "-o",
        "a",
        "--",
        &case.lab.mpi.tool("mpirun"),
    ]);
    let job = command
        .args(["-n", "2", "./app", how])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the job has started", || case.lab.path("started").exists());
    (case, job)
}

/// On a busy machine the pauses are long, and so is the wait until a rank counts as stuck.
fn stuck(case: &Case) -> Value {
    let mut report = Value::Null;
    wait_until("the job is found stuck", || {
        report = case.check();
        report["findings"][0].is_object()
    });
    assert_eq!(report["state"], "still");
    report
}

/// The program fails if one of its sleeps was cut short.
fn finish_unharmed(case: &Case, mut job: Child) {
    case.lab.write("stop", "");
    assert!(job.wait().unwrap().success());
    case.assert_sound(&case.check());
}

#[test]
fn a_healthy_job_is_making_progress() {
    let (case, job) = start("progress");
    let report = case.check();
    assert_eq!(report["state"], "progressing");
    case.assert_sound(&report);
    finish_unharmed(&case, job);
}

#[test]
fn a_spinning_rank_gives_its_stack_and_runs_on() {
    let (case, job) = start("spin");
    case.assert_leads(
        &stuck(&case),
        ("spin", 1, "++rounds"),
        "waiting in MPI meanwhile: rank 0",
    );
    crate::assert_has(&case.text(), "while (++rounds");
    finish_unharmed(&case, job);
}

#[test]
fn a_new_step_in_which_all_ranks_compute_may_just_be_long() {
    let (case, job) = start("long");
    wait_until("the step is noticed", || {
        let report = case.check();
        assert_eq!(report["findings"], serde_json::json!([]));
        report["hints"][0]["kind"] == "spin"
    });
    finish_unharmed(&case, job);
}

#[test]
fn a_sleeping_rank_is_not_woken() {
    let (case, job) = start("sleep");
    case.assert_leads(&stuck(&case), ("spin", 1, "MPI_Allreduce"), "it sleeps");
    finish_unharmed(&case, job);
}

#[test]
fn a_deadlock_is_named_while_it_lasts_and_after_ctrl_c() {
    for (how, marker) in [("deadlock", "MPI_Recv"), ("poll", "MPI_Iprobe")] {
        let (case, mut job) = start(how);
        let live = stuck(&case);
        case.lab
            .run(&["kill", "-TERM", &job.id().to_string()])
            .succeeds();
        job.wait().unwrap();
        let ended = case.check();
        assert_eq!(ended["state"], "interrupted");
        for report in [live, ended] {
            case.assert_leads(&report, ("deadlock", 0, marker), "rank 1 waits for rank 0");
        }
    }
}

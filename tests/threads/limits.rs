//! What is out of reach is said, and never passes for identical or exact.

use std::fs;

use serde_json::json;

use crate::harness::runs;
use crate::harness::{Lab, line_of};
use crate::{built, first};
use provscope_trace::format::section;

const SOURCE: &str = "tests/threads/limits.c";

#[test]
fn limits_are_reported() {
    let lab = built("limits.c", "-O2").env("KMP_TEAMS_THREAD_LIMIT", "2");
    a_race_shows_as_the_divergence_that_it_causes(&lab);
    detached_tasks_leave_placement_uncontrolled(&lab);
    calls_from_several_threads_at_once_are_kept(&lab);
    a_killed_region_replays_to_its_end(&lab);
    lost_streams_are_noticed(&lab);
    is_not_compared(&lab, "teams", "no pedigree");
    is_not_compared(
        &lab.env("OMP_CANCELLATION", "true"),
        "detach",
        "OMP_CANCELLATION",
    );
}

fn a_race_shows_as_the_divergence_that_it_causes(lab: &Lab) {
    lab.record("a", 1, &["./app", "-1", "race"]).succeeds();
    lab.replay("a", "b", 1, &["./app", "60", "race"]).succeeds();
    assert_eq!(lab.diff("a", "b")["verdict"], "diverged");
    assert_eq!(
        first(&lab.diff("a", "b"), 0),
        json!([line_of(SOURCE, "the race"), []])
    );
}

fn detached_tasks_leave_placement_uncontrolled(lab: &Lab) {
    lab.record("a", 1, &["./app", "-1", "detach"]).succeeds();
    let replay = lab
        .replay("a", "b", 1, &["./app", "-1", "detach"])
        .succeeds();
    assert_eq!(replay.says("OpenMP task placement").stdout, "done = 1\n");
    assert_eq!(lab.diff("a", "b")["verdict"], "identical");
}

fn calls_from_several_threads_at_once_are_kept(lab: &Lab) {
    let program = ["./app", "-1", "multiple"];
    lab.record("a", 2, &program).succeeds();
    let replay = lab.replay("a", "b", 2, &program).succeeds();
    replay.says("MPI from several threads at once");
    let rank = &lab.diff("a", "b")["ranks"][0];
    assert_eq!(
        json!([rank["divergences"], rank["complete"]]),
        json!([0, [true, true]])
    );
    // MPI_Init_thread, 48 exchanges on each of 4 threads, and MPI_Finalize.
    assert_eq!(rank["calls"], json!([194, 194]));
}

fn a_killed_region_replays_to_its_end(lab: &Lab) {
    let original = lab.record("killed", 1, &["./app", "3", "crash"]);
    let replay = lab.replay("killed", "b", 1, &["./app", "3", "crash"]);
    let lines = |output: &str| -> Vec<String> {
        let own = output.lines().filter(|line| line.contains(" by "));
        own.take(28).map(Into::into).collect()
    };
    assert_eq!(lines(&original.stdout).len(), 28);
    assert_eq!(lines(&replay.stdout), lines(&original.stdout));

    let survivor = lab
        .replay("killed", "b", 1, &["./app", "-1", "crash"])
        .succeeds();
    assert_eq!(survivor.stdout.lines().count(), 48);
    let report = lab.diff("killed", "b");
    assert_eq!(
        first(&report, 0),
        json!([line_of(SOURCE, "before the crash"), [5]])
    );
    assert_eq!(report["ranks"][0]["complete"], json!([false, true]));
}

fn lost_streams_are_noticed(lab: &Lab) {
    lab.record("a", 1, &["./app", "-1", "race"]).succeeds();
    let file = lab.path("a/ranks/0.rank");
    let whole = fs::read(&file).unwrap();
    for stream in [section::blocks(2), section::blocks(1), section::schedule(0)] {
        runs::remove_stream(&lab.path("a"), 0, stream);
        assert_eq!(
            lab.diff("a", "a")["verdict"],
            "incomplete",
            "without {stream:?}"
        );
        fs::write(&file, &whole).unwrap();
    }
}

fn is_not_compared(lab: &Lab, case: &str, reason: &str) {
    lab.record("a", 1, &["./app", "-1", case]).succeeds();
    let report = lab.diff("a", "a");
    assert_eq!(report["verdict"], "incomplete");
    assert!(report["damage"].to_string().contains(reason), "{report:#}");
}

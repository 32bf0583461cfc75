//! Runs that end badly.

use serde_json::{Value, json};

use crate::harness::PROVSCOPE;
use crate::{Sample, each, origins};

/// A script that watches the live run `b` until ranks 0, 1 and 3 wait in round 3, and with the
/// argument 4, until rank 2 does too. It gives up when the run's directory is gone.
fn until_waiting() -> String {
    format!(
        "unset LD_PRELOAD
         says() {{ echo \"$info\" | grep -q \"$1 .* in MPI_$2 at\"; }}
         while info=$('{PROVSCOPE}' info b 2>&1) || test -d b; do
             says 'ranks 0-1' Recv && says 'rank 3' Allreduce &&
                 {{ test $1 = 3 || says 'rank 2' Recv; }} && break
             sleep 0.05
         done"
    )
}

fn against_a_good_run(fault: &str) -> (Sample, Value) {
    let stop = Sample::traced("stop", 4);
    stop.lab.write("until-waiting", until_waiting());
    stop.record("a", "./app 0");
    assert_ne!(stop.lab.record("b", 4, &["./app", fault]).code, Some(0));
    let report = stop.lab.diff("a", "b");
    assert_eq!(report["verdict"], "diverged");
    (stop, report)
}

#[test]
fn a_crash_is_the_origin_and_not_the_ranks_that_were_killed_for_it() {
    let (stop, report) = against_a_good_run("1");
    let found = each(&report["origins"], &["cause", "rank", "iterations"]);
    assert_eq!(found, [json!(["stopped", 2, [3]])]);
    assert_eq!(report["origins"][0]["line"], stop.line("crash"));
    assert_eq!(report["ranks"][0]["complete"], json!([true, false]));

    let itself = stop.lab.provscope(&["diff", "b", "b"]).exits(2).stdout;
    assert!(itself.contains("Verdict: incomplete"), "{itself}");
    let info = stop.lab.provscope(&["info", "b"]).succeeds().stdout;
    let last = format!("stop.c:{}", stop.line("crash"));
    assert!(
        info.lines()
            .any(|row| row.contains("rank 2") && row.contains("SIGSEGV") && row.contains(&last)),
        "{info}"
    );
}

#[test]
fn an_abort_is_named_at_its_line_and_the_branch_to_it_leads() {
    let (stop, report) = against_a_good_run("2");
    let branch = json!(["input", 2, stop.line("abort") - 1, [3]]);
    assert_eq!(origins(&report), [branch]);
    assert_eq!(report["stopped"][0]["line"], stop.line("abort"));
}

#[test]
fn a_deadlock_shows_who_waits_for_whom() {
    let (stop, report) = against_a_good_run("3");
    assert_eq!(
        origins(&report),
        [stop.origin("input", 2, "wrong turn", &[3])]
    );
    assert_eq!(
        each(
            &report["stopped"],
            &["run", "ranks", "call", "line", "waits_for"]
        ),
        [
            json!([1, "0", "MPI_Recv", stop.line("token"), "1"]),
            json!([1, "1", "MPI_Recv", stop.line("token"), "2"]),
            json!([1, "2", "MPI_Recv", stop.line("deadlock"), "0"]),
            json!([1, "3", "MPI_Allreduce", stop.line("reduce"), "0-2"]),
        ]
    );
}

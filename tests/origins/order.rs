//! Orders that MPI leaves open.

use serde_json::json;

use crate::{Sample, each, origins};

#[test]
fn a_race_is_named_with_the_sends_that_competed() {
    for call in ["wildcard", "waitany"] {
        let order = Sample::traced("order", 4);
        let report = order.compare(&format!("{call} 2"), &format!("{call} 3"));
        assert_eq!(
            origins(&report),
            [order.origin("message-order", 1, call, &[3])]
        );
        let origin = &report["origins"][0];
        assert_eq!(
            each(&origin["competing"], &["rank", "line", "iterations"]),
            [
                json!([2, order.line("from two"), [3]]),
                json!([3, order.line("from three"), [3]])
            ]
        );
        let symptom = each(&origin["chain"], &["rank", "line"]).pop();
        assert_eq!(symptom, Some(json!([0, order.line("symptom")])));
        let text = order.lab.provscope(&["diff", "a", "b"]).stdout;
        assert!(text.contains("matched rank 2 in a, rank 3 in b"), "{text}");
        assert!(text.contains("provscope replay"), "{text}");
    }
}

#[test]
fn another_algorithm_for_a_sum_is_the_order_of_a_reduction() {
    let mut order = Sample::traced("order", 4);
    order.lab = order.lab.env("OMPI_MCA_coll_tuned_use_dynamic_rules", "1");
    for (run, algorithm) in [("linear", "1"), ("doubling", "3")] {
        order.lab = (order.lab).env("OMPI_MCA_coll_tuned_allreduce_algorithm", algorithm);
        order.record(run, "./app sum 2");
    }
    let report = order.lab.diff("linear", "doubling");
    assert_eq!(
        origins(&report),
        [order.origin("reduction-order", 1, "sum", &[3])]
    );
}

#[test]
fn another_operator_is_input_and_both_are_named() {
    let order = Sample::traced("order", 4);
    let report = order.compare("sum 2", "sum 3");
    let mut found = origins(&report);
    found.sort_by_key(|origin| origin[1].as_u64());
    assert_eq!(
        found,
        [0, 1, 2, 3].map(|rank| order.origin("input", rank, "sum", &[3]))
    );
    assert_eq!(
        report["origins"][0]["what"],
        "MPI_Allreduce used MPI_SUM in a, MPI_MAX in b"
    );

    let export = ["export", "b", "--format", "perfetto", "-o", "/dev/stdout"];
    let trace = order.lab.provscope(&export).succeeds().stdout;
    assert_eq!(trace.matches("MPI_Allreduce MPI_MAX, 8 bytes").count(), 4);
}

#[test]
fn a_race_in_a_text_run_is_found_from_its_log() {
    let lab = crate::Lab::new(crate::Mpi::OpenMpi);
    let runs = crate::harness::repo("tests/text/runs");
    for (sample, cause) in [("message-race", "message-order"), ("input-change", "input")] {
        let [a, b] = ["run_orig", "run_replay"].map(|run| runs.join(sample).join(run));
        let report = lab.diff(a.to_str().unwrap(), b.to_str().unwrap());
        assert_eq!(
            each(&report["origins"], &["cause", "rank"]),
            [json!([cause, 0])]
        );
    }
}

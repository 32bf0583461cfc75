//! Which divergences are timing noise, in a real program.

use serde_json::Value;

use crate::harness::{Lab, Mpi, line_of};

const SOURCE: &str = "tests/align/samples/polling.c";

/// A short wait against a long one. On a busy machine two waits can be equally long by chance.
fn compare(way: &str, inputs: [&str; 2]) -> Value {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile(SOURCE, "app", &["-O2"]);
    lab.record("a", 2, &["./app", way, "20", inputs[0]])
        .succeeds();
    let mut reports = ["300", "900"].into_iter().map(|milliseconds| {
        lab.record("b", 2, &["./app", way, milliseconds, inputs[1]])
            .succeeds();
        lab.diff("a", "b")
    });
    let waits_differ =
        |report: &Value| report["ranks"][0]["calls"][0] != report["ranks"][0]["calls"][1];
    reports.find(waits_differ).unwrap()
}

#[track_caller]
fn assert_sites(report: &Value, expected: &[(&str, &str)]) {
    let sites = report["ranks"][0]["sites"].as_array().unwrap().iter();
    let mut found: Vec<_> = sites
        .map(|site| {
            (
                site["kind"].as_str().unwrap(),
                site["line"].as_u64().unwrap(),
            )
        })
        .collect();
    found.sort_by_key(|(_, line)| *line);
    let expected = expected
        .iter()
        .map(|&(kind, marker)| (kind, line_of(SOURCE, marker).into()));
    assert_eq!(found, expected.collect::<Vec<_>>());
}

#[test]
fn a_longer_wait_is_noise_also_in_the_function_that_polls() {
    let report = compare("plain", ["0", "0"]);
    assert_sites(
        &report,
        &[("poll", "between the loop"), ("poll", "plain wait")],
    );
    assert_eq!(report["verdict"], "equivalent");
    assert!(report["ranks"][0]["first"].is_null());
}

#[test]
fn a_longer_wait_for_other_data_is_noise_and_the_data_is_not() {
    let report = compare("request", ["0", "1"]);
    assert_sites(&report, &[("poll", "on a request")]);
    assert_eq!(report["verdict"], "messages-differ");
    assert_eq!(report["origins"].as_array().unwrap().len(), 1);
}

#[test]
fn work_done_while_waiting_is_no_noise() {
    let report = compare("plain", ["0", "1"]);
    assert_sites(
        &report,
        &[
            ("poll", "between the loop"),
            ("branch", "real work"),
            ("poll", "plain wait"),
        ],
    );
    assert_eq!(
        report["ranks"][0]["first"]["line"],
        line_of(SOURCE, "real work")
    );
}

#[test]
fn a_wait_with_a_collective_in_it_is_no_noise() {
    let report = compare("collective", ["0", "0"]);
    assert_sites(
        &report,
        &[
            ("branch", "between the loop"),
            ("loop", "with a collective"),
        ],
    );
}

#[test]
fn the_clock_is_a_poll_only_where_nothing_else_is_decided() {
    assert_sites(&compare("spin", ["0", "0"]), &[("poll", "/* spin")]);
    assert_sites(
        &compare("time-boxed", ["0", "0"]),
        &[("loop", "time-boxed work")],
    );
}

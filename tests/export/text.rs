use serde_json::{Value, json};

use crate::harness::{Lab, Mpi, repo};
use crate::{export, read, recorded};

/// What a report says of each rank's divergences, in the terms that both formats have.
fn divergences(report: &Value) -> Vec<Value> {
    let site = |site: &Value| {
        json!([
            site["kind"],
            site["function"],
            site["block"],
            site["count"],
            site["iterations"]
        ])
    };
    let rank = |rank: &Value| {
        let sites: Vec<_> = rank["sites"].as_array().unwrap().iter().map(site).collect();
        json!({ "count": rank["divergences"], "first": site(&rank["first"]), "sites": sites, "complete": rank["complete"] })
    };
    report["ranks"]
        .as_array()
        .unwrap()
        .iter()
        .map(rank)
        .collect()
}

/// Exports two runs, checks that nothing changes, and gives how many divergences there are.
#[track_caller]
fn round_trip(lab: &Lab, runs: [&str; 2]) -> u64 {
    export(lab, runs[0], "provscope-text", "text-a").succeeds();
    export(lab, runs[1], "provscope-text", "text-b").succeeds();
    let drawn = lab.run(&["dot", "-Tplain", "text-a/loops.dot"]).succeeds();
    assert_eq!(drawn.stderr, "");
    let (original, exported) = (lab.diff(runs[0], runs[1]), lab.diff("text-a", "text-b"));
    assert_eq!(divergences(&exported), divergences(&original));
    assert!(
        !exported["notes"].to_string().contains("loops.dot"),
        "{exported}"
    );
    divergences(&original)
        .iter()
        .map(|rank| rank["count"].as_u64().unwrap())
        .sum()
}

fn record_variants(source: &str, ranks: u32, level: &str) -> Lab {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile(source, "app", &[level]);
    lab.record("a", ranks, &["./app", "0"]).succeeds();
    lab.record("b", ranks, &["./app", "1"]).succeeds();
    lab
}

#[test]
fn every_shape_of_control_flow_survives() {
    let lab = record_variants("tests/text/runs/programs/shapes.c", 2, "-O2");
    assert!(round_trip(&lab, ["a", "b"]) >= 8);
}

#[test]
fn callbacks_exceptions_and_exit_handlers_survive() {
    let lab = record_variants("tests/export/programs/calls_back.cpp", 1, "-O0");
    assert!(round_trip(&lab, ["a", "b"]) >= 10);
}

#[test]
fn polling_noise_is_still_noise() {
    let lab = Lab::new(Mpi::OpenMpi);
    let runs = ["run_orig", "run_replay"].map(|run| repo("tests/text/runs/every-call").join(run));
    assert_eq!(
        round_trip(&lab, runs.each_ref().map(|run| run.to_str().unwrap())),
        2
    );
    let original = |file| std::fs::read_to_string(runs[0].join(file)).unwrap();
    assert_eq!(read(&lab, "text-a/.record0.tr"), original(".record0.tr"));
    let locations = [
        read(&lab, "text-a/callLocations-0.json"),
        original("callLocations-0.json"),
    ];
    let [ours, theirs] = locations.map(|text| serde_json::from_str::<Value>(&text).unwrap());
    assert_eq!(ours, theirs);
}

#[test]
fn a_killed_run_reads_as_incomplete() {
    let lab = recorded("crash.c", 3);
    assert_eq!(round_trip(&lab, ["run", "run"]), 0);
    assert_eq!(lab.diff("text-a", "text-b")["verdict"], "incomplete");
}

#[test]
fn every_call_is_logged_in_a_form_that_reads_back() {
    let lab = recorded("everything.c", 3);
    assert_eq!(round_trip(&lab, ["run", "run"]), 0);
    assert_eq!(lab.diff("text-a", "text-b")["verdict"], "identical");
}

#[test]
fn a_receive_names_the_line_before_it_and_its_senders_position() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile("tests/text/runs/programs/tally.c", "app", &[]);
    lab.record("run", 2, &["./app", "40", "0"]).succeeds();
    export(&lab, "run", "provscope-text", "out")
        .succeeds()
        .says("no line for")
        .says("MPI_Send");
    let log = read(&lab, "out/.record0.txt");
    let ["MPI_Recv", "0", "1", at, sender] = log.trim_end().split('|').collect::<Vec<_>>()[..]
    else {
        panic!("{log}")
    };
    let sending_block = sender.strip_prefix("/0:").unwrap();
    assert!(
        read(&lab, "out/.record1.tr").contains(&format!("\n{sending_block}:")),
        "{sender}"
    );

    let trace = read(&lab, "out/.record0.tr");
    let (block, count) = trace
        .lines()
        .nth(at.parse().unwrap())
        .unwrap()
        .rsplit_once(':')
        .unwrap();
    assert_eq!((block, count), ("collect:neither:2", at));
    let locations: Value = serde_json::from_str(&read(&lab, "out/callLocations-0.json")).unwrap();
    let (position, index) = locations["MPI_Recv"]
        .as_object()
        .unwrap()
        .iter()
        .next()
        .unwrap();
    assert!(
        position.ends_with("/0:collect:neither:1:loop:1/0:collect:neither:2"),
        "{position}"
    );
    assert_eq!(index.to_string(), at);
    assert_eq!(read(&lab, "out/callLocations-1.json"), "null\n");
}

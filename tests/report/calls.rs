//! The diff of call sequences, and the matching of messages.

use std::path::Path;

use crate::harness::runs;
use provscope::align::Alignment;
use provscope::align::messages::other_end;
use provscope::os::progress::Progress;
use provscope_trace::calls::{Call, Envelope, Function, OpId, Operation, Operator, Outcome, Peer};
use provscope_trace::format::{layout, section};
use provscope_trace::rank::{End, NESTED_CALLS};
use serde_json::{Value, json};

use crate::lab;
use crate::script::*;

fn compare(first: Vec<Call>, second: Vec<Call>) -> Value {
    let lab = lab();
    write_run(&lab, "a", &[first]);
    write_run(&lab, "b", &[second]);
    lab.diff("a", "b")
}

fn sites(report: &Value) -> Vec<Value> {
    let brief = |site: &Value| json!([site["kind"], site["block"], site["count"]]);
    let sites = report["ranks"][0]["sites"].as_array().unwrap();
    sites.iter().map(brief).collect()
}

/// One call from site `first`, a loop that sends its counter, and one call after it.
fn counting(first: u32, rounds: u64) -> Vec<Call> {
    let to = envelope(0, 0);
    let body = (0..rounds).map(|round| send(2, to, round));
    let before = [call(Function::CommFree, first)].into_iter();
    before.chain(body).chain([send(3, to, 0)]).collect()
}

#[test]
fn iterations_are_paired_from_the_start_of_a_loop() {
    let report = compare(counting(0, 5), counting(1, 3));
    assert_eq!(
        sites(&report),
        [json!(["call", "app+0x0", 1]), json!(["loop", "app+0x2", 1])]
    );
    assert_eq!(report["ranks"][0]["differing_messages"], 2);
    assert!(!report["notes"].to_string().contains("window"));
}

#[test]
fn a_difference_longer_than_the_window_rejoins_and_says_that_it_was_bounded() {
    let report = compare(counting(0, 10), counting(0, 40_010));
    assert_eq!(sites(&report), [json!(["loop", "app+0x2", 1])]);
    assert_eq!(report["ranks"][0]["differing_messages"], 40_000);
    assert!(report["notes"].to_string().contains("a window at a time"));
}

fn polling(empty: usize, value: u64) -> Vec<Call> {
    let (from, op) = (envelope(0, 0), OpId { call: 0, slot: 0 });
    let mut calls = vec![starting(call(Function::Irecv, 0), Operation::Receive(from))];
    calls.extend(vec![call(Function::Test, 1); empty]);
    let found = Outcome::Received(from, payload(value));
    calls.extend([
        completing(call(Function::Test, 1), op, found),
        send(2, from, 0),
    ]);
    calls
}

#[test]
fn empty_polls_are_noise_but_what_they_wait_for_is_compared() {
    assert_eq!(
        compare(polling(900, 1), polling(900, 1))["verdict"],
        "identical"
    );
    for (value, differing, verdict) in [(1, 0, "equivalent"), (2, 1, "messages-differ")] {
        let report = compare(polling(900, 1), polling(2, value));
        assert_eq!(report["verdict"], verdict);
        assert_eq!(sites(&report), [json!(["poll", "app+0x1", 1])]);
        assert_eq!(report["ranks"][0]["differing_messages"], differing);
    }
}

#[test]
fn acting_on_a_probe_that_only_one_run_answered_is_a_race() {
    let from = envelope(0, 0);
    let probe = starting(call(Function::Iprobe, 0), Operation::Probe(from));
    let found = completing(
        probe.clone(),
        OpId::own(0),
        Outcome::Found(from, payload(1)),
    );
    let report = compare(
        vec![found, receive(1, from, 1)],
        vec![probe, send(2, from, 1)],
    );
    assert_eq!(report["origins"][0]["cause"], "message-order");
    assert_eq!(report["origins"][0]["block"], "app+0x0");
}

#[test]
fn a_chain_through_many_ranks_has_one_origin_and_two_classes() {
    let lab = lab();
    write_run(&lab, "a", &chain(300, [1, 2, 3]));
    write_run(&lab, "b", &chain(300, [1, 9, 3]));
    let origins = &lab.diff("a", "b")["origins"];
    assert_eq!(origins.as_array().unwrap().len(), 1);
    assert_eq!(origins[0]["rank"], 299);
    let text = lab.provscope(&["diff", "a", "b"]).exits(1).stdout;
    let class = |row: &str| row.starts_with("  0-298 ") && row.ends_with("follows rank 299");
    assert!(text.lines().any(class), "{text}");
}

#[test]
fn a_lost_sender_leaves_no_false_origin_and_hides_no_other_rank() {
    let lab = lab();
    write_run(&lab, "a", &chain(3, [1, 2, 3]));
    write_run(&lab, "b", &chain(3, [1, 9, 3]));
    runs::remove_stream(&lab.path("b"), 2, section::CALLS);
    let report = lab.diff("a", "b");
    assert_eq!(report["verdict"], "incomplete");
    assert_eq!(report["origins"], json!([]));
    assert_eq!(report["ranks"][0]["differing_messages"], 1);
    assert!(
        report["damage"][0]
            .as_str()
            .unwrap()
            .contains("ranks/2.rank (calls)")
    );
    let info = lab.provscope(&["info", "b"]).succeeds().stdout;
    assert!(info.contains("ranks/2.rank (calls)"), "{info}");
}

#[test]
fn messages_match_by_tag_and_in_the_order_that_receives_were_posted() {
    let ranks = |last| {
        let any = Envelope {
            peer: Peer::Any,
            ..envelope(0, 5)
        };
        let post = starting(call(Function::Irecv, 0), Operation::Receive(any));
        let wait = |posted, value| {
            let outcome = Outcome::Received(envelope(1, 5), payload(value));
            completing(
                call(Function::Wait, 1),
                OpId {
                    call: posted,
                    slot: 0,
                },
                outcome,
            )
        };
        let overtaking = receive(2, envelope(1, 6), last);
        let receiver = vec![post.clone(), post, overtaking, wait(1, 2), wait(0, 1)];
        let sender =
            [(5, 1), (5, 2), (6, last)].map(|(tag, value)| send(3, envelope(0, tag), value));
        [receiver, sender.to_vec()]
    };
    let (lab, progress) = (lab(), &Progress::default());
    write_run(&lab, "a", &ranks(3));
    write_run(&lab, "b", &ranks(4));
    let runs = provscope::parse::open_pair([&lab.path("a"), &lab.path("b")], None, progress);
    let alignment = Alignment::new(runs.unwrap(), progress).unwrap();
    let end = |rank, call| other_end(&alignment.runs[0], rank, call, progress).unwrap();
    assert_eq!(
        [0, 1, 2, 3, 4].map(|call| end(0, call)),
        [0, 1, 2, 1, 0].map(|call| (1, call))
    );
    assert_eq!(
        [0, 1, 2].map(|call| end(1, call)),
        [0, 1, 2].map(|call| (0, call))
    );
    let differing = &alignment.ranks[0].messages.differing;
    assert!(differing.ranges_in(0..u64::MAX).flatten().eq([2]));
    assert_eq!(lab.diff("a", "b")["origins"][0]["rank"], 1);
}

#[test]
fn polling_with_another_call_is_no_noise() {
    let polls = |function, site| vec![call(function, site); 3];
    for other in [polls(Function::Testall, 2), Vec::new()] {
        let report = compare(polls(Function::Test, 1), other);
        assert_eq!(sites(&report), [json!(["call", "app+0x1", 1])]);
    }
}

#[test]
fn ignoring_one_runs_extra_call_does_not_hide_the_others() {
    let (lab, last) = (lab(), send(3, envelope(0, 0), 1));
    write_run(
        &lab,
        "a",
        &[vec![call(Function::CommFree, 1), last.clone()]],
    );
    write_run(&lab, "b", &[vec![send(2, envelope(0, 7), 1), last]]);
    let report = lab.diff_with("a", "b", &["--ignore", "app+0x1"]);
    assert_eq!(report["verdict"], "messages-differ");
    assert_eq!(report["origins"][0]["block"], "app+0x2");
}

#[test]
fn unrecorded_traffic_and_another_exit_status_are_said() {
    let lab = lab();
    for run in ["a", "b"] {
        write_run(&lab, run, &chain(2, [1, 2, 3]));
    }
    lab.provscope(&["diff", "a", "b", "--strict"]).exits(0);
    runs::edit_info(&lab.path("b"), 1, |info| {
        info.end = End::Exited(3);
        info.uncontrolled.insert("MPI_Put".into(), 1);
    });
    let text = lab
        .provscope(&["diff", "a", "b", "--strict"])
        .exits(1)
        .stdout;
    assert!(
        text.contains("rank 1: not recorded, so not compared: MPI_Put"),
        "{text}"
    );
    assert!(
        text.contains("rank 1, at its end") && text.contains("exit 0 | exit 3"),
        "{text}"
    );
}

#[test]
fn another_poll_late_in_a_long_row_is_seen() {
    let row = |last: Call| [vec![call(Function::Test, 1); 500], vec![last]].concat();
    let report = compare(
        row(call(Function::Test, 1)),
        row(call(Function::Testall, 2)),
    );
    assert_eq!(report["verdict"], "diverged");
}

/// Each is written as its period and a count, so the rows differ in no call that is written out.
#[test]
fn rows_of_probes_that_go_round_in_another_order_differ() {
    let probe = |tag| {
        starting(
            call(Function::Iprobe, 0),
            Operation::Probe(envelope(0, tag)),
        )
    };
    let row = |round: &[u32]| {
        let tags = [1, 2, 3].iter().chain(round.iter().cycle().take(600));
        tags.copied().map(probe).collect()
    };
    let verdict = |round| compare(row(&[1, 2, 3]), row(round))["verdict"].take();
    assert_eq!(verdict(&[1, 2, 3]), "identical");
    assert_eq!(verdict(&[2, 3]), "messages-differ");
}

#[test]
fn strict_does_not_vouch_for_what_one_run_left_out() {
    let nested = |run: &Path| {
        runs::edit_info(run, 0, |info| {
            _ = info.uncontrolled.insert(NESTED_CALLS.into(), 1)
        });
    };
    let second_job = |run: &Path| std::fs::write(layout::stopped(run), "").unwrap();
    for (spoil, note) in [
        (nested as fn(&Path), "not compared: MPI calls in callbacks"),
        (second_job, "b lacks part of its job"),
    ] {
        let lab = lab();
        for run in ["a", "b"] {
            write_run(&lab, run, &chain(2, [1, 2, 3]));
        }
        spoil(&lab.path("b"));
        let ran = lab.provscope(&["diff", "a", "b", "--strict"]).exits(2);
        assert!(ran.stdout.contains(note), "{ran}");
    }
}

#[test]
fn content_that_only_the_second_run_could_not_hash_is_noted() {
    let (from, mut unhashed) = (envelope(0, 0), payload(1));
    unhashed.hash = None;
    let mut blind = receive(0, from, 1);
    blind.completed[0].outcome = Outcome::Received(from, unhashed);
    let report = compare(vec![receive(0, from, 1)], vec![blind]);
    assert!(
        report["notes"]
            .to_string()
            .contains("content of some messages")
    );
}

#[test]
fn damage_names_its_run_also_when_both_have_one_name() {
    let lab = lab();
    for run in ["old/run", "new/run"] {
        write_run(&lab, run, &chain(2, [1, 2, 3]));
    }
    runs::remove_stream(&lab.path("new/run"), 1, section::CALLS);
    let damage = lab.diff("old/run", "new/run")["damage"].to_string();
    assert!(damage.contains("rank 1 of new/run was"), "{damage}");
}

#[test]
fn the_earliest_difference_leads_though_equal_sends_follow_it() {
    let lab = lab();
    let (to_zero, to_one) = (envelope(0, 0), envelope(1, 0));
    for (run, value) in [("a", 1), ("b", 2)] {
        let giver = vec![
            send(0, to_one, value),
            receive(1, to_one, 7),
            receive(2, to_one, value),
        ];
        let user = vec![
            receive(3, to_zero, value),
            send(4, to_zero, 7),
            send(5, to_zero, value),
        ];
        write_run(&lab, run, &[giver, user]);
    }
    let text = lab.provscope(&["diff", "a", "b"]).exits(1).stdout;
    assert!(text.contains("Likely origin: rank 0, app+0x0"), "{text}");
    assert!(!text.contains("Another origin"), "{text}");
}

#[test]
fn another_operator_or_root_differs_even_with_the_same_result_and_is_no_timing() {
    for (other, what) in [
        (
            reduce(0, 0, Operator::Max),
            "used MPI_SUM in a, MPI_MAX in b",
        ),
        (
            reduce(0, 1, Operator::Sum),
            "had as its root rank 0 in a, rank 1 in b",
        ),
    ] {
        let lab = lab();
        for (run, first, value) in [("a", reduce(0, 0, Operator::Sum), 1), ("b", other, 2)] {
            let sender = vec![
                send(1, envelope(1, 0), value),
                send(2, envelope(1, 0), 0),
                first.clone(),
            ];
            let receiver = vec![
                first,
                receive(3, envelope(0, 0), value),
                receive(3, envelope(0, 0), 0),
            ];
            write_run(&lab, run, &[sender, receiver]);
        }
        let origins = lab.diff("a", "b")["origins"].to_string();
        assert!(origins.contains(&format!("MPI_Reduce {what}")), "{origins}");
    }
}

//! Faults in a rank's own input.

use serde_json::json;

use crate::{Sample, each, origins};

#[test]
fn a_wrong_value_is_followed_through_sub_communicators_and_collectives() {
    let relay = Sample::traced("relay", 6);
    let report = relay.compare("0 0 never", "7 0 never");
    assert_eq!(
        origins(&report),
        [relay.origin("input", 4, "far fault", &[7])]
    );
    assert_eq!(report["origins"][0]["function"], "relay");
    let chain = each(&report["origins"][0]["chain"], &["rank", "iterations"]);
    assert_eq!(chain, [3, 3, 1, 1, 0, 0].map(|rank| json!([rank, [7]])));
    assert_eq!(
        report["origins"][0]["chain"][5]["line"],
        relay.line("far symptom")
    );
    let text = relay.lab.provscope(&["diff", "a", "b"]).exits(1).stdout;
    assert!(
        text.contains("MPI_Send sent different data to rank 3"),
        "{text}"
    );
    assert!(text.contains("follows rank 4"), "{text}");
}

#[test]
fn two_faults_give_two_origins_and_each_can_be_ignored() {
    let relay = Sample::traced("relay", 6);
    let report = relay.compare("0 0 never", "7 3 never");
    let near = relay.origin("input", 2, "near fault", &[3]);
    let far = relay.origin("input", 4, "far fault", &[7]);
    assert_eq!(origins(&report), [near.clone(), far]);

    let ignoring = |sites: &[&str]| {
        let flags: Vec<_> = sites.iter().flat_map(|site| ["--ignore", site]).collect();
        relay.lab.diff_with("a", "b", &flags)
    };
    let send = format!("relay.c:{}", relay.line("far fault"));
    let report = ignoring(&[&send]);
    let next = relay.origin("input", 3, "broadcast", &[7]);
    assert_eq!(origins(&report), [near, next], "the send carries no blame");
    assert_eq!(report["ignored"], json!({"divergences": 0, "messages": 2}));

    let report = ignoring(&["relay", "pair", "printed-lines"]);
    assert_eq!(report["verdict"], "identical");
    assert_eq!(report["origins"], json!([]));
    assert_eq!(report["ranks"][2]["first"], json!(null));
    assert_eq!(report["ranks"][2]["divergences"], 1);
}

#[test]
fn a_timing_never_displaces_the_origin() {
    let relay = Sample::traced("relay", 6);
    let fault = relay.origin("input", 4, "far fault", &[7]);
    for timing in ["before", "always", "after"] {
        let runs = [0, 7].map(|spoilt| {
            let run = format!("{timing}-{spoilt}");
            relay.record(&run, &format!("./app {spoilt} 0 {timing}"));
            run
        });
        let report = relay.lab.diff(&runs[0], &runs[1]);
        assert_eq!(origins(&report)[0], fault, "{timing}: {report:#}");
        for other in &report["origins"].as_array().unwrap()[1..] {
            assert_eq!(other["possible_timing"], true, "{timing}: {other:#}");
        }
    }
}

#[test]
fn a_timing_alone_is_a_difference_of_messages() {
    let relay = Sample::traced("relay", 6);
    let report = relay.compare("0 0 after", "0 0 after");
    assert_eq!(report["verdict"], "messages-differ");
    assert_eq!(report["origins"][0]["line"], relay.line("timing"));
    relay.lab.provscope(&["diff", "a", "b"]).exits(1);
    relay
        .lab
        .provscope(&["diff", "a", "b", "--strict"])
        .exits(1);
}

#[test]
fn a_difference_that_creeps_through_a_stencil_has_one_origin() {
    let stencil = Sample::traced("stencil", 4);
    let sweeps: u64 = stencil.record("a", "./app 0 0.3").parse().unwrap();
    stencil.record("b", "./app 50 0.3");
    let report = stencil.lab.diff("a", "b");
    let spike = stencil.origin("input", 0, "spike", &[4]);
    assert_eq!(origins(&report), std::slice::from_ref(&spike));
    let symptom = each(&report["origins"][0]["chain"], &["line", "iterations"]).pop();
    assert_eq!(
        symptom,
        Some(json!([stencil.line("convergence"), [sweeps]]))
    );

    stencil.record("slight", "./app 1e-9 0.3");
    let report = stencil.lab.diff("a", "slight");
    assert_eq!(report["verdict"], "messages-differ");
    assert_eq!(origins(&report), [spike]);

    stencil.record("tighter", "./app 0 0.2");
    let broadcast = stencil.origin("input", 0, "tolerance", &[]);
    assert_eq!(origins(&stencil.lab.diff("a", "tighter")), [broadcast]);
}

#[test]
fn after_an_edit_each_build_has_its_own_lines_and_changed_functions_are_listed() {
    let relay = Sample::traced("relay", 6);
    relay.record("a", "./app 0 0 never");
    let source = std::fs::read_to_string(crate::harness::repo(&relay.source)).unwrap();
    let edited = source.replace(
        "  int value = step;\n",
        "  int value = step > 99 ? rand() : step;\n",
    );
    let edited = relay.lab.write("relay.c", format!("\n\n\n{edited}"));
    relay.lab.compile(edited, "edited", &["-O0"]);
    relay.record("b", "./edited 7 0 never");
    let report = relay.lab.diff("a", "b");
    assert_eq!(each(&report["changed"], &["function"]), [json!(["pair"])]);
    assert_eq!(
        origins(&report)[0],
        relay.origin("input", 4, "far fault", &[7])
    );
    let backwards = relay.lab.diff("b", "a");
    assert_eq!(backwards["origins"][0]["line"], relay.line("far fault") + 3);
    let page = relay
        .lab
        .provscope(&["diff", "a", "b", "--format", "html"])
        .stdout;
    for line in [0, 3].map(|moved| relay.line("far fault") + moved) {
        assert!(
            page.contains(&format!("<mark><i>{line}</i>    MPI_Send(")),
            "{page}"
        );
    }
}

//! Where loops come from.

use std::fs;

use provscope_trace::position;

use crate::Pair;
use crate::samples::{expected, sample, summary};

fn notes(pair: &Pair) -> String {
    pair.report()["notes"].to_string()
}

fn first_iterations(pair: &Pair) -> Vec<u64> {
    position::iterations(&pair.align().ranks[0].sites[0].first.position).collect()
}

/// The `loops.dot` of `main`, with each loop as its blocks' numbers.
fn give_loops(pair: &Pair, loops: &[&[u32]]) {
    let node = |blocks: &&[u32]| {
        let label: String = blocks
            .iter()
            .map(|id| format!("main:neither:{id}\\l"))
            .collect();
        format!("main_neither_{} [label=\"{label}\"];\n", blocks[0])
    };
    let nodes: String = loops.iter().map(node).collect();
    pair.0.write(
        "run_orig/loops.dot",
        format!("digraph main{{\nroot [label=\"root\"];\n{nodes}}}\n"),
    );
}

#[test]
fn one_copy_serves_wherever_it_is_and_without_one_loops_are_inferred() {
    let pair = Pair::copy_of("input-change");
    pair.0.write("run_orig/loops.dot", "");
    assert!(!notes(&pair).contains("loops.dot"));
    fs::rename(
        pair.0.path("run_replay/loops.dot"),
        pair.0.path("loops.dot"),
    )
    .unwrap();
    assert!(!notes(&pair).contains("loops.dot"));
    fs::rename(pair.0.path("loops.dot"), pair.0.path("other.dot")).unwrap();
    assert!(
        !pair
            .diff(&["--loops", "other.dot"])
            .exits(1)
            .stdout
            .contains("inferred")
    );
    pair.diff(&["--loops", "absent.dot"])
        .exits(2)
        .says("absent.dot");

    assert!(notes(&pair).contains("loops are inferred"));
    assert_eq!(summary(&pair.align()), expected(&sample("input-change")));
}

#[test]
fn a_given_loop_counts_even_if_it_never_went_round() {
    let pair = Pair::of_traces([
        "main:1 main:2 main:3 main:5 main:6",
        "main:1 main:2 main:4 main:5 main:6",
    ]);
    assert_eq!(first_iterations(&pair), [0; 0]);
    give_loops(&pair, &[&[2, 3, 4, 5, 7]]);
    assert_eq!(first_iterations(&pair), [1]);
}

#[test]
fn loops_that_were_running_when_the_trace_began_are_at_iteration_0() {
    let pair = Pair::of_traces(["main:3 main:4 main:2 main:9", "main:3 main:5 main:2 main:9"]);
    give_loops(&pair, &[&[1, 2, 8], &[2, 3, 4, 5]]);
    assert_eq!(first_iterations(&pair), [0, 0]);
}

#[test]
fn the_given_header_wins_in_a_cycle_with_two_ways_in() {
    let pair = Pair::of_traces([
        "main:1 main:2 main:3 main:2 main:4",
        "main:1 main:3 main:2 main:4",
    ]);
    give_loops(&pair, &[&[3, 2]]);
    assert_eq!((pair.align().ranks[0].aligned, pair.sites().len()), (4, 1));
    give_loops(&pair, &[&[2, 3]]);
    assert_eq!((pair.align().ranks[0].aligned, pair.sites().len()), (3, 2));
}

#[test]
fn a_loop_of_one_block_is_found_inside_a_given_one() {
    let pair = Pair::of_traces([
        "main:1 main:2 main:2 main:3",
        "main:1 main:2 main:2 main:2 main:3",
    ]);
    give_loops(&pair, &[&[1, 2, 3]]);
    assert_eq!(first_iterations(&pair), [1, 2]);
}

#[test]
fn loops_that_contradict_themselves_are_inferred_instead() {
    let pair = Pair::of_traces(["main:1 main:2 main:1 main:3", "main:1 main:2 main:1 main:2"]);
    give_loops(&pair, &[&[1, 2], &[2, 1]]);
    assert_eq!(first_iterations(&pair), [2]);
    assert!(notes(&pair).contains("contradicts the traces of main"));
}

#[test]
fn a_damaged_file_is_named_with_its_line() {
    let pair = Pair::copy_of("shapes");
    pair.edit("run_orig/loops.dot", |text| {
        text.replacen("neither:2", "neither:two", 1)
    });
    pair.diff(&[])
        .exits(2)
        .says("run_orig/loops.dot, line 3")
        .says("--loops");
    pair.0.write("run_orig/loops.dot", "digraph step.12{\n");
    pair.diff(&[]).exits(2).says("ends inside step.12");
}

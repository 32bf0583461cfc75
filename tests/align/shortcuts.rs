//! A merge that has learnt shortcuts goes where single steps do.

use provscope_trace::merge::{CheckpointList, Merge};
use provscope_trace::position::{LevelKind, Node};
use provscope_trace::walk::Walker;

use crate::cases::{Case, for_each_case_with};
use crate::moves::{check_moves_of, position_of};
use crate::properties::killed_walker;

/// A case's runs are short, so the merge goes through them until it has shortcuts.
fn practised(case: &Case) -> [Merge; 2] {
    let walkers = || (case.runs.each_ref()).map(|it| killed_walker(&case.alignment, &it.tokens));
    let [mut fast, plain] = [(); 2].map(|()| Merge::start(walkers()).0);
    let start = fast.snapshot();
    for _ in 0..100 {
        while fast.leader().is_some() {
            fast.advance(u64::MAX);
        }
        fast.restore(&start);
        if !fast.bytes_in_shortcuts().contains(&0) {
            break;
        }
    }
    [fast, plain]
}

#[test]
fn shortcuts_are_taken_and_end_in_a_state_that_stepping_reaches() {
    let mut passed = [0; 2];
    for_each_case_with(30, true, |mut case| {
        let mut merges = practised(&case);
        let before = merges[0].bytes_in_shortcuts();
        check_moves_of(merges.each_mut(), &mut case.rng, case.seed);
        let after = merges[0].bytes_in_shortcuts();
        passed = [0, 1].map(|way| passed[way] + after[way] - before[way]);
    });
    assert!(passed.iter().all(|&bytes| bytes > 2000), "{passed:?}");
}

/// Steps until the walker has this many blocks behind it, and gives each with its frame's depth.
fn blocks_until(walker: &mut Walker, blocks: u64) -> Vec<(usize, Node)> {
    let mut found = Vec::new();
    while walker.state().blocks() < blocks && walker.step() {
        let position = position_of(walker);
        let event = position.last().filter(|it| it.kind == LevelKind::Block);
        let frame = position.iter().rposition(|it| it.kind == LevelKind::Frame);
        found.extend(event.zip(frame).map(|(it, frame)| (frame + 1, it.node)));
    }
    found
}

#[test]
fn an_interval_lists_what_shortcuts_executed() {
    let mut checked = 0;
    for_each_case_with(30, true, |case| {
        let [mut fast, plain] = practised(&case);
        let (mut list, mut walker) = (CheckpointList::default(), plain.walker(0).clone());
        while fast.leader().is_some() {
            fast.advance(400);
            list.extend_to(&mut fast);
            let blocks = blocks_until(&mut walker, fast.walker(0).state().blocks_before());
            let [.., _, [interval, _]] = list.intervals() else {
                continue;
            };
            // The first may be the event that the last checkpoint stood on.
            for (depth, node) in blocks.into_iter().skip(1) {
                if let Some(nodes) = interval.executed_at(depth) {
                    assert!(nodes.contains(&node), "seed {}", case.seed);
                    checked += 1;
                }
            }
        }
    });
    assert!(checked > 1000, "{checked}");
}

//! The search for blocks' last runs finds what single steps do.

use std::collections::BTreeMap;

use itertools::Itertools;
use provscope::navigate::last_runs::{Search, Times};
use provscope::navigate::lines::own_walker;
use provscope_trace::position::{LevelKind, Node};
use provscope_trace::walk::Walker;

use crate::cases::for_each_case;

/// Every block that runs, with how many had run then.
fn stepped(mut walker: Walker) -> Vec<(Node, u64)> {
    let mut runs = Vec::new();
    while walker.step() {
        if walker.event().kind == LevelKind::Block {
            runs.push((walker.event().node, walker.state().blocks()));
        }
    }
    runs
}

#[test]
fn laps_are_passed_quickly_and_give_the_times_that_stepping_does() {
    let (mut stops, mut hits, mut cut_short) = (0, 0, 0);
    for_each_case(40, |mut case| {
        let rank = case.alignment.runs[1].rank(0);
        let walker = own_walker(&case.alignment, 1, &rank).unwrap();
        let runs = stepped(walker.clone());
        for _ in 0..20 {
            let search = Search {
                limit: case.rng.u64(..runs.len() as u64 + 10),
                lap_len: 1 << case.rng.u32(..12),
            };
            let pick = |_| case.rng.choice(&runs).unwrap().0;
            let starts = (0..4).map(pick).unique().collect_vec();
            let mut expected = BTreeMap::<Node, Times>::new();
            for (node, time) in &runs {
                if starts.contains(node) && *time <= search.limit {
                    let times = expected.entry(*node).or_default();
                    *times = [Some(*time), times[0]];
                    hits += 1;
                }
            }
            let found = search.last_runs(&mut walker.clone(), &starts, |_| {
                stops += 1;
                false
            });
            assert_eq!(BTreeMap::from_iter(found), expected, "seed {}", case.seed);

            let early = search.last_runs(&mut walker.clone(), &starts, |_| true);
            assert_eq!(early.is_empty(), expected.is_empty(), "seed {}", case.seed);
            cut_short += u32::from(BTreeMap::from_iter(early) != expected);
        }
    });
    assert!(stops < hits / 2, "{stops} stops for {hits} runs");
    assert!(cut_short > 100, "{cut_short}");
}

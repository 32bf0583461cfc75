//! The search for nodes' last runs finds what single steps do.

use std::collections::BTreeMap;

use itertools::Itertools;
use provscope::navigate::last_runs::{Search, Time, Times};
use provscope::navigate::lines::own_walker;
use provscope_trace::position::{LevelKind, Node};
use provscope_trace::walk::Walker;

use crate::cases::for_each_case;

/// Every node that runs, with its time.
fn stepped(mut walker: Walker) -> Vec<(Node, Time)> {
    let mut runs: Vec<(Node, Time)> = Vec::new();
    while walker.step() {
        if !matches!(walker.event().kind, LevelKind::Foreign | LevelKind::Spawn) {
            let (before, now) = (Time::before(&walker), Time::of(&walker));
            assert!(before < now && runs.last().is_none_or(|last| last.1 <= before));
            runs.push((walker.event().node, now));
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
                limit: case.rng.choice(&runs).unwrap().1,
                lap_len: 1 << case.rng.u32(..12),
            };
            let pick = |_| case.rng.choice(&runs).unwrap().0;
            let nodes = (0..4).map(pick).unique().collect_vec();
            let mut expected = BTreeMap::<Node, Times>::new();
            for (node, time) in &runs {
                if nodes.contains(node) && *time <= search.limit {
                    let times = expected.entry(*node).or_default();
                    *times = [Some(*time), times[0]];
                    hits += 1;
                }
            }
            let found = search.last_runs(&mut walker.clone(), &nodes, |_| {
                stops += 1;
                false
            });
            assert_eq!(BTreeMap::from_iter(found), expected, "seed {}", case.seed);

            let early = search.last_runs(&mut walker.clone(), &nodes, |_| true);
            assert_eq!(early.is_empty(), expected.is_empty(), "seed {}", case.seed);
            cut_short += u32::from(BTreeMap::from_iter(early) != expected);
        }
    });
    assert!(stops < hits / 2, "{stops} stops for {hits} runs");
    assert!(cut_short > 100, "{cut_short}");
}

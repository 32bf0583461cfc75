//! Counted loops far longer than could be walked, whatever is in them and whatever was edited.

use std::sync::Arc;
use std::time::Instant;

use provscope::align::{Alignment, Kind, Target};
use provscope::navigate::{Navigator, Query};
use provscope::os::progress::Progress;
use provscope_trace::map::{Callee, Exit, Function, Module};
use provscope_trace::merge::Merge;
use provscope_trace::position::{self, Key, MAX_DEPTH, Node};
use provscope_trace::stream::Ending;
use provscope_trace::token;
use provscope_trace::walk::Watch;
use tempfile::TempDir;

use crate::cases::align;
use crate::deep::{write_builds, write_pair};
use crate::moves::walkers;
use crate::properties::{killed_walker, spread_of};
use crate::synthetic::{block, function, function_id, module};

const COUNT: u64 = 1 << 40;

/// `main` with `blocks_before` its loop, whose body calls these functions.
fn looping(blocks_before: u32, callees: &[u32], others: Vec<Function>) -> Module {
    let header = blocks_before;
    let calls: Vec<_> = callees.iter().copied().map(Callee::Known).collect();
    let before = (1..=header).map(|next| block(1, &[], Exit::Jump(next)));
    let rest = [
        block(2, &[], Exit::Decide(vec![header + 1, header + 2])),
        block(3, &calls, Exit::Jump(header)),
        block(4, &[], Exit::Return),
    ];
    let blocks = before.chain(rest).collect();
    let main = function("main", blocks, &[(header, header + 2, true)]);
    module([vec![main], others].concat())
}

/// Functions 1 to `depth` of one block, each of which calls the next `width` times.
fn tree(depth: u32, width: usize) -> Vec<Function> {
    let node = |index: u32| {
        let calls = vec![Callee::Known(index + 1); if index < depth { width } else { 0 }];
        function(
            &format!("f{index}"),
            vec![block(10, &calls, Exit::Return)],
            &[],
        )
    };
    (1..=depth).map(node).collect()
}

fn compare(builds: [&Module; 2], counts: [u64; 2]) -> (TempDir, Arc<Alignment>) {
    let directory = write_builds(builds, |side, bytes| {
        token::push(bytes, token::COUNT, counts[side as usize])
    });
    let alignment = align(directory.path());
    (directory, alignment)
}

#[track_caller]
fn assert_refused(alignment: &Alignment, words: &str) {
    let endings = &alignment.ranks[0].endings;
    let says = |ending: &Ending| matches!(ending, Ending::Broken(it) if it.contains(words));
    assert!(endings.iter().all(says), "{endings:?}");
}

#[test]
fn a_loop_of_a_trillion_iterations_diverges_in_its_last() {
    const ITERATIONS: u64 = 1_000_000_000_000;
    let module = looping(1, &[], Vec::new());
    let (_runs, alignment) = compare([&module; 2], [ITERATIONS, 2 * ITERATIONS]);
    let rank = &alignment.ranks[0];
    assert_eq!(rank.blocks, Some([2 * ITERATIONS + 1, 4 * ITERATIONS + 1]));
    assert_eq!((rank.divergences, rank.sites[0].kind), (1, Kind::Loop));
    let parted_at = &rank.sites[0].first.position;
    assert!(position::iterations(parted_at).eq([ITERATIONS]));
    let iteration = Key {
        count: 1_234_567_890,
        ..parted_at[1].key
    };
    let target = Target::within(&parted_at[..1].into(), iteration);
    let mut navigator = Navigator::new(&alignment, 0).unwrap();
    let step = navigator.seek(&target);
    assert_eq!(step.blocks, [2 * 1_234_567_890 - 1; 2]);

    let header = Query {
        blocks: Watch::new(&alignment.program, [parted_at[1].node]),
        calls: Vec::new(),
    };
    let last = navigator.find_before(&Target::end(), &header, &Progress::default());
    assert_eq!(last.unwrap().unwrap().blocks[1], 4 * ITERATIONS - 1);
}

#[test]
fn an_iteration_may_be_long_or_deep() {
    const COUNT: u64 = 1 << 30;
    for (callees, blocks) in [(tree(18, 2), (1 << 18) - 1), (tree(2000, 1), 2000)] {
        let (_runs, alignment) = compare([&looping(1, &[1], callees); 2], [COUNT, COUNT + 1]);
        let (rank, weight) = (&alignment.ranks[0], blocks + 2);
        assert_eq!(rank.endings, [Ending::Closed, Ending::Closed]);
        let first = 3 + (COUNT - 1) * weight;
        assert_eq!(rank.blocks, Some([first, first + weight]));
        assert_eq!((rank.aligned, rank.divergences), (first, 1));

        let mut navigator = Navigator::new(&alignment, 0).unwrap();
        let in_a_callee = 1000 * weight + 1500;
        let step = navigator.at_length(2 * in_a_callee);
        assert_eq!(step.blocks, [in_a_callee; 2]);
        let mut coverage = navigator.coverage(&step.position().prefix(1));
        while !coverage.is_complete() {
            navigator.cover(&mut coverage, Instant::now());
        }
        assert_eq!(coverage.nodes.map(|nodes| nodes.len()), [5; 2]);
        let nothing = Query {
            blocks: Watch::new(&alignment.program, Vec::<Node>::new()),
            calls: Vec::new(),
        };
        let found = navigator.find_after(&Target::default(), &nothing, &Progress::default());
        assert_eq!(found.unwrap(), None);
    }
}

#[test]
fn two_builds_pass_a_loop_whatever_was_edited() {
    let leaves = || tree(2, 0);
    let outcome = |old: &[u32], blocks_before: u32, new: &[u32]| {
        let mut builds = [
            looping(1, old, leaves()),
            looping(blocks_before, new, leaves()),
        ];
        builds[1].functions[0].location.line += 1;
        let (_runs, alignment) = compare(builds.each_ref(), [COUNT + 1; 2]);
        let rank = &alignment.ranks[0];
        let blocks =
            |before: u32, calls: &[u32]| u64::from(before) + 2 + COUNT * (2 + calls.len() as u64);
        assert_eq!(
            rank.blocks,
            Some([blocks(1, old), blocks(blocks_before, new)])
        );
        let counted: u64 = rank.sites.iter().map(|site| site.count).sum();
        assert_eq!(counted, rank.divergences);
        if let Some(last) = rank.divergences.checked_sub(1) {
            let step = Navigator::new(&alignment, 0).unwrap().divergence(last);
            assert!(position::iterations(&step.unwrap().position().to_vec()).eq([COUNT]));
        }
        (rank.aligned, rank.divergences)
    };
    assert_eq!(outcome(&[1], 1, &[1]), (3 * COUNT + 3, 0));
    assert_eq!(outcome(&[1], 1, &[2]), (2 * COUNT + 3, COUNT));
    // In an edited function only the entry is aligned, and the callees.
    assert_eq!(outcome(&[], 2, &[]), (1, 0));
    assert_eq!(outcome(&[1], 2, &[1]), (COUNT + 1, 0));
    assert_eq!(outcome(&[1], 1, &[1, 2]), (COUNT + 1, COUNT));
}

#[test]
fn a_site_is_ignored_among_the_divergences_that_repeat() {
    let without_last_site = |old: &[u32], new: &[u32]| {
        let builds = [old, new].map(|calls| looping(1, calls, tree(2, 0)));
        let (_runs, alignment) = compare(builds.each_ref(), [COUNT + 1; 2]);
        let mut navigator = Navigator::new(&alignment, 0).unwrap();
        let last_site = alignment.ranks[0].sites.last().unwrap();
        navigator
            .significant(&[last_site], &Progress::default())
            .unwrap()
    };
    assert_eq!(without_last_site(&[1], &[2]).count_all(), 0);
    let first_of_two = without_last_site(&[1, 1], &[2, 2]);
    assert_eq!(first_of_two.count_all(), COUNT);
    for start in [0, COUNT, 2 * COUNT - 100] {
        assert!((start..start + 100).all(|it| first_of_two.contains(it) == (it % 2 == 0)));
    }
    assert_eq!(
        first_of_two.first_in(&(COUNT + 1..u64::MAX)),
        Some(COUNT + 2)
    );
    assert_eq!(first_of_two.last_in(&(0..COUNT)), Some(COUNT - 2));
}

#[test]
fn a_site_is_marked_all_over_the_iterations_that_are_passed() {
    // Each iteration has 256 divergences of one site, and then about as long a stretch with none.
    let builds = [10, 11].map(|leaf| {
        let mut callees = tree(11, 2);
        callees[8].blocks[0] = block(10, &[Callee::Known(leaf)], Exit::Return);
        callees[9].blocks[0].calls.clear();
        callees.push(function(
            "calm",
            vec![block(20, &vec![Callee::Known(11); 700], Exit::Return)],
            &[],
        ));
        looping(1, &[1, 12], callees)
    });
    let (_runs, alignment) = compare(builds.each_ref(), [9; 2]);
    let (mut merge, mut stepped) = (Merge::start(walkers(&alignment)).0, Vec::new());
    while merge.leader().is_some() {
        stepped.extend(merge.step());
    }
    assert_eq!(stepped.len(), 8 * 256);
    assert_eq!(
        alignment.ranks[0].sites[0].spread,
        spread_of(stepped.iter())
    );
}

#[test]
fn a_run_that_was_killed_after_a_loop_passes_it_too() {
    let module = looping(1, &[], Vec::new());
    let (_runs, alignment) = compare([&module; 2], [1; 2]);
    let walkers = [COUNT, 2 * COUNT].map(|count| {
        let mut tokens = Vec::new();
        token::push(&mut tokens, token::ENTRY, function_id(&module, 0));
        token::push(&mut tokens, token::COUNT, count);
        killed_walker(&alignment, &tokens)
    });
    let (mut merge, _) = Merge::start(walkers);
    while merge.leader().is_some() {
        merge.advance(u64::MAX);
    }
    assert_eq!(merge.length(), 6 * COUNT + 2);
}

#[test]
fn too_many_blocks_in_all_are_refused() {
    let module = looping(1, &[1], tree(12, 2));
    let (_runs, alignment) = compare([&module; 2], [1 << 43; 2]);
    assert_refused(&alignment, "more blocks than the limit of 4503599627370496");
}

#[test]
fn a_loop_that_never_comes_to_its_exit_is_refused() {
    let jumps = (1..1000).map(|next| block(1, &[], Exit::Jump(next)));
    let rest = [
        block(2, &[], Exit::Jump(1)),
        block(3, &[], Exit::Decide(vec![1, 1001])),
        block(4, &[], Exit::Return),
    ];
    let main = function("main", jumps.chain(rest).collect(), &[(1, 1001, true)]);
    let directory = write_pair(&module(vec![main]), |_, bytes| {
        token::push(bytes, token::COUNT, COUNT)
    });
    assert_refused(&align(directory.path()), "follows an endless loop");
}

#[test]
fn an_iteration_that_nests_too_deep_is_not_multiplied() {
    // `main` recurses, and then calls a short chain in one build and a long one in the other.
    let builds = [3, 1].map(|callee| {
        let blocks = vec![
            block(1, &[], Exit::Decide(vec![1, 2])),
            block(2, &[Callee::Known(0)], Exit::Jump(4)),
            block(3, &[], Exit::Decide(vec![3, 4])),
            block(4, &[Callee::Known(callee)], Exit::Jump(2)),
            block(5, &[], Exit::Return),
        ];
        let main = function("main", blocks, &[(2, 4, true)]);
        module([vec![main], tree(3, 1)].concat())
    });
    let frames = MAX_DEPTH as u64 - 2;
    let directory = write_builds(builds.each_ref(), |_, bytes| {
        (1..=frames).for_each(|frame| token::push_decision(bytes, (frame == frames).into()));
        token::push(bytes, token::COUNT, COUNT);
    });
    let rank = &align(directory.path()).ranks[0];
    let is_too_deep = matches!(&rank.endings[1], Ending::Broken(it) if it.contains("nests deeper"));
    assert!(rank.endings[0] == Ending::Closed && is_too_deep);
    assert_eq!(rank.blocks.unwrap()[0], 3 * (frames - 1) + 3 * COUNT);
    assert_eq!((rank.divergences, rank.sites[0].count), (3, 3));
    assert_eq!(rank.aligned, 2 * frames + 5);
}

#[test]
fn a_count_does_not_outlive_its_loop() {
    let main = vec![
        block(1, &[], Exit::Jump(1)),
        block(2, &[], Exit::Decide(vec![1, 2, 2])),
        block(3, &[], Exit::Return),
    ];
    let main = function("main", main, &[(1, 2, true)]);
    let counting = looping(1, &[], Vec::new()).functions.remove(0);
    let module = module(vec![
        main,
        Function {
            name: "f".into(),
            ..counting
        },
    ]);
    // The trace goes on elsewhere before it has said which way the first loop was left.
    let directory = write_pair(&module, |_, bytes| {
        token::push(bytes, token::COUNT, COUNT);
        token::push(bytes, token::JOIN, function_id(&module, 1));
        bytes.extend(0u64.to_le_bytes());
        token::push_count(bytes, 5);
    });
    let rank = &align(directory.path()).ranks[0];
    assert_eq!(rank.endings, [Ending::Closed, Ending::Closed]);
    assert_eq!(rank.blocks, Some([2 + 11; 2]));
}

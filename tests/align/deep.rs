//! Runs far larger than their record: nothing may recurse on the trace or walk a counted loop.

use provscope::align::{Kind, Navigator, Sought, Target};
use provscope::progress::Progress;
use provscope_trace::map::{Callee, Exit, Module};
use provscope_trace::stream::Ending;
use provscope_trace::walk::Watch;
use provscope_trace::{position, token};
use tempfile::TempDir;

use crate::properties::align;
use crate::synthetic::{block, function, function_id, module, write_rank};

pub fn write_pair(module: &Module, tokens: impl FnMut(u64, &mut Vec<u8>)) -> TempDir {
    write_builds([module; 2], tokens)
}

fn write_builds(modules: [&Module; 2], mut tokens: impl FnMut(u64, &mut Vec<u8>)) -> TempDir {
    let directory = TempDir::new().unwrap();
    for (name, side) in [("a", 0), ("b", 1)] {
        let (module, mut bytes) = (modules[side as usize], Vec::new());
        token::push(&mut bytes, token::ENTRY, function_id(module, 0));
        tokens(side, &mut bytes);
        write_rank(
            &directory.path().join(name),
            module,
            [0, 1],
            &bytes,
            1 << 18,
            [],
        );
    }
    directory
}

#[test]
fn recursion_100_000_deep_diverges_at_its_bottom() {
    let descend = vec![
        block(10, &[], Exit::Decide(vec![1, 2])),
        block(11, &[Callee::Known(1)], Exit::Jump(2)),
        block(12, &[], Exit::Return),
    ];
    let main = vec![block(1, &[Callee::Known(1)], Exit::Return)];
    let module = module(vec![
        function("main", main, &[]),
        function("descend", descend, &[]),
    ]);
    let directory = write_pair(&module, |side, bytes| {
        bytes.extend(std::iter::repeat_n(1, 100_000 + side as usize));
        bytes.push(2);
    });
    let alignment = align(directory.path());
    let [site] = &alignment.ranks[0].sites[..] else {
        panic!("one site")
    };
    assert_eq!(
        (site.kind, site.count, site.place[0].line),
        (Kind::Branch, 1, Some(10))
    );
    assert_eq!(site.first.position.len(), 100_003);
    let step = Navigator::new(&alignment, 0)
        .unwrap()
        .divergence(0)
        .unwrap();
    assert_eq!(step.position().to_vec(), site.first.position);
}

#[test]
fn a_loop_of_a_trillion_iterations_diverges_in_its_last() {
    const ITERATIONS: u64 = 1_000_000_000_000;
    let main = vec![
        block(1, &[], Exit::Jump(1)),
        block(2, &[], Exit::Decide(vec![2, 3])),
        block(3, &[], Exit::Jump(1)),
        block(4, &[], Exit::Return),
    ];
    let module = module(vec![function("main", main, &[(1, 3, true)])]);
    let directory = write_pair(&module, |side, bytes| {
        token::push(bytes, token::COUNT, ITERATIONS << side)
    });
    let alignment = align(directory.path());
    let rank = &alignment.ranks[0];
    assert_eq!(rank.blocks, Some([2 * ITERATIONS + 1, 4 * ITERATIONS + 1]));
    assert_eq!((rank.divergences, rank.sites[0].kind), (1, Kind::Loop));
    let parted_at = &rank.sites[0].first.position;
    assert!(position::iterations(parted_at).eq([ITERATIONS]));
    let iteration = position::Key {
        count: 1_234_567_890,
        ..parted_at[1].key
    };
    let target = Target::within(&parted_at[..1].into(), iteration);
    let mut navigator = Navigator::new(&alignment, 0).unwrap();
    let step = navigator.seek(&target);
    assert_eq!(step.blocks, [2 * 1_234_567_890 - 1; 2]);

    let header = Sought {
        blocks: Watch::new(&alignment.program, [parted_at[1].node]),
        calls: Vec::new(),
    };
    let last = navigator.find_before(&Target::end(), &header, &Progress::default());
    assert_eq!(last.unwrap().unwrap().blocks[1], 4 * ITERATIONS - 1);
}

#[test]
fn two_builds_skip_a_counted_loop_unless_its_iterations_differ() {
    let build = |line: u32, callee: u32| {
        let main = vec![
            block(line, &[], Exit::Jump(1)),
            block(12, &[], Exit::Decide(vec![2, 3])),
            block(13, &[Callee::Known(callee)], Exit::Jump(1)),
            block(14, &[], Exit::Return),
        ];
        let leaf = |name| function(name, vec![block(20, &[], Exit::Return)], &[]);
        module(vec![
            function("main", main, &[(1, 3, true)]),
            leaf("f"),
            leaf("g"),
        ])
    };
    let compare = |callee: u32, count: u64| {
        let directory = write_builds([&build(1, 1), &build(2, callee)], |_, bytes| {
            token::push(bytes, token::COUNT, count)
        });
        let rank = &align(directory.path()).ranks[0];
        assert_eq!(rank.blocks, Some([3 * count; 2]));
        (rank.aligned, rank.divergences)
    };
    assert_eq!(compare(1, 1 << 40), (3 << 40, 0));
    assert_eq!(compare(2, 100), (201, 99));
}

#[test]
fn a_call_index_below_zero_is_damage() {
    let module = module(vec![function(
        "main",
        vec![
            block(1, &[], Exit::Decide(vec![1, 1])),
            block(2, &[], Exit::Return),
        ],
        &[],
    )]);
    let directory = write_pair(&module, |_, bytes| {
        token::push(bytes, token::CALL_SHIFT, u64::MAX);
        token::push_decision(bytes, 0);
    });
    let endings = &align(directory.path()).ranks[0].endings;
    assert!(
        matches!(endings, [Ending::Broken(_), Ending::Broken(_)]),
        "{endings:?}"
    );
}

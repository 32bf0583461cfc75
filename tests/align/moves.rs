//! A merge's fast moves against its single steps. The tests of the pass use this too.

use fastrand::Rng;
use provscope::align::Alignment;
use provscope_trace::merge::Merge;
use provscope_trace::position::Level;
use provscope_trace::walk::{RootOrder, Walker};

pub fn walkers(alignment: &Alignment) -> [Walker; 2] {
    alignment.runs.each_ref().map(|run| {
        let blocks = run.rank(0).blocks.unwrap();
        Walker::new(alignment.program.clone(), blocks, RootOrder::ByName)
    })
}

pub fn position_of(walker: &Walker) -> Vec<Level> {
    [walker.state().stack(), &[walker.event()]].concat()
}

/// How many of the largest moves lead through a whole merge.
pub fn count_moves(alignment: &Alignment) -> u64 {
    let (mut merge, mut moves) = (Merge::start(walkers(alignment)).0, 0);
    while merge.leader().is_some() {
        merge.advance(u64::MAX);
        moves += 1;
    }
    moves
}

/// Moves through a whole merge, and now and then saves and restores it.
pub fn check_moves(walkers: [Walker; 2], rng: &mut Rng, seed: u64) {
    let mut merges = [walkers.clone(), walkers].map(|it| Merge::start(it).0);
    check_moves_of(merges.each_mut(), rng, seed);
}

pub fn check_moves_of([fast, plain]: [&mut Merge; 2], rng: &mut Rng, seed: u64) {
    let program = fast.walker(0).program().clone();
    let facts = |merge: &Merge| {
        let states = [0, 1].map(|side| merge.walker(side).state());
        (
            merge.presence(),
            states.map(|it| (it.blocks(), it.calls(), it.ended().cloned())),
            merge.aligned(),
            merge.divergences(),
        )
    };
    let position = |merge: &mut Merge| {
        let leader = merge.presence().leader()?;
        Some(
            merge.snapshot().walkers[leader]
                .position(&program)?
                .to_vec(),
        )
    };
    let nodes_of_second = |merge: &mut Merge| {
        let position = merge.snapshot().walkers[1].position(&program)?.to_vec();
        Some(Vec::from_iter(
            position.iter().map(|it| (it.node, it.function)),
        ))
    };
    while fast.leader().is_some() {
        if rng.u8(..64) == 0 {
            let here = fast.snapshot();
            fast.restore(&here);
        }
        fast.advance([rng.u64(1..30), u64::MAX][usize::from(rng.u8(..8) == 0)]);
        let goal = position(fast);
        while (plain.leader())
            .is_some_and(|it| plain.length() < fast.length() || Some(position_of(it)) != goal)
        {
            plain.step();
        }
        assert_eq!(facts(fast), facts(plain), "seed {seed}");
        let [own, other] = [&mut *fast, plain].map(nodes_of_second);
        assert_eq!(own, other, "seed {seed}");
    }
}

//! Random edits of random programs, whose blocks are matched through their sources.

use fastrand::Rng;

use crate::harness::Compiler;
use crate::moves::{check_moves, count_moves, walkers};
use crate::random_c;
use crate::support::{align, lab, record};

/// Adds branches that are never taken.
fn edited(text: &str, rng: &mut Rng) -> String {
    let mut edited = "static volatile int never;\n".to_owned();
    for line in text.split_inclusive('\n') {
        edited += line;
        if line.starts_with("unsigned i[") || line.starts_with("s = ") && rng.u8(..8) == 0 {
            edited += "if (never) never++;\n";
        }
    }
    edited
}

#[test]
fn edited_functions_are_passed_in_fast_moves_that_end_where_steps_do() {
    let (mut moves, mut blocks, mut divergences) = (0, 0, 0);
    for seed in 0..6 {
        let (lab, mut rng) = (lab(), Rng::with_seed(seed));
        let (text, _) = random_c::generate(seed, Compiler::Clang);
        for (name, text) in [("new", edited(&text, &mut rng)), ("old", text)] {
            lab.compile(lab.write("random.c", text), name, &["-O1", "-w"]);
            record(&lab, name, 1).succeeds();
        }
        record(&lab, "old", 2).succeeds();
        let [same, other] = ["old.1", "old.2"].map(|old| align(&lab, [old, "new.1"]));
        assert!(!same.program.changed().is_empty() && !same.program.lacks_sources());
        assert_eq!(same.ranks[0].divergences, 0, "seed {seed}");
        for alignment in [&same, &other] {
            check_moves(walkers(alignment), &mut rng, seed);
        }
        moves += count_moves(&same);
        blocks += same.ranks[0].blocks.unwrap()[0];
        divergences += other.ranks[0].divergences;
    }
    assert!(divergences > 0);
    assert!(moves < blocks / 2, "{moves} moves for {blocks} blocks");
}

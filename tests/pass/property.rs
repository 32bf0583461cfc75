//! Random programs through the real compiler, recorder and aligner, against the oracle.
//!
//! At -O0 the pass uses its plain encoding, and at -O2 counted loops and private copies, so a run
//! of one against a run of the other also holds those against it.

use std::ops::Range;

use provscope::align::Kind;

use crate::generator::generate;
use crate::oracle;
use crate::support::{Divergence, divergences, lab, record};

/// Checks the programs of these seeds, and gives all their divergences.
fn check(seeds: Range<u64>) -> Vec<Divergence> {
    let mut all = Vec::new();
    for seed in seeds {
        let lab = lab();
        let (text, program) = generate(seed);
        let source = lab.write("random.c", text);
        let runs = [1, 2].map(|input| program.run(input));
        for (name, level) in [("plain", "-O0"), ("fast", "-O2")] {
            lab.compile(&source, name, &[level, "-w"]);
            for (input, run) in (1..).zip(&runs) {
                let printed = record(&lab, name, input).succeeds().stdout;
                assert_eq!(printed, format!("{}\n", run.printed), "seed {seed}");
            }
        }
        let expected = oracle::divergences(&runs[0], &runs[1]);
        for pair in [
            ["plain.1", "plain.2"],
            ["fast.1", "fast.2"],
            ["plain.1", "fast.2"],
        ] {
            assert_eq!(divergences(&lab, pair), expected, "seed {seed}, {pair:?}");
        }
        assert_eq!(divergences(&lab, ["plain.2", "fast.2"]), [], "seed {seed}");
        all.extend(expected);
    }
    all
}

#[test]
fn random_programs_diverge_where_the_oracle_says() {
    let all = check(0..20);
    for kind in [Kind::Branch, Kind::Loop, Kind::Call] {
        let count = all.iter().filter(|it| it.kind == kind).count();
        assert!(count >= 5, "only {count} of kind {kind:?}");
    }
    assert!(all.iter().any(|it| it.iterations.len() >= 3));
}

//! Random programs through the real compiler, recorder and aligner, against the oracle.
//!
//! At -O0 the plain encoding is used, and at -O2 counted loops and private functions, so a run of
//! one against a run of the other also holds those against it.

use provscope::align::Kind;

use crate::harness::Compiler;
use crate::oracle::{self, Program};
use crate::support::{divergences, lab, record};
use crate::{random_c, random_fortran};

fn check(
    compiler: Compiler,
    file: &str,
    kinds: &[Kind],
    generate: impl Fn(u64) -> (String, Program),
) {
    let mut all = Vec::new();
    let seeds = std::env::var("SEEDS").map_or(12, |it| it.parse().unwrap());
    for seed in 0..seeds {
        let lab = lab().with(compiler);
        let (text, program) = generate(seed);
        let source = lab.write(file, text);
        let runs = [1, 2].map(|input| program.run(input));
        let long_lines = file.ends_with(".f90").then_some("-ffree-line-length-none");
        for (name, level) in [("plain", "-O0"), ("fast", "-O2")] {
            lab.compile(
                &source,
                name,
                &[&[level, "-w"], long_lines.as_slice()].concat(),
            );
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
    for kind in kinds {
        let count = all.iter().filter(|it| it.kind == *kind).count();
        assert!(count >= 5, "only {count} of kind {kind:?}");
    }
    assert!(all.iter().any(|it| it.iterations.len() >= 3));
}

const KINDS: [Kind; 3] = [Kind::Branch, Kind::Loop, Kind::Call];

#[test]
fn random_c_diverges_where_the_oracle_says_under_clang() {
    check(Compiler::Clang, "random.c", &KINDS, |seed| {
        random_c::generate(seed, Compiler::Clang)
    });
}

#[test]
fn random_c_diverges_where_the_oracle_says_under_gcc() {
    check(Compiler::Gcc, "random.c", &KINDS, |seed| {
        random_c::generate(seed, Compiler::Gcc)
    });
}

#[test]
fn random_fortran_diverges_where_the_oracle_says() {
    check(
        Compiler::Gcc,
        "random.f90",
        &KINDS[..2],
        random_fortran::generate,
    );
}

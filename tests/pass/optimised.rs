//! Instrumented code still optimises, and computes the same bits.

use std::collections::BTreeSet;

use provscope_trace::format::layout;
use provscope_trace::map::{Callee, Module};

use crate::harness::{Compiler, Lab, PROVSCOPE, assert_has, line_of, repo};
use crate::support::{divergences, lab, output, record};

const SUMS: &str = "tests/pass/samples/sums.c";

#[test]
fn loops_without_decisions_vectorise() {
    check_vectorised(Compiler::Clang, "-Rpass=loop-vectorize");
    check_vectorised(Compiler::Gcc, "-fopt-info-vec");
}

fn check_vectorised(compiler: Compiler, report: &str) {
    let (lab, source) = (lab().with(compiler), repo(SUMS));
    lab.library();
    for aliasing in ["-fstrict-aliasing", "-fno-strict-aliasing"] {
        let level = if compiler == Compiler::Gcc {
            "-O3"
        } else {
            "-O2"
        };
        let flags = [level, "-c", report, aliasing];
        let ran = lab.run(&[&[PROVSCOPE, "cc", source.to_str().unwrap()], &flags[..]].concat());
        let remarks = ran.succeeds().stderr;
        let remarks = remarks.lines().filter(|it| it.contains(" vectorized "));
        let lines: BTreeSet<u32> = (remarks.filter_map(|it| it.rsplit_once("sums.c:")))
            .map(|(_, place)| place.split(':').next().unwrap().parse().unwrap())
            .collect();
        for marker in ["through a call", "a reduction"] {
            assert!(
                lines.contains(&line_of(SUMS, marker)),
                "{marker} {aliasing} {compiler:?}"
            );
        }
    }
}

#[test]
fn a_loop_that_stores_values_vectorises_under_clang() {
    let (lab, source) = (lab(), repo("bench/kernels/stencil.c"));
    let flags = ["-O2", "-c", "--values", "-Rpass=loop-vectorize"];
    let ran = lab.run(&[&[PROVSCOPE, "cc", source.to_str().unwrap()], &flags[..]].concat());
    assert_has(&ran.succeeds().stderr, "stencil.c:9:9: remark: vectorized");
}

#[test]
fn the_fast_encoding_gives_the_results_and_positions_of_the_plain_one() {
    let lab = lab();
    lab.compile_plain(SUMS, "untraced", &["-O2", "-ffp-contract=off", "-lm"]);
    for (name, level) in [("plain", "-O0"), ("fast", "-O3")] {
        lab.compile(SUMS, name, &[level, "-ffp-contract=off", "-lm"]);
        let printed = record(&lab, name, 0).succeeds().stdout;
        assert_eq!(printed, output(&lab, "untraced", 0));
    }
    assert_eq!(divergences(&lab, ["plain.0", "fast.0"]), []);
    assert_eq!(shortcuts(&lab, "plain.0"), (false, false));
    assert_eq!(shortcuts(&lab, "fast.0"), (true, true));
}

/// Whether `add` has a counted loop, and whether it calls a private copy.
fn shortcuts(lab: &Lab, run: &str) -> (bool, bool) {
    let mut maps = std::fs::read_dir(layout::maps(&lab.path(run))).unwrap();
    let map = std::fs::read(maps.next().unwrap().unwrap().path()).unwrap();
    let functions = Module::decode(&map).unwrap().functions;
    let add = functions.iter().find(|it| it.name == "add").unwrap();
    let mut calls = add.blocks.iter().flat_map(|block| &block.calls);
    (
        add.loops.iter().any(|it| it.counted),
        calls.any(|call| matches!(call.callee, Callee::Known(_))),
    )
}

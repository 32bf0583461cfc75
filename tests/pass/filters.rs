//! Leaving functions and files out at compile time.

use provscope_trace::format::RunReader;
use provscope_trace::stream::Pieces;

use crate::harness::{Compiler, line_of};
use crate::support::{divergences, lab, record};

const FILTERED: &str = "tests/pass/samples/filtered.cpp";

#[test]
fn filters_choose_what_is_traced() {
    let own = "--include-file=samples/filtered.cpp";
    let cases: [(&[&str], &[&str]); _] = [
        (
            &["--exclude-file=/usr/include/*"],
            &["middle", "leaf", "leaf", "main"],
        ),
        (
            &[own, "--exclude-function=solver::middle"],
            &["leaf", "leaf", "main"],
        ),
        (
            &[own, "--exclude-function=solver::leaf<*>"],
            &["middle", "main"],
        ),
        (
            &["--include-function=solver::*"],
            &["middle", "leaf", "leaf"],
        ),
        (&["--include-function=_ZN6solver6middleEv"], &["middle"]),
    ];
    let cases = cases
        .into_iter()
        .flat_map(|case| Compiler::BOTH.map(|it| (case, it)));
    let levels = ["-O2", "-O0", "-O0", "-O2"].iter().cycle();
    for (((flags, functions), compiler), level) in cases.zip(levels) {
        let lab = lab().with(compiler);
        lab.compile(FILTERED, "app", &[flags, &[level]].concat());
        assert_eq!(record(&lab, "app", 0).succeeds().stdout, "1\n");
        assert_eq!(record(&lab, "app", 1).succeeds().stdout, "113\n");
        let found = divergences(&lab, ["app.0", "app.1"]);
        let lines: Vec<_> = found.iter().map(|it| it.line).collect();
        let line = |name| line_of(FILTERED, &format!("// in {name}"));
        assert_eq!(
            lines,
            Vec::from_iter(functions.iter().map(line)),
            "{flags:?}"
        );
    }
}

#[test]
fn a_loop_through_excluded_accessors_is_counted() {
    for compiler in Compiler::BOTH {
        let lab = lab().with(compiler);
        let flags = [
            "-O2",
            "--exclude-function=Field::*",
            "--exclude-function=minmod",
        ];
        lab.compile("bench/kernels/small_functions.cpp", "app", &flags);
        record(&lab, "app", 0).succeeds();
        let run = RunReader::open(&lab.path("app.0")).unwrap();
        // A decision for each of its 200 million cells would take far more.
        assert!(run.rank(0).unwrap().blocks(0).unwrap().end() < 10 << 20);
    }
}

#[test]
fn a_filter_without_a_pattern_is_refused() {
    let ran = lab().provscope(&["cc", "--exclude-file", "x.c"]);
    ran.exits(2).says("--exclude-file=PATTERN");
}

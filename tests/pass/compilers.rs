//! Choosing the compiler, and comparing the runs of two compilers or of two levels.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::{Compiler, Lab, PROVSCOPE, line_of, repo};
use crate::support::{lab, record};

const RACE: &str = "exs/sample/sample.c";

fn gaps(report: &Value) -> Vec<String> {
    let gaps = report["gaps"].as_array().unwrap().iter();
    gaps.map(|it| format!("{}: {}", it["kind"].as_str().unwrap(), it["what"]))
        .collect()
}

#[test]
fn a_run_of_clangs_is_replayed_by_gccs_build_and_compared_by_its_calls() {
    let lab = lab();
    lab.compile(RACE, "clang", &["-O2"]);
    let lab = lab.with(Compiler::Gcc);
    lab.compile(RACE, "gcc", &["-O2"]);
    let input = repo("exs/sample/old.in");
    let job = |program| [program, input.to_str().unwrap()];
    let original = lab.record("a", 3, &job("./clang")).succeeds();
    let replay = lab.replay("a", "b", 3, &job("./gcc")).succeeds();
    assert_eq!(replay.says("exact replay").stdout, original.stdout);
    let report = lab.diff("a", "b");
    assert_eq!(
        json!([report["verdict"], report["compared"]]),
        json!(["identical", "calls"])
    );
    assert!(gaps(&report)[0].contains("clang and GCC"), "{report:#}");
}

/// Records `plain.0` at -O0, and `fast.0` and `fast.1` at -O2.
fn at_two_levels(name: &str, text: &str) -> Lab {
    let lab = lab().with(Compiler::Gcc);
    let source = lab.write(name, text);
    for (program, level, input) in [("plain", "-O0", 0), ("fast", "-O2", 0), ("fast", "-O2", 1)] {
        lab.compile(&source, program, &[level]);
        record(&lab, program, input).succeeds();
    }
    lab
}

#[test]
fn a_function_that_two_levels_fold_differently_is_compared_by_its_calls() {
    let text = "#include <stdlib.h>\nint total;\n\
        void folded(void) {\nconst int limit = 3;\nif (limit > 5)\ntotal++;\n}\n\
        int main(int count, char **words) {\nfolded();\n\
        if (atoi(words[1])) /* decides */\ntotal++;\n}\n";
    let lab = at_two_levels("folded.c", text);
    let same = lab.diff("plain.0", "fast.0");
    assert_eq!(same["ranks"][0]["divergences"], 0);
    let said = |gap: &String| gap.starts_with("folded-branches") && gap.contains("of folded ");
    assert!(gaps(&same).iter().any(said), "{same:#}");
    lab.provscope(&["diff", "plain.0", "fast.0"]).exits(2);
    let first = &lab.diff("plain.0", "fast.1")["ranks"][0]["first"];
    assert_eq!(first["line"], line_of(lab.path("folded.c"), "decides"));
}

#[test]
fn a_call_that_one_level_leaves_out_is_no_divergence() {
    let text = "module m\ncontains\nlogical function big(n)\nbig = n > 5\nend function\nend module\n\
        use m\nn = command_argument_count()\nif (n > 1 .and. big(n)) print *, n\nend\n";
    let report = at_two_levels("short.f90", text).diff("plain.0", "fast.0");
    assert_eq!(
        json!([report["verdict"], report["compared"]]),
        json!(["identical", "calls"])
    );
    assert!(gaps(&report).concat().contains("-O0 and GCC"), "{report:#}");
}

#[test]
fn a_function_that_the_plugin_cannot_trace_is_a_gap() {
    let lab = lab().with(Compiler::Gcc);
    lab.compile("tests/pass/samples/jumps.c", "app", &[]);
    record(&lab, "app", 0).succeeds();
    let report = lab.diff("app.0", "app.0");
    assert!(
        gaps(&report).concat().contains("unrecorded-code"),
        "{report:#}"
    );
}

#[test]
fn a_compiler_that_cannot_be_used_is_named_with_the_remedy() {
    let lab = lab();
    lab.library();
    let script = |name, body: &str| {
        let path = lab.write(name, format!("#!/bin/sh\n{body}\n"));
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
        format!("PROVSCOPE_FC={}", path.display())
    };
    let headless =
        "case $1 in -print*) echo plugin ;; -dump*) echo 14.1.0 ;; *) exec gfortran \"$@\" ;; esac";
    let run = |setting: &str, command| lab.run(&["env", setting, PROVSCOPE, command]);
    let headless = script("headless", headless);
    run(&headless, "fc").exits(2).says("gcc-14-plugin-dev");
    run(&headless, "setup").succeeds().says("gcc-14-plugin-dev");
    run(&script("other", "echo Another Fortran"), "fc")
        .exits(2)
        .says("is not gfortran");
}

//! Each construct of C and C++ gives the same known answer under each compiler, at every level.

use provscope::align::Kind::{self, Branch, Call, Loop};

use crate::harness::Compiler;
use crate::support::{Divergence, at, check_sample, divergences, lab, record};

/// An input, and the one divergence that it causes.
type Case<'a> = (u32, &'a str, Kind, &'a [u64]);

fn check(source: &str, levels: &[&str], cases: &[Case]) {
    for compiler in Compiler::BOTH {
        check_under(compiler, source, levels, cases);
    }
}

fn check_under(compiler: Compiler, source: &str, levels: &[&str], cases: &[Case]) {
    let expect = |&(input, marker, kind, iterations): &Case| -> (u32, Vec<Divergence>) {
        (input, vec![at(source, marker, kind, iterations)])
    };
    let cases: Vec<_> = cases.iter().map(expect).collect();
    check_sample(&lab().with(compiler), source, levels, &cases);
}

#[test]
fn jumps_of_c() {
    let cases: [Case; _] = [
        (1, "after longjmp", Branch, &[3]),
        (2, "computed goto", Branch, &[2]),
        (3, "entry of the cycle", Branch, &[]),
        (4, "wide switch", Branch, &[]),
        (5, "empty cases", Branch, &[]),
        (6, "leaves the scope", Loop, &[3]),
        (7, "last decision", Branch, &[]),
        (8, "two conditions", Loop, &[300]),
    ];
    let levels = ["-O0", "-O1", "-O2", "-O3"];
    let source = "tests/pass/samples/jumps.c";
    check_under(Compiler::Clang, source, &levels, &cases);
    // GCC's computed `goto` cannot be traced, and its cycle has the other entry as its header.
    let shared = Vec::from_iter(cases.into_iter().filter(|it| ![2, 3].contains(&it.0)));
    check_under(Compiler::Gcc, source, &levels, &shared);
}

/// A count over 128 and a successor past the 95th take a longer token.
#[test]
fn neighbours_differ_where_tokens_change_length() {
    Compiler::BOTH.into_iter().for_each(check_neighbours);
}

fn check_neighbours(compiler: Compiler) {
    let (lab, source) = (lab().with(compiler), "tests/pass/samples/edges.c");
    lab.compile(source, "app", &["-O2"]);
    let counts = (126..130).map(|n| (n, 1, at(source, "the loop", Loop, &[u64::from(n) + 1])));
    let cases = (91..97).map(|n| (1000 * n, 1000, at(source, "the switch", Branch, &[])));
    for (input, step, expected) in counts.chain(cases) {
        let runs = [input, input + step].map(|input| {
            let run = format!("app.{input}");
            if !lab.path(&run).exists() {
                record(&lab, "app", input).succeeds();
            }
            run
        });
        assert_eq!(divergences(&lab, [&runs[0], &runs[1]]), [expected]);
    }
}

#[test]
fn features_of_cxx() {
    let cases: [Case; _] = [
        (1, "in a constructor", Branch, &[]),
        (2, "in a destructor", Branch, &[]),
        (3, "in a template", Branch, &[]),
        (4, "// virtual call", Call, &[]),
        (5, "before a throw", Branch, &[3]),
        (6, "leaves the scope", Loop, &[4]),
        (7, "last decision", Branch, &[]),
    ];
    check("tests/pass/samples/language.cpp", &["-O0", "-O2"], &cases);
}

#[test]
fn code_that_libraries_call() {
    let cases: [Case; _] = [
        (1, "in a comparison", Branch, &[]),
        (2, "in operator new", Branch, &[]),
        (3, "into libm", Call, &[]),
        (4, "in an exit handler", Branch, &[]),
        (5, "last decision", Branch, &[]),
    ];
    check("tests/pass/samples/callbacks.cpp", &["-O0", "-O2"], &cases);
}

#[test]
fn interruptions_leave_no_trace() {
    let cases: [Case; _] = [(1, "last decision", Branch, &[2])];
    check("tests/pass/samples/interrupted.c", &["-O0", "-O2"], &cases);
}

#[test]
fn functions_of_odd_kinds() {
    let cases: [Case; _] = [
        (1, "behind an alias", Branch, &[]),
        (2, "after tail calls", Branch, &[]),
        (3, "over the arguments", Loop, &[3]),
    ];
    check("tests/pass/samples/oddities.c", &["-O0", "-Os"], &cases);
}

#[test]
fn mpis_cxx_bindings_are_no_part_of_the_program() {
    let lab = lab();
    let source = lab.write("empty.cpp", "#include <mpi.h>\nint main() {}\n");
    for (program, level) in [("plain", "-O0"), ("optimised", "-O2")] {
        lab.compile(&source, program, &[level]);
        record(&lab, program, 0).succeeds();
    }
    assert_eq!(lab.diff("plain.0", "optimised.0")["verdict"], "identical");
}

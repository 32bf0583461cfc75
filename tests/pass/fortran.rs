//! `provscope fc`: the constructs of Fortran, its build systems, and its names.

use provscope::align::Kind::{Branch, Call, Loop};
use serde_json::json;

use crate::harness::{Compiler, Lab, PROVSCOPE, line_of, repo};
use crate::support::{at, check_sample, divergences, lab, record};

const LANGUAGE: &str = "tests/pass/samples/language.f90";
const MODEL: &str = "tests/pass/samples/model";

#[test]
fn each_construct_decides_at_its_own_line_and_array_syntax_does_not() {
    let cases = [
        (1, "in an external procedure", Branch, &[][..]),
        (2, "on a string", Branch, &[]),
        (3, "through a binding", Call, &[]),
        (4, "on a type", Branch, &[]),
        (5, "in an elemental function", Branch, &[3]),
        (6, "! concurrent", Loop, &[4]),
        (7, "leaves the inner loop", Loop, &[3, 2]),
        (8, "! reads", Branch, &[]),
        (9, "! copies", Call, &[]),
        (10, "! masked", Branch, &[4]),
        (11, "! continued", Branch, &[]),
    ];
    let expected = cases.map(|(input, marker, kind, iterations)| {
        (input, vec![at(LANGUAGE, marker, kind, iterations)])
    });
    let cases = [&expected[..], &[(20, Vec::new())]].concat();
    check_sample(
        &lab().with(Compiler::Gcc),
        LANGUAGE,
        &["-O0", "-O2"],
        &cases,
    );
}

#[test]
fn filters_take_the_names_of_the_source() {
    let lab = lab().with(Compiler::Gcc);
    lab.compile(
        LANGUAGE,
        "app",
        &[
            "--exclude-function=OUTSIDE",
            "--exclude-function=shapes::cl*",
        ],
    );
    for input in [0, 1, 2, 5] {
        record(&lab, "app", input).succeeds();
    }
    let found = ["app.1", "app.2", "app.5"].map(|run| divergences(&lab, ["app.0", run]).len());
    assert_eq!(found, [0, 1, 0]);
}

/// Its C is compiled by clang. Only Debian's gfortran can read the modules of Debian's MPI.
fn lab_with_model() -> Lab {
    let lab = lab().env("CC", env!("CARGO_BIN_EXE_provscope-cc"));
    lab.library();
    let files = format!("{}/.", repo(MODEL).display());
    lab.run(&["cp", "-r", &files, "."]).succeeds();
    lab
}

fn check_every_part(lab: &Lab) {
    lab.record("base", 1, &["./app", "0"]).succeeds();
    let parts = [
        ("main.F", "model", json!([2])),
        ("physics.f90", "physics::radiate::absorb", json!([])),
        ("kernel.c", "kernel_", json!([])),
    ];
    for (input, (file, function, iterations)) in (1..).zip(parts) {
        let ran = lab.record("other", 1, &["./app", &input.to_string()]);
        assert_eq!(ran.succeeds().stdout, format!("{input}\n"));
        let first = &lab.diff("base", "other")["ranks"][0]["first"];
        let line = line_of(format!("{MODEL}/{file}"), "decides");
        let found = json!([first["function"], first["line"], first["iterations"]]);
        assert_eq!(found, json!([function, line, iterations]));
    }
}

#[test]
fn autoconf_and_make_build_it_also_with_link_time_optimisation() {
    let lab = lab_with_model().env("FC", &format!("{PROVSCOPE} fc"));
    lab.run(&["autoconf"]).succeeds();
    lab.run(&["./configure"]).succeeds();
    for flags in ["FCFLAGS=-g", "FCFLAGS=-O2 -flto"] {
        lab.run(&["make", "-B", flags, "-o", "Makefile"]).succeeds();
        check_every_part(&lab);
    }
}

#[test]
fn cmake_builds_it() {
    let lab = lab_with_model().env("FC", env!("CARGO_BIN_EXE_provscope-fc"));
    lab.run(&["cmake", "-DCMAKE_BUILD_TYPE=Release", "."])
        .succeeds();
    lab.run(&["cmake", "--build", "."]).succeeds();
    check_every_part(&lab);
}

#[test]
fn array_syntax_and_plain_loops_vectorise() {
    let lab = lab().with(Compiler::Gcc);
    lab.library();
    let source = "module kernels\ncontains\n\
        pure real function scaled(x)\nreal, intent(in) :: x\nscaled = 1.7 * x\nend function\n\
        subroutine add(n, a, b)\nreal :: a(n), b(n)\n\
        a = a + 2 * b\n\
        do i = 1, n\nb(i) = b(i) + scaled(a(i))\nend do\nend subroutine\nend module\n";
    lab.write("kernels.f90", source);
    let ran = lab
        .provscope(&["fc", "-O3", "-c", "-fopt-info-vec", "kernels.f90"])
        .succeeds();
    let vectorised = ran
        .stderr
        .lines()
        .filter(|it| it.contains("loop vectorized"));
    let mut lines = Vec::from_iter(vectorised.filter_map(|it| it.split(':').nth(1)));
    lines.dedup();
    lines.sort_unstable();
    assert_eq!(lines, ["10", "9"], "{ran}");
}

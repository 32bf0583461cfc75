//! `provscope cc` as a project's compiler: archives, shared libraries and plugins.

use provscope::align::Kind::Branch;

use crate::harness::{Compiler, Lab, PROVSCOPE, repo};
use crate::support::{at, divergences, lab};

const PROJECT: &str = "tests/pass/samples/project";

fn lab_with_compilers(compiler: Compiler) -> Lab {
    let lab = lab().with(compiler).env("CC", &format!("{PROVSCOPE} cc"));
    let lab = lab.env("CXX", env!("CARGO_BIN_EXE_provscope-cxx"));
    lab.library();
    lab
}

fn make(lab: &Lab, settings: &[&str]) {
    let makefile = repo(PROJECT).join("Makefile");
    let command = ["make", "-B", "-j4", "-f", makefile.to_str().unwrap()];
    let ran = lab.run(&[&command, settings].concat()).succeeds();
    assert!(!ran.stderr.contains("clang"), "{ran}");
}

fn record(lab: &Lab, run: &str, input: u32) {
    let printed = lab
        .record(run, 1, &["./app", &input.to_string()])
        .succeeds();
    assert_eq!(
        printed.stdout,
        ["13\n", "22\n", "33\n", "40\n"][input as usize]
    );
}

fn check_every_part(lab: &Lab) {
    record(lab, "base", 0);
    let parts = [("archive", &[][..]), ("shared", &[]), ("plugin", &[2])];
    for (input, (part, iterations)) in (1..).zip(parts) {
        record(lab, part, input);
        let expected = at(
            &format!("{PROJECT}/{part}.c"),
            "decides",
            Branch,
            iterations,
        );
        assert_eq!(divergences(lab, ["base", part]), [expected]);
    }
}

#[test]
fn make_builds_it_alike_however_it_is_linked() {
    check_make(Compiler::Clang, &[]);
    check_make(
        Compiler::Gcc,
        &[
            &["CFLAGS=-O2 -flto", "LDFLAGS=-O2 -flto"],
            &["CFLAGS=-O2 -fno-pie", "LDFLAGS=-no-pie"],
        ],
    );
}

fn check_make(compiler: Compiler, own_variants: &[&[&str]]) {
    let lab = lab_with_compilers(compiler);
    make(&lab, &["CFLAGS=-O2 -Wall -Werror"]);
    check_every_part(&lab);
    let other_driver = format!("LINK={}", lab.mpi.tool("mpicc"));
    let variants: [&[&str]; _] = [
        &["CFLAGS=-O0 -g", &other_driver, "LDFLAGS=-no-pie"],
        &[
            "CFLAGS=-O2 -save-temps -ffunction-sections",
            "LDFLAGS=-Wl,--gc-sections",
        ],
    ];
    for settings in variants.iter().chain(own_variants) {
        make(&lab, settings);
        record(&lab, "variant", 0);
        assert_eq!(divergences(&lab, ["base", "variant"]), [], "{settings:?}");
    }
    assert_eq!(lab.mpirun(1, &["./app", "3"]).succeeds().stdout, "40\n");
}

#[test]
fn cmake_builds_it() {
    for lab in Compiler::BOTH.map(lab_with_compilers) {
        let release = "-DCMAKE_BUILD_TYPE=Release";
        (lab.run(&["cmake", release, repo(PROJECT).to_str().unwrap()])).succeeds();
        lab.run(&["cmake", "--build", "."]).succeeds();
        check_every_part(&lab);
    }
}

#[test]
fn it_answers_the_questions_of_a_configure_script() {
    Compiler::BOTH
        .map(lab_with_compilers)
        .iter()
        .for_each(ask_as_configure);
}

fn ask_as_configure(lab: &Lab) {
    lab.write(
        "probe.c",
        "#include <mpi.h>\nint main(void) { return 0; }\n",
    );
    for question in [
        &["-v"][..],
        &["--version"],
        &["-E", "probe.c"],
        &["-M", "probe.c"],
    ] {
        let ran = lab.provscope(&[&["cc"], question].concat());
        assert!(!ran.succeeds().stderr.contains("warning"), "{question:?}");
    }
    // The MPI library comes after the source, and must not be taken for one.
    lab.provscope(&["cc", "-x", "c", "probe.c"]).succeeds();
    lab.write("broken.c", "int main(void) { return missing; }\n");
    lab.provscope(&["cc", "broken.c"]).exits(1).says("missing");
}

#[test]
fn a_function_past_the_limits_is_refused_with_the_remedy() {
    Compiler::BOTH
        .map(lab_with_compilers)
        .iter()
        .for_each(compile_too_deep);
}

fn compile_too_deep(lab: &Lab) {
    let loops = "while (*flag) ".repeat(251);
    lab.write(
        "deep.c",
        format!("void deep(volatile int *flag) {{ {loops}; }}\n"),
    );
    let ran = lab.provscope(&["cc", "-c", "deep.c"]).exits(1);
    ran.says("deep: its loops nest deeper")
        .says("--exclude-function");
    (lab.provscope(&["cc", "-c", "deep.c", "--exclude-function=deep"])).succeeds();
}

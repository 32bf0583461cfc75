//! A change is a cause: an edit, an input file or an argument.

use std::fs;
use std::path::PathBuf;

use provscope_trace::format::RunReader;
use serde_json::{Value, json};

use crate::harness::{Compiler, repo};
use crate::{Case, assert_has};

pub const DECK: &str = "steps 5\nrate 0.5\n";

/// Leaves a file without the compiler's list of its headers.
const NO_MAP: &str = "--exclude-function=*";

/// `relax.c` with its deck, built as `app` from a copy that can be edited.
pub fn solver() -> Case {
    let case = Case::unbuilt("relax.c", 2);
    case.lab.write("deck", DECK);
    build(&case, "app", &[]);
    case
}

pub fn build(case: &Case, output: &str, edits: &[(&str, &str)]) {
    case.lab.compile(edited(case, edits), output, &["-O2"]);
}

/// A copy of the case's source, with some words replaced.
pub fn edited(case: &Case, edits: &[(&str, &str)]) -> PathBuf {
    let text = fs::read_to_string(repo(&case.source)).unwrap();
    let edit = |text: String, (old, new): &(&str, &str)| {
        assert!(text.contains(old), "{old}");
        text.replacen(old, new, 1)
    };
    let name = case.source.rsplit('/').next().unwrap();
    case.lab.write(name, edits.iter().fold(text, edit))
}

pub fn replay(case: &Case, edits: &[(&str, &str)]) -> Value {
    build(case, "edited", edits);
    (case.lab.replay("a", "b", 2, &["./edited", "deck"])).succeeds();
    case.lab.diff("a", "b")
}

#[test]
fn of_several_edits_the_one_that_ran_before_the_difference_leads() {
    let case = solver();
    case.record("a", "./app deck");
    let edits = [
        ("/* update */", "/* a new comment */"),
        ("+ 0.25", "+ 0.26"),
        ("\"never\"", "\"not ever\""),
        ("took", "ran for"),
    ];
    let report = replay(&case, &edits);
    case.assert_leads(&report, "edit", "/* update */");
    let values = &report["origins"][0]["values"][0];
    assert_eq!([&values["a"], &values["b"]], ["0.75", "0.76"]);
    let text = case.text();
    assert_has(
        &text,
        "An edit may have changed the run: relax.c:15 in relax",
    );
    assert_has(&text, "+   15 | return value * rate + 0.26;");
    assert_has(&text, "in sum, step 1");
    let mut story = text.lines().take_while(|it| !it.starts_with("How it"));
    assert!(story.nth(25).is_none(), "{text}");
}

#[test]
fn every_edit_that_could_be_the_cause_is_on_the_first_screen() {
    let case = Case::unbuilt("after_calls.c", 2);
    build(&case, "app", &[]);
    case.record("a", "./app deck");
    let edits = [
        ("note = 1", "note = 2"),
        ("+ 0.5", "+ 0.6"),
        ("/ 4.0", "/ (4.0)"),
        ("&total, 1", "&total, (1)"),
        ("note = 3", "note = 4"),
    ];
    let origin = &replay(&case, &edits)["origins"][0];
    let others = origin["other_edits"].as_array().unwrap().iter();
    let lines = ["/* divides */", "/* unwinds */", "note = 1"].map(|it| case.line(it));
    assert_eq!(Vec::from_iter(others.map(|it| it["line"].clone())), lines);
    let text = case.text();
    for words in [
        "An edit may have changed the run: after_calls.c:18",
        "Or this edit: after_calls.c:13",
        "+   13 | cell = cell + 0.6;",
        "or else       source after_calls.c:9\n",
        "also changed  source after_calls.c:22\n",
    ] {
        assert_has(&text, words);
    }
}

#[test]
fn a_header_with_only_constants_is_a_source_too() {
    let case = solver();
    let source = edited(
        &case,
        &[
            ("+ 0.25", "+ SHIFT"),
            ("#include", "#include \"all.h\"\n#include"),
        ],
    );
    case.lab.write("include/all.h", "#include \"shift.h\"\n");
    for (program, shift) in [("app", "0.25"), ("edited", "0.26")] {
        case.lab
            .write("include/shift.h", format!("#define SHIFT {shift}\n"));
        case.lab.compile(&source, program, &["-O2", "-Iinclude"]);
        if program == "app" {
            case.record("a", "./app deck");
        }
    }
    (case.lab.replay("a", "b", 2, &["./edited", "deck"])).succeeds();
    assert_has(&case.text(), "An edit changed the run: shift.h:1");

    // The header is now newer than the first program, but the compiler kept its old text.
    case.record("a", "./app deck");
    assert_has(&case.text(), "An edit changed the run: shift.h:1");

    // A file with no map has no such copy.
    case.lab.compile(&source, "edited", &["-Iinclude", NO_MAP]);
    (case.lab).write("include/shift.h", "#define SHIFT 0.25\n");
    case.lab.compile(&source, "app", &["-Iinclude", NO_MAP]);
    case.record("a", "./app deck");
    case.record("b", "./edited deck");
    assert_has(
        &case.text(),
        "An edit may have changed the run: shift.h may differ",
    );
}

#[test]
fn a_header_is_found_by_each_flag_and_kind_of_include() {
    let ways: [(Compiler, &str, &[&str]); 6] = [
        (Compiler::Clang, "#include <shift.h>", &["-Imy headers"]),
        (Compiler::Gcc, "#include <shift.h>", &["-I", "my headers"]),
        (
            Compiler::Gcc,
            "#include \"shift.h\"",
            &["-iquote", "my headers"],
        ),
        (
            Compiler::Clang,
            "",
            &["-Xclang", "-include", "-Xclang", "my headers/shift.h"],
        ),
        (Compiler::Clang, "", &["-imacros", "my headers/shift.h"]),
        (Compiler::Gcc, "", &["-include", "my headers/shift.h"]),
    ];
    for (compiler, line, flags) in ways {
        assert_header_is_blamed(compiler, line, flags);
        assert_header_is_blamed(compiler, line, &[flags, &[NO_MAP]].concat());
    }
}

#[test]
fn a_header_is_found_however_the_compiler_came_to_it() {
    let by_macro = "#define NAME \"my headers/shift.h\"\n#include NAME";
    for compiler in [Compiler::Clang, Compiler::Gcc] {
        assert_header_is_blamed(compiler, by_macro, &[]);
        for flag in ["-isystemmy headers", "-Wp,-Imy headers"] {
            assert_header_is_blamed(compiler, "#include <shift.h>", &[flag]);
        }
    }
}

fn assert_header_is_blamed(compiler: Compiler, line: &str, flags: &[&str]) {
    let mut case = Case::unbuilt("relax.c", 2);
    case.lab = case.lab.with(compiler);
    case.lab.write("deck", DECK);
    let top = format!("{line}\n#include");
    let source = edited(&case, &[("+ 0.25", "+ SHIFT"), ("#include", &top)]);
    let build = |shift| {
        (case.lab).write("my headers/shift.h", format!("#define SHIFT {shift}\n"));
        case.lab.compile(&source, "app", flags);
    };
    build("0.25");
    case.record("a", "./app deck");
    build("0.26");
    (case.lab.replay("a", "b", 2, &["./app", "deck"])).succeeds();
    assert_has(&case.text(), "An edit changed the run: shift.h:1");
}

#[test]
fn a_header_that_two_files_reach_by_two_paths_is_one_edit() {
    let case = solver();
    let other = (case.lab).write(
        "sub/other.c",
        "#include \"../shift.h\"\nvoid other(void) {}\n",
    );
    let flags = ["-g", other.to_str().unwrap()];
    for used in ["+ (real)SHIFT", "+ shift()"] {
        let top = ("#include", "#include \"shift.h\"\n#include");
        let source = edited(&case, &[("+ 0.25", used), top]);
        let code = "typedef double real;\nstatic inline real shift(void) { return SHIFT; }";
        for (program, shift) in [("app", "0.25"), ("edited", "0.26")] {
            (case.lab).write("shift.h", format!("#define SHIFT {shift}\n{code}\n"));
            case.lab.compile(&source, program, &flags);
        }
        case.record("a", "./app deck");
        (case.lab.replay("a", "b", 2, &["./edited", "deck"])).succeeds();
        assert_has(&case.text(), "An edit changed the run: shift.h:1");
    }
}

#[test]
fn a_header_leads_though_a_flag_changed_too() {
    let case = solver();
    let top = ("#include", "#include <shift.h>\n#include");
    let source = edited(&case, &[("+ 0.25", "+ SHIFT"), top]);
    for (run, shift, level) in [("a", "0.25", "-O1"), ("b", "0.26", "-O2")] {
        (case.lab).write("own/shift.h", format!("#define SHIFT {shift}\n"));
        case.lab.compile(&source, "app", &["-isystemown", level]);
        case.record(run, "./app deck");
    }
    assert_has(&case.text(), "An edit may have changed the run: shift.h:1");
}

#[test]
fn another_library_leads_and_not_its_header() {
    let case = solver();
    let top = ("#include", "#include <shift.h>\n#include");
    let source = edited(&case, &[("+ 0.25", "+ shift()"), top]);
    let library = case.lab.path("libshift.so");
    let library = library.to_str().unwrap();
    for (run, version) in [("a", 25), ("b", 26)] {
        let header = format!("#define VERSION {version}\ndouble shift(void);\n");
        case.lab.write("installed/shift.h", header);
        let code = format!("double shift(void) {{ return 0.{version}; }}\n");
        let code = case.lab.write("shift.c", code);
        case.lab.compile_plain(code, library, &["-shared", "-fPIC"]);
        (case.lab).compile(&source, "app", &["-isystem", "installed", library]);
        case.record(run, "./app deck");
    }
    let text = case.text();
    assert_has(&text, "A library changed: libshift.so is another build");
    assert_has(&text, "Or this edit: shift.h:1");
}

#[test]
fn of_two_headers_with_one_name_only_the_first_counts() {
    let case = solver();
    let edits = [
        ("+ 0.25", "+ SHIFT"),
        ("#include", "#include <shift.h>\n#include"),
    ];
    let source = edited(&case, &edits);
    case.lab.write("low/shift.h", "#define SHIFT 0.25\n");
    case.lab.write("high/shift.h", "#define SHIFT 0.26\n");
    case.lab.compile(&source, "app", &["-Ilow", "-Ihigh"]);
    case.record("a", "./app deck");
    case.lab.write("low/shift.h", "#define SHIFT 9\n");
    case.lab
        .compile(&source, "app", &["-Ilow", "-Ihigh", "-isystem", "low"]);
    (case.lab.replay("a", "b", 2, &["./app", "deck"])).succeeds();
    for words in [
        "An edit changed the run: shift.h:1",
        "+    1 | #define SHIFT 0.26",
    ] {
        assert_has(&case.text(), words);
    }
}

#[test]
fn headers_whose_paths_end_alike_pair_up_by_their_text() {
    let case = solver();
    for (run, trees) in [("a", ["base", "installed"]), ("b", ["new", "copied"])] {
        let headers = trees.map(|tree| format!("{tree}/include/k.h"));
        case.lab.write(&headers[0], "#define ONE 1\n");
        case.lab.write(&headers[1], "#define TWO 2\n");
        let flags = ["-include", &headers[0], "-include", &headers[1]];
        case.lab.compile(edited(&case, &[]), "app", &flags);
        case.record(run, "./app deck");
    }
    assert_eq!(case.lab.diff("a", "b")["changes"], json!([]));
}

#[test]
fn a_fortran_include_is_followed_from_the_directory_of_its_source() {
    let case = solver();
    let program =
        "use mpi\ninclude 'all.inc'\ncall mpi_init(i)\nprint *, n\ncall mpi_finalize(i)\nend\n";
    let source = case.lab.write("src/size.f90", program);
    case.lab.write("inc/all.inc", "include 'size.inc'\n");
    case.lab
        .write("inc/size.inc", "integer, parameter :: n = 9\n");
    for (run, n) in [("a", 3), ("b", 4)] {
        (case.lab).write("src/size.inc", format!("integer, parameter :: n = {n}\n"));
        case.lab.compile(&source, "app", &["-Iinc"]);
        case.record(run, "./app");
    }
    assert_has(&case.text(), "changed the run: size.inc:1");
}

#[test]
fn gcc_takes_as_many_header_directories_as_without_provscope() {
    let mut case = Case::unbuilt("relax.c", 2);
    case.lab = case.lab.with(Compiler::Gcc);
    let flags = Vec::from_iter((0..900).map(|it| format!("-I{it:090}")));
    let flags = Vec::from_iter(flags.iter().map(String::as_str));
    case.lab.compile(edited(&case, &[]), "app", &flags);
    assert!(case.lab.path("app").exists());
}

#[test]
fn a_header_is_no_change_if_the_program_is_the_same() {
    let case = solver();
    let unused = "#if 0\n#include \"off.h\"\n#include <notes>\n#endif\n/* Do not\ninclude \"notes\" */\n#include";
    case.lab.write("notes", "private");
    for (run, header) in [("a", "int one;"), ("b", "int other;")] {
        case.lab.write("off.h", header);
        build(&case, "app", &[("#include", unused)]);
        case.record(run, "./app deck");
    }
    assert_eq!(case.lab.diff("a", "b")["changes"], json!([]));
    let run = RunReader::open(&case.lab.path("a")).unwrap();
    let holds = |name| run.source(case.lab.path(name).to_str().unwrap()).is_ok();
    assert_eq!([holds("off.h"), holds("notes")], [true, false]);
}

#[test]
fn a_renamed_source_is_compared_though_it_has_a_new_header() {
    let case = solver();
    case.record("a", "./app deck");
    let edits = [
        ("+ 0.25", "+ SHIFT"),
        ("#include", "#include \"shift.h\"\n#include"),
    ];
    case.lab.write("shift.h", "#define SHIFT 0.26\n");
    fs::rename(edited(&case, &edits), case.lab.path("new.c")).unwrap();
    case.lab.compile(case.lab.path("new.c"), "edited", &["-O2"]);
    (case.lab.replay("a", "b", 2, &["./edited", "deck"])).succeeds();
    assert_has(&case.text(), "source new.c:16");
}

#[test]
fn a_macro_is_blamed_though_the_code_beside_it_never_ran() {
    let case = solver();
    let with = |lines| format!("{lines}\n#include");
    let used = ("+ 0.25", "+ SHIFT");
    build(
        &case,
        "app",
        &[used, ("#include", &with("#define SHIFT 0.25"))],
    );
    case.record("a", "./app deck");
    let new = with("#define SHIFT 0.26\nint uncalled(int n) {\n  return n;\n}");
    assert_eq!(
        replay(&case, &[used, ("#include", &new)])["origins"][0]["cause"],
        "edit"
    );
}

#[test]
fn an_edit_that_ran_is_offered_beside_a_changed_input() {
    let case = solver();
    case.record("a", "./app deck");
    case.lab.write("deck", format!("{DECK}unread\n"));
    replay(&case, &[("+ 0.25", "+ 0.26")]);
    assert_has(&case.text(), "The input changed: deck:3");
    assert_has(&case.text(), "Or this edit: relax.c:15");
}

#[test]
fn an_edit_below_a_crash_does_not_lead() {
    let case = Case::unbuilt("far_index.c", 1);
    build(&case, "app", &[]);
    case.record("a", "./app");
    build(
        &case,
        "edited",
        &[("at = 1", "at = 1L << 40"), ("note = 1", "note = 2")],
    );
    case.lab.record("b", 1, &["./edited"]);
    case.assert_leads(&case.lab.diff("a", "b"), "edit", "at = 1");
}

#[test]
fn a_hot_edit_that_ran_last_leads_however_long_ago_that_was() {
    let case = Case::unbuilt("late_sum.c", 2);
    build(&case, "app", &[]);
    case.record("a", "./app deck");
    let report = replay(&case, &[("note = i", "note = (i)"), ("/ 4.0", "/ 4.001")]);
    case.assert_leads(&report, "edit", "/* fills */");
}

#[test]
fn an_edit_after_a_call_runs_when_the_call_returns() {
    let case = Case::unbuilt("after_calls.c", 2);
    build(&case, "app", &[]);
    case.record("a", "./app deck");
    let harmless = [("note = 1", "note = 2"), ("note = 3", "note = 4")];
    for (fault, marker) in [
        (("/ 4.0", "/ 4.001"), "/* divides */"),
        (("+ 0.5", "+ 0.6"), "/* unwinds */"),
    ] {
        let report = replay(&case, &[&harmless[..], &[fault]].concat());
        case.assert_leads(&report, "edit", marker);
    }
}

#[test]
fn edits_that_change_nothing_are_no_finding() {
    let case = solver();
    case.record("a", "./app deck");
    let edits = [("#include", "\n\n#include"), ("\"never\"", "\"not ever\"")];
    assert_eq!(replay(&case, &edits)["verdict"], "identical");
}

#[test]
fn an_edit_that_reaches_only_a_written_file_is_found() {
    let case = solver();
    case.record("a", "./app deck");
    let report = replay(&case, &[(", total); /* saved", ", -total); /* saved")]);
    assert_eq!(report["verdict"], "values-differ");
    case.assert_leads(&report, "edit", "/* saved */");
    assert_has(&case.text(), "the file result.txt differs");
    let ignoring = ["diff", "a", "b", "--ignore", "result.*"];
    case.lab.provscope(&ignoring).succeeds();
}

#[test]
fn an_edited_label_is_blamed_though_its_line_has_not_run() {
    let case = solver();
    let with = |label| format!("switch (step) {{\n{label}: value++;\n}}\n    total = sum(value);");
    build(&case, "app", &[("total = sum(value);", &with("case 3"))]);
    case.record("a", "./app deck");
    let report = replay(&case, &[("total = sum(value);", &with("case 2"))]);
    assert_eq!(report["origins"][0]["cause"], "edit");
    assert_has(&case.text(), "An edit changed the run: relax.c:37");
}

#[test]
fn a_changed_deck_is_quoted() {
    let case = solver();
    case.record("a", "./app deck");
    case.lab.write("deck", DECK.replace("0.5", "0.505"));
    case.lab.replay("a", "b", 2, &["./app", "deck"]).succeeds();
    let text = case.text();
    assert_has(&text, "The input changed: deck:2");
    assert_has(&text, "-    2 | rate 0.5\n");
    assert_has(&text, "+    2 | rate 0.505\n");
    assert_has(&text, "- step 1: 2.000000000000\n");
}

#[test]
fn an_edited_function_still_has_its_own_branches_compared() {
    let case = Case::traced("edited.c", 1, &[]);
    case.lab.compile(&case.source, "new", &["-O2", "-DEDIT"]);
    let report = case.differing("./app 1 0", "./new 9 0");
    assert_eq!(report["verdict"], "diverged");
    case.assert_leads(&report, "input", "x > 5");

    case.record("b", "./app 1 3");
    assert_has(&case.text(), "exit 0 | exit 3");
}

#[test]
fn a_hidden_input_is_compared_but_never_copied() {
    let case = solver();
    for (run, deck) in [("a", DECK.to_owned()), ("b", DECK.replace("0.5", "0.505"))] {
        case.lab.write(".secrets/deck", deck);
        case.record(run, "./app .secrets/deck");
    }
    let text = case.text();
    assert_has(&text, ".secrets/deck has other content");
    assert!(!text.contains("rate 0.5"), "{text}");
}

//! Builds with `--values` name the statement whose number first differs.

use serde_json::{Value, json};

use crate::Case;
use crate::changes::edited;
use crate::harness::{Compiler, assert_has, fma};

const BOTH: [Compiler; 2] = [Compiler::Clang, Compiler::Gcc];

fn decay(compiler: Compiler, flags: &[&str]) -> Case {
    let mut case = Case::unbuilt("decay.c", 2);
    case.lab = case.lab.with(compiler).env("OMP_NUM_THREADS", "2");
    (case.lab).compile(&case.source, "app", &[&["-O2", "--values"], flags].concat());
    case
}

/// Builds the case as `new`, with some words replaced.
fn build_edited(case: &Case, edits: &[(&str, &str)], flags: &[&str]) {
    let source = edited(case, edits);
    (case.lab).compile(source, "new", &[&["-O2", "--values"], flags].concat());
}

fn leader(report: &Value) -> Value {
    let origin = &report["origins"][0];
    json!([
        origin["cause"],
        origin["line"],
        origin["iterations"],
        origin["values"][0]["name"]
    ])
}

#[test]
fn other_flags_are_traced_to_the_statement_that_they_round_differently() {
    let Some(fma) = fma() else { return };
    let case = Case::traced("fused.f90", 2, &["--values", fma, "-ffp-contract=off"]);
    (case.lab).compile(&case.source, "new", &["-O2", "--values", fma]);
    let (status, report) = case.compare(["./app 0", "./new 0"], &[]);
    assert_eq!(status, Some(1));
    assert_eq!(
        leader(&report),
        json!(["build", case.line("! fused"), [4], "u(1:)"]),
        "{report:#}"
    );
    let value = &report["origins"][0]["values"][0];
    let [a, b] = ["a", "b"].map(|run| value[run].as_str().unwrap().parse::<f64>().unwrap());
    assert_eq!(value["ulps"], a.to_bits().abs_diff(b.to_bits()));
    assert!(a != b && (a / b - 1.0).abs() < 1e-13);
    assert_eq!(
        case.compare(["./app 0", "./new 0"], &["--rtol=1e-9"]).0,
        Some(0)
    );
}

#[test]
fn fused_products_stay_fused() {
    let Some(fma) = fma() else { return };
    for (compiler, name, build) in [
        (Compiler::Clang, "products.cpp", "-O2"),
        (Compiler::Gcc, "products.cpp", "-O2"),
        (Compiler::Gcc, "products.cpp", "-O3"),
        (Compiler::Gcc, "products.cpp", "-O3 -flto"),
        (Compiler::Gcc, "sweeps.f90", "-O2 -fno-inline -fchecking"),
        (
            Compiler::Gcc,
            "sweeps.f90",
            "-O3 -fopenmp -fno-inline -fchecking",
        ),
    ] {
        let case = Case::unbuilt(name, 1);
        let lab = case.lab.with(compiler).env("OMP_NUM_THREADS", "2");
        let printed = ["--exclude-file=*", "--values", "-ffp-contract=off"].map(|flag| {
            let flags = Vec::from_iter(build.split(' ').chain([fma, flag]));
            lab.compile(&case.source, "app", &flags);
            lab.mpirun(1, &["./app", "0", "0"]).succeeds().stdout
        });
        assert!(
            printed[0] == printed[1] && printed[0] != printed[2],
            "{name} {build}"
        );
    }
}

#[test]
fn check_names_the_statement_that_first_made_a_nan() {
    let case = Case::traced("fused.f90", 2, &["--values"]);
    case.record("a", "./app 0.13");
    let report = case
        .lab
        .provscope(&["check", "a", "--format=json"])
        .exits(1);
    let finding = &serde_json::from_str::<Value>(&report.stdout).unwrap()["findings"][0];
    assert_eq!(
        json!([
            finding["kind"],
            finding["rank"],
            finding["line"],
            finding["iterations"]
        ]),
        json!(["nan", 1, case.line("may be negative"), [8]])
    );
    case.record("a", "./app 0.01");
    case.lab.provscope(&["check", "a"]).succeeds();
}

const HARMLESS: [(&str, &str); 2] = [
    ("heat[i] + mass[i];", "mass[i] + heat[i];"),
    ("return total;", "double same = total; return same;"),
];

#[test]
fn of_several_edits_the_one_that_changed_a_value_leads() {
    for compiler in BOTH {
        let case = decay(compiler, &[]);
        let jobs = ["./app 9", "./new 9"];
        build_edited(&case, &HARMLESS, &[]);
        assert_eq!(case.compare(jobs, &[]).0, Some(0));

        let fault = ("(step + 1)", "(step + 1 + step / 2)");
        build_edited(&case, &[&HARMLESS[..], &[fault]].concat(), &[]);
        let report = case.compare(jobs, &[]).1;
        assert_eq!(
            leader(&report),
            json!(["edit", case.line("the rate"), [3], "rate"]),
            "{report:#}"
        );
        let value = &report["origins"][0]["values"][0];
        assert_eq!(
            json!([value["a"], value["b"]]),
            json!(["0.3333333333333333", "0.25"])
        );

        // Stored runs have only digests.
        std::fs::remove_dir_all(case.lab.path("out/a/logged-run")).unwrap();
        let origin = &case.lab.diff("out/a", "out/b")["origins"][0];
        assert_eq!(
            json!([
                origin["line"],
                origin["shows_at"]["line"],
                origin["iterations"]
            ]),
            json!([case.line("the rate"), case.line("// decays") - 1, [3]])
        );
    }
}

#[test]
fn a_value_is_found_in_a_parallel_region() {
    for compiler in BOTH {
        let case = decay(compiler, &["-fopenmp"]);
        case.record("a", "./app 9");
        case.record("b", "./app 9");
        assert_eq!(case.lab.diff("a", "b")["verdict"], "identical");
        let fault = ("0.125 *", "(0.125 + (step == 4) * 1e-9) *");
        build_edited(&case, &[&HARMLESS[..], &[fault]].concat(), &["-fopenmp"]);
        let report = case.compare(["./app 9", "./new 9"], &[]).1;
        assert_eq!(
            leader(&report),
            json!(["edit", case.line("// decays"), [5], "mass[i]"]),
            "{report:#}"
        );
    }
}

#[test]
fn a_branch_is_given_the_operands_that_decided_it() {
    for compiler in BOTH {
        let case = decay(compiler, &[]);
        let report = case.compare(["./app 9", "./app 1"], &[]).1;
        let origin = &report["origins"][0];
        assert_eq!(
            json!([origin["line"], origin["iterations"]]),
            json!([case.line("too hot"), [2]])
        );
        let operands = origin["values"].as_array().unwrap().iter();
        let mut operands = Vec::from_iter(operands.map(|it| format!("{} {}", it["a"], it["b"])));
        operands.sort();
        assert_eq!(operands, [r#""1.6953125" "1.6953125""#, r#""9.0" "1.0""#]);
    }
}

#[test]
fn timers_signals_and_levels_of_optimisation_spoil_no_digest() {
    let case = decay(Compiler::Clang, &[]);
    (case.lab).compile(&case.source, "slow", &["-O0", "--values"]);
    case.record("a", "./app 9");
    case.record("b", "./slow 9");
    assert_eq!(case.lab.diff("a", "b")["verdict"], "identical");
    case.record("a", "env TICK=1 ./app 9");
    case.lab
        .replay("a", "b", 2, &["env", "TICK=1", "./app", "9"]);
    let report = case.lab.diff_with("a", "b", &["--ignore=unrecorded-code"]);
    assert_eq!(report["origins"], json!([]), "{report:#}");
}

#[test]
fn another_result_from_untraced_code_is_the_librarys() {
    let case = Case::unbuilt("tuned_plan.cpp", 2);
    let library = case.lab.path("libplan.so");
    let library = library.to_str().unwrap();
    (case.lab).compile_plain(&case.source, library, &["-DLIBRARY", "-shared", "-fPIC"]);
    (case.lab).compile(&case.source, "app", &["-O2", "--values", library]);
    let report = case.differing("env BUSY=1 ./app", "env BUSY=0 ./app");
    case.assert_leads(&report, "library", "= run_plan");
    assert_has(&case.text(), "run_plan: 0.");
}

#[test]
fn an_edit_that_adds_a_store_hides_no_difference() {
    let case = decay(Compiler::Clang, &[]);
    let (jobs, added) = (
        ["./app 9", "./new 9"],
        ("total += heat[i];", "total += heat[i];\n    ticks = i;"),
    );
    build_edited(&case, &[added], &[]);
    let (status, report) = case.compare(jobs, &[]);
    assert_eq!(
        (status, &report["gaps"][0]["kind"]),
        (Some(2), &json!("unpaired-values"))
    );
    build_edited(
        &case,
        &[
            added,
            ("heat[i] + mass[i]", "heat[i] + mass[i] * (1 + i / 7)"),
        ],
        &[],
    );
    let report = case.compare(jobs, &[]).1;
    assert_eq!(
        leader(&report),
        json!(["edit", case.line("// warms"), [1, 8], "heat[i]"])
    );
}

#[test]
fn a_nan_in_a_kernels_local_shows_at_its_store() {
    for compiler in BOTH {
        let case = decay(compiler, &[]);
        let edit = (
            "heat[i] = heat[i] + mass[i];",
            "double root = __builtin_sqrt(7.5 - i); heat[i] = root;",
        );
        build_edited(&case, &[edit], &["-lm"]);
        case.record("a", "./new 9");
        let place = format!("decay.c:{} in warm, step 1, i 9", case.line("// warms"));
        case.lab.provscope(&["check", "a"]).exits(1).prints(&place);
    }
}

#[test]
fn an_edit_that_drops_a_store_leads_a_harmless_one_after_it() {
    let case = decay(Compiler::Clang, &[]);
    let fault = ("mass[i] = mass[i] - rate * 0.125 * mass[i];", ";");
    build_edited(&case, &[&HARMLESS[..], &[fault]].concat(), &[]);
    let report = case.compare(["./app 9", "./new 9"], &[]).1;
    assert_eq!(report["origins"][0]["line"], case.line("// decays"));
}

#[test]
fn an_edit_in_a_callee_has_run_though_its_line_is_below_the_value() {
    let case = Case::traced("callee_below.c", 1, &["--values"]);
    build_edited(&case, &[("note = 1", "note = 2"), ("n * 2", "n * 3")], &[]);
    let report = case.differing("./app", "./new");
    case.assert_leads(&report, "edit", "n * 2");
}

#[test]
fn a_value_in_a_fortran_loop_has_its_iteration() {
    let flags = Vec::from_iter(["-O3", "--values"].into_iter().chain(fma()));
    let case = Case::traced("sweeps.f90", 1, &flags);
    for (place, marker, iteration) in [
        ("1 1025", "the first", 1025),
        ("2 512", "the second", 512),
        ("2 2040", "the second", 2040),
        ("3 1027", "the third", 1027),
    ] {
        let report = case
            .compare(["./app 0 0", &format!("./app {place}")], &[])
            .1;
        let origins = report["origins"].as_array().unwrap().iter();
        let found = Vec::from_iter(origins.map(|it| json!([it["line"], it["iterations"]])));
        let expected = json!([case.line(marker), [1, iteration]]);
        assert!(found.contains(&expected), "{report:#}");
    }
}

#[test]
fn a_value_in_a_counted_loop_has_its_iteration() {
    BOTH.into_iter().for_each(find_in_long_loops);
}

fn find_in_long_loops(compiler: Compiler) {
    let mut case = Case::unbuilt("long_loops.cpp", 1);
    case.lab = case.lab.with(compiler);
    (case.lab).compile(&case.source, "app", &["-O2", "--values"]);
    let faults = [
        ("0 4000001", "the first", json!([4000001]), "sums[i]"),
        ("0 1024", "the first", json!([1024]), "sums[i]"),
        ("1 513", "the second", json!([513]), "rest[i]"),
        ("1 2048", "the second", json!([2048]), "rest[i]"),
        ("2 10", "the third", json!([5, 4]), "sums[row]"),
    ];
    for (place, marker, iterations, name) in faults {
        let [good, bad, nan] =
            [0.0, 0.25, f64::NAN].map(|it| format!("./app {place} {:x}", f64::to_bits(it)));
        let report = case.compare([&good, &bad], &[]).1;
        let expected = json!(["input", case.line(marker), iterations, name]);
        assert_eq!(leader(&report), expected);
        case.record("nan", &nan);
        let found = case.lab.provscope(&["check", "nan", "--format=json"]);
        let found = &serde_json::from_str::<Value>(&found.stdout).unwrap()["findings"][0];
        assert_eq!(
            json!([found["line"], found["iterations"]]),
            json!([case.line(marker), iterations])
        );
    }
    case.record("nan", &format!("./app 0 7 {:x} abort", f64::NAN.to_bits()));
    let found = case.lab.provscope(&["check", "nan"]);
    found.exits(1).prints("sums[i] is the first to become NaN");
}

#[test]
fn a_value_on_a_line_that_two_iterations_share_has_its_own_iteration() {
    for compiler in BOTH {
        let mut case = Case::unbuilt("shared_lines.c", 1);
        case.lab = case.lab.with(compiler);
        (case.lab).compile(&case.source, "app", &["-O2", "--values"]);
        let origin_of = |input| {
            let jobs = [0.0, 1.0].map(|it| format!("./app {input} {:x}", f64::to_bits(it)));
            case.compare([&jobs[0], &jobs[1]], &[]).1["origins"][0].take()
        };
        let place = |origin: &Value| json!([origin["line"], origin["iterations"]]);
        let markers = [
            "in the middle",
            "in the middle",
            "in the test",
            "in the step",
            "in the body",
        ];
        for (input, marker) in markers.into_iter().enumerate() {
            assert_eq!(place(&origin_of(input)), json!([case.line(marker), [100]]));
        }
        for input in 5..9 {
            let origin = origin_of(input);
            assert_eq!(place(&origin), json!([case.line("in the function"), [100]]));
            assert_eq!(
                origin["stack"][1]["line"],
                case.line(&format!("call {input}"))
            );
        }
        let in_macro = &origin_of(9)["iterations"];
        assert!([json!([]), json!([100])].contains(in_macro), "{in_macro}");
    }
}

#[test]
fn every_rank_whose_values_differ_is_said_to() {
    let case = Case::traced("long_loops.cpp", 3, &["--values"]);
    // The number is lost in the sum, so no message differs.
    case.record("a", &format!("./app 1 9 {:x}", 1e-15_f64.to_bits()));
    case.record("b", &format!("./app 1 9 {:x}", 1e-13_f64.to_bits()));
    let text = case.text();
    assert!(text.contains("values differ: on 3 of 3 ranks"), "{text}");

    let ignored = format!("--ignore=long_loops.cpp:{}", case.line("i < rest.size()"));
    let ran = case.lab.provscope(&["diff", "a", "b", &ignored]).succeeds();
    ran.prints("ranks 0-2: a value differs at");
}

#[test]
fn loops_through_accessors_are_digested_alike_at_every_level() {
    for (compiler, level) in [
        (Compiler::Clang, "-O0"),
        (Compiler::Gcc, "-O1"),
        (Compiler::Gcc, "-O0"),
    ] {
        let mut case = Case::unbuilt("long_loops.cpp", 1);
        case.lab = case.lab.with(compiler);
        (case.lab).compile(&case.source, "app", &["-O2", "--values"]);
        (case.lab).compile(&case.source, "slow", &[level, "--values"]);
        case.record("a", "./app 0 1 0");
        case.record("b", "./slow 0 1 0");
        let report = case.lab.diff("a", "b");
        let gaps = crate::each(&report["gaps"], "kind");
        assert!(!gaps.contains(&"unpaired-values"), "{level} {report:#}");
        assert_eq!(report["origins"], json!([]), "{level}");
    }
}

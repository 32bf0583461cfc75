//! Runs of two builds: after an edit, or linked in another order.

use serde_json::{Value, json};

use crate::harness::{Lab, Mpi, PROVSCOPE};

const PROGRAM: &str = "#include <stdlib.h>
static volatile int sink;
static void log_it(int i) { sink = i; }
static void relax(int i, int limit) {
    if (i == limit)
        sink++;
}
int main(int argc, char **argv) {
    for (int i = 0; i < 5; i++) {
        /* edit */
        relax(i, atoi(argv[1]));
    }
    log_it(0);
}
";

/// The program as it is with the argument 9, against an edit of it with another.
fn compare(edit: &str, argument: &str) -> Value {
    let lab = Lab::new(Mpi::OpenMpi);
    let edited = format!(
        "/* two more */\n/* lines */\n{}",
        PROGRAM.replace("/* edit */", edit)
    );
    for (run, text, level, argument) in
        [("a", PROGRAM, "-O0", "9"), ("b", &edited, "-O2", argument)]
    {
        lab.compile(
            lab.write(&format!("{run}-source/app.c"), text),
            "app",
            &[level],
        );
        lab.library();
        lab.provscope(&["record", "-o", run, "--", "./app", argument])
            .succeeds();
    }
    lab.diff("a", "b")
}

fn first(report: &Value) -> Value {
    let first = &report["ranks"][0]["first"];
    json!([
        first["kind"],
        first["function"],
        first["iterations"],
        report["ranks"][0]["divergences"]
    ])
}

#[test]
fn moved_lines_and_another_level_change_nothing() {
    let report = compare("", "9");
    assert_eq!(
        (&report["verdict"], &report["changed"]),
        (&json!("identical"), &json!([]))
    );
}

#[test]
fn below_an_edited_function_a_divergence_keeps_its_iteration() {
    let report = compare(
        "if (i % 2) sink--; for (int k = 0; k < i; k++) sink++;",
        "3",
    );
    assert_eq!(first(&report), json!(["branch", "relax", [4], 1]));
    assert_eq!(report["changed"].as_array().unwrap().len(), 1);
}

#[test]
fn an_added_call_diverges_where_it_runs_and_the_rest_aligns() {
    let report = compare("if (i == 1) log_it(i);", "3");
    assert_eq!(first(&report), json!(["call", "main", [2], 2]));
}

#[test]
fn a_new_clean_up_for_exceptions_does_not_unalign_a_destructor() {
    let lab = Lab::new(Mpi::OpenMpi);
    for (run, edit) in [
        ("a", ""),
        ("b", "for (int i = 0; i < 2; i++) if (i > 5) work(i);"),
    ] {
        let text = format!(
            "volatile int sink;
             struct Guard {{ ~Guard() {{ if (sink) sink++; }} }};
             void work(int i) {{ if (i > 9) throw i; }}
             void rest() {{ work(2); }}
             int main() {{ Guard guard; work(1); {edit} rest(); }}"
        );
        lab.compile(lab.write("app.cpp", text), "app", &["-O1"]);
        lab.library();
        lab.provscope(&["record", "-o", run, "--", "./app"])
            .succeeds();
    }
    let report = lab.diff("a", "b");
    assert_eq!(report["changed"].as_array().unwrap().len(), 1);
    assert_eq!(report["ranks"][0]["divergences"], 0, "{report}");
}

#[test]
fn constructors_and_exit_handlers_align_in_any_link_order() {
    let lab = Lab::new(Mpi::OpenMpi);
    for name in ["one", "two"] {
        let text = format!(
            "#include <stdlib.h>
             static volatile int sink;
             static void leave_{name}(void) {{ if (getenv(\"{name}\")) sink++; }}
             __attribute__((constructor)) static void set_up_{name}(void) {{ atexit(leave_{name}); }}"
        );
        lab.write(&format!("{name}.c"), text);
    }
    lab.write("main.c", "int main(void) { return 0; }");
    for (run, order, variable) in [
        ("a", ["one.c", "two.c"], "x=1"),
        ("b", ["two.c", "one.c"], "two=1"),
    ] {
        lab.run_within(
            1800,
            &[PROVSCOPE, "cc", order[0], order[1], "main.c", "-o", "app"],
        )
        .succeeds();
        lab.library();
        lab.provscope(&["record", "-o", run, "--", "env", variable, "./app"])
            .succeeds();
    }
    assert_eq!(
        first(&lab.diff("a", "b")),
        json!(["branch", "leave_two", [], 1])
    );
}

#[test]
fn static_namesakes_in_files_of_one_name_are_two_functions() {
    let lab = Lab::new(Mpi::OpenMpi);
    for solver in ["cg", "gmres"] {
        let text = format!("static void apply(void) {{}}\nvoid (*{solver})(void) = apply;");
        lab.write(&format!("{solver}/impl.c"), text);
    }
    let main = "extern void (*cg)(void), (*gmres)(void);
        int main(int argc, char **argv) { void (*table[])(void) = {cg, gmres}; table[argc - 1](); }";
    lab.write("main.c", main);
    lab.run_within(
        1800,
        &[PROVSCOPE, "cc", "cg/impl.c", "gmres/impl.c", "main.c"],
    )
    .succeeds();
    lab.library();
    lab.provscope(&["record", "-o", "a", "--", "./a.out"])
        .succeeds();
    lab.provscope(&["record", "-o", "b", "--", "./a.out", "gmres"])
        .succeeds();
    assert_eq!(first(&lab.diff("a", "b")), json!(["call", "main", [], 1]));
}

#[test]
fn a_header_is_one_file_by_whichever_path_it_is_reached() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.write("lib/twice.h", "static int twice(int x) { return 2 * x; }");
    let main = "#include <twice.h>\nint main(int argc, char **argv) { return twice(argc) - 2; }";
    lab.write("app/main.c", main);
    lab.library();
    for (run, include) in [("a", "-Ilib"), ("b", "-Iapp/../lib")] {
        let compile = [PROVSCOPE, "cc", include, "app/main.c"];
        lab.run_within(1800, &compile).succeeds();
        lab.provscope(&["record", "-o", run, "--", "./a.out"])
            .succeeds();
    }
    assert_eq!(lab.diff("a", "b")["verdict"], "identical");
}

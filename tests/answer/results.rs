//! Runs on other numbers of ranks, restarts, and watched arrays.

use std::sync::Arc;

use provscope::align::Alignment;
use provscope::explain::Explainer;
use provscope::findings::Verdict;
use provscope::os::progress::Progress;
use provscope::parse;
use serde_json::{Value, json};

use crate::harness::{PROVSCOPE, assert_has};
use crate::{Case, each};

const TIMING: &str = "MPI_IN_PLACE, took";

/// The exit status and report of `compare`, for two jobs that are each a rank count and arguments.
fn compare(case: &Case, jobs: [(u32, &str); 2], flags: &[&str]) -> (Option<i32>, Value) {
    let commands = jobs.map(|it| format!("./app {}", it.1));
    case.compare_on([0, 1].map(|side| (jobs[side].0, &*commands[side])), flags)
}

/// Of each rank of the last comparison, as the viewer shows them.
fn verdicts(case: &Case) -> Vec<Verdict> {
    let (paths, progress) = (
        ["out/a", "out/b"].map(|it| case.lab.path(it)),
        Progress::default(),
    );
    let runs = parse::open_pair([&paths[0], &paths[1]], None, &progress).unwrap();
    let findings =
        Explainer::new(&Arc::new(Alignment::new(runs, &progress).unwrap())).findings(&[]);
    findings.ranks.iter().map(|it| it.verdict).collect()
}

fn leader(report: &Value) -> Value {
    let origin = &report["origins"][0];
    json!([origin["line"], origin["iterations"], origin["step"]])
}

#[test]
fn other_rank_counts_are_compared_by_the_results_of_collectives() {
    let case = Case::traced("layout.F90", 0, &[]);
    let gather = case.line("MPI_Gather");
    for (words, ranks, step) in [("halo 1", 4, 4), ("tags 1", 1, 1), ("columns 24", 4, 3)] {
        let (status, report) = compare(&case, [(2, words), (ranks, words)], &["--rtol=1e-12"]);
        assert_eq!((status, &report["compared"]), (Some(1), &json!("results")));
        assert_eq!(
            leader(&report),
            json!([gather, [step], null]),
            "{words}: {report:#}"
        );
        assert_eq!(each(&report["changes"], "kind"), ["ranks"]);
        assert!(
            verdicts(&case)
                .iter()
                .all(|it| *it == Verdict::ValuesDiffer)
        );
    }
    let (status, report) = compare(&case, [(2, "none 1"), (4, "none 1")], &["--rtol=1e-12"]);
    assert_eq!(status, Some(0), "{report:#}");
    let mut noise = report["noise"].as_array().unwrap().iter();
    assert!(noise.any(|it| it["reason"] == "baseline" && it["line"] == case.line(TIMING)));

    let (status, report) = compare(&case, [(2, "crash 1"), (4, "crash 1")], &[]);
    assert_eq!(
        (status, &report["origins"][0]["line"]),
        (Some(1), &json!(case.line("abort()")))
    );
}

#[test]
fn runs_with_no_result_in_common_do_not_pass() {
    let case = Case::traced("layout.F90", 0, &[]);
    let (status, report) = compare(&case, [(2, "halo 1"), (4, "halo 1")], &["--no-data"]);
    assert_eq!(status, Some(2));
    assert!(each(&report["gaps"], "kind").contains(&"no-results"));
}

#[test]
fn a_watch_names_the_array_and_the_step() {
    let case = Case::traced("layout.F90", 0, &["-DWATCH"]);
    let (_, report) = compare(&case, [(2, "halo 1"), (4, "halo 1")], &[]);
    assert_eq!(leader(&report), json!([case.line("watch('t'"), [], 4]));
    assert_eq!(report["origins"][0]["what"], "the array t differs");
    let (_, report) = compare(&case, [(2, "halo 1"), (4, "halo 1")], &["--ignore=t"]);
    assert_eq!(report["origins"][0]["what"], "the array odd cells differs");
    let (status, _) = compare(&case, [(2, "none 1"), (4, "none 1")], &["--rtol=1e-12"]);
    assert_eq!(status, Some(0));

    compare(&case, [(2, "columns 1"), (2, "columns 4")], &[]);
    let text = case.lab.provscope(&["diff", "out/a", "out/b"]).stdout;
    assert_has(&text, "in layout, step 3");
    assert_has(&text, "the array t differs: minimum");
}

#[test]
fn a_restart_is_compared_with_the_straight_run_from_its_first_step() {
    let watched = Case::traced(
        "restart.c",
        0,
        &["-DWATCH", "-Wall", "-Wextra", "-pedantic", "-Werror"],
    );
    let (status, report) = compare(&watched, [(2, "1 1"), (2, "6 1")], &[]);
    assert_eq!(
        (status, leader(&report)),
        (Some(1), json!([watched.line("\"mean\""), [], 6]))
    );
    assert_eq!(compare(&watched, [(2, "1 2"), (2, "6 2")], &[]).0, Some(0));

    // Without watches, the mean first shows in step 8, the restart's third.
    let plain = Case::traced("restart.c", 0, &[]);
    let (_, report) = compare(&plain, [(2, "1 1"), (2, "6 1")], &[]);
    assert_eq!(
        leader(&report),
        json!([plain.line("each step"), [3], null]),
        "{report:#}"
    );
    let ignored = format!("--ignore=restart.c:{}", plain.line("&start"));
    assert_eq!(
        compare(&plain, [(2, "1 2"), (2, "6 2")], &[&ignored]).0,
        Some(0)
    );
}

#[test]
fn watches_need_no_compiler_or_library_of_ours() {
    let case = Case::unbuilt("layout.F90", 2);
    case.lab.library();
    let setup = case.lab.run(&[PROVSCOPE, "setup"]).stdout;
    let include = setup
        .lines()
        .find_map(|it| it.strip_prefix("include"))
        .unwrap()
        .trim();
    let lab = &case.lab;
    lab.compile_plain(
        format!("{include}/provscope.f90"),
        "provscope.o",
        &["-c", "-std=f2018"],
    );
    lab.compile_plain(&case.source, "app", &["-g", "-DWATCH", "provscope.o"]);
    lab.mpirun(2, &["./app", "none", "1"]).succeeds();
    let (_, report) = compare(&case, [(2, "halo 1"), (4, "halo 1")], &[]);
    assert_eq!(leader(&report), json!([case.line("watch('t'"), [], 4]));

    let text = "#include <mpi.h>\n#include <provscope.h>\n#include <utility>\nint main(int count, char **words) {\n\
        MPI_Init(&count, &words);\nlong cells[] = {1, 2, 3};\nstd::swap(cells[0], cells[*words[1] - '0']);\n\
        provscope_watch(\"cells\", cells, 3);\nprovscope_watch(\"lost\", (float *)8, 1);\nMPI_Finalize();\n}\n";
    let flags = ["-g", "-no-pie", "-fno-pie", &format!("-I{include}")];
    lab.compile_plain(lab.write("order.cpp", text), "app", &flags);
    let (status, report) = compare(&case, [(1, "0"), (1, "2")], &[]);
    assert_eq!(status, Some(1));
    assert_eq!(
        report["origins"][0]["what"],
        "the array cells has its elements in another order"
    );
    assert!(
        report["gaps"]
            .to_string()
            .contains("a watched array that could not be read")
    );
}

#[test]
fn a_run_that_stops_early_or_conserves_its_error_does_not_pass() {
    let case = Case::traced("traps.c", 0, &[]);
    let flags = ["--rtol=1e-12", "--ignore=wild"];
    let with = |fault| compare(&case, [(1, "none"), (2, fault)], &flags);
    // Our own sums would raise the traps that it has set.
    assert_eq!(with("none").0, Some(0));
    case.lab
        .provscope(&["info", "out/b"])
        .prints("exit status 0");
    let (status, report) = with("stop");
    assert_eq!(
        (status, each(&report["gaps"], "kind")),
        (Some(2), vec!["unpaired-results"])
    );
    let (status, report) = with("flux");
    assert_eq!(
        (status, &report["origins"][0]["values"][0]["name"]),
        (Some(1), &json!("norm"))
    );
}

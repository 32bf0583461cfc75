//! `provscope compare`, between two commands and as a gate.

use crate::changes::{DECK, build, solver};
use crate::harness::{PROVSCOPE, Ran};
use crate::{Case, assert_has};

fn job(case: &Case, program: &str) -> String {
    format!(
        "{} -n {} {program}",
        case.lab.mpi.tool("mpirun"),
        case.ranks
    )
}

fn compare(case: &Case, first: &str, second: &str, flags: &[&str]) -> Ran {
    case.lab.library();
    let words = ["compare", first, &job(case, second), "-o", "out"];
    case.lab.provscope(&[&words, flags].concat())
}

#[test]
fn a_healthy_program_passes_against_itself_and_an_edit_is_named() {
    let mut case = solver();
    case.lab = case.lab.env("SHOW_PID", "1");
    let good = job(&case, "./app deck");
    compare(&case, &good, "./app deck", &[])
        .succeeds()
        .says("to record A: provscope record");

    build(&case, "edited", &[("+ 0.25", "- 0.25")]);
    let ran = compare(&case, &good, "./edited deck", &[]).exits(1);
    assert_has(&ran.stdout, "An edit changed the run: relax.c:15");
    let again = case.lab.provscope(&["diff", "out/a", "out/b"]).exits(1);
    assert_eq!(again.stdout, ran.stdout);
}

#[test]
fn a_race_that_the_replay_hides_is_found_by_a_free_run() {
    let case = Case::traced("gather.c", 3, &[]);
    let good = job(&case, "./app 1 counts");
    let races =
        |_| Some(compare(&case, &good, "./app 2 counts", &[])).filter(|it| it.code != Some(0));
    let ran = (0..5).find_map(races).unwrap().exits(1);
    assert_has(&ran.stdout, "message order: MPI_Recv matched");
    assert_has(&ran.stdout, "b ran free");
    let is_replay = |log| {
        std::fs::read_to_string(case.lab.path(log))
            .unwrap()
            .contains("provscope: decisions")
    };
    assert_eq!(
        ["out/b.log", "out/replayed.log"].map(is_replay),
        [false, true]
    );
}

#[test]
fn jobs_that_pass_on_their_input_to_each_other_do_not_pass() {
    let case = Case::traced("counter.c", 1, &[]);
    let check = |mode: &str, gap: &str| {
        let program = format!("./app {mode}");
        let ran = compare(&case, &job(&case, &program), &program, &[]).exits(2);
        assert_has(&ran.stdout, &format!("{gap}, so the baseline"));
        case.lab.write("counter", "1");
    };
    check("exists", "perhaps because it found the first job's files");
    // The first job finds no file.
    std::fs::remove_file(case.lab.path("counter")).unwrap();
    for mode in [
        "r",
        "r",
        "r+",
        "unclosed",
        "backup",
        "map",
        "map-stream",
        "consume",
        "probe-and-read",
    ] {
        check(mode, "the job changed its own input, counter");
    }
    check("mpi", "the baseline read other data through MPI-IO");
    compare(&case, &job(&case, "./app probe"), "./app probe", &[]).succeeds();
}

#[test]
fn what_a_file_changes_by_being_there_is_no_noise() {
    let case = Case::traced("counter.c", 1, &[]);
    let remove = || std::fs::remove_file(case.lab.path("counter")).unwrap();
    let (good, gap) = (
        job(&case, "./app looks"),
        "both baselines differ from the first job in the same way",
    );
    let ran = compare(&case, &good, "./app looks-more", &[]).exits(2);
    assert_has(&ran.stdout, gap);
    let again = case.lab.provscope(&["diff", "out/a", "out/b"]).exits(2);
    assert_eq!(again.stdout, ran.stdout);
    // Now every job finds the file.
    compare(&case, &good, "./app looks-more", &[]).exits(1);
    compare(&case, &good, "./app looks", &[]).succeeds();

    remove();
    let ran = compare(&case, &good, "./app looks-more", &["--runs=3"]).exits(2);
    assert_has(&ran.stdout, "there is no second baseline");

    remove();
    compare(&case, "golden", "./app looks", &["--accept"]).succeeds();
    remove();
    compare(&case, "golden", "./app looks", &[]).succeeds();
    remove();
    let ran = compare(&case, "golden", "./app looks-more", &[]).exits(2);
    assert_has(&ran.stdout, gap);
    // A new file does not keep a process id from being noise.
    remove();
    compare(&case, &job(&case, "./app write"), "./app write", &[]).succeeds();
}

#[test]
fn what_jobs_leave_in_any_directory_is_no_noise() {
    let case = Case::unbuilt("leftovers.c", 1);
    (case.lab).compile_plain("tests/answer/programs/leftovers.c", "app", &[]);
    let check = |both: [(&str, u32); 2], status| {
        let place = tempfile::tempdir().unwrap();
        let [a, b] = both.map(|(mode, it)| format!("./app {mode} {} {it}", place.path().display()));
        compare(&case, &job(&case, &a), &b, &[]).exits(status)
    };
    for mode in ["directories", "temporary", "links", "files", "mpi"] {
        let ran = check([(mode, 1), (mode, 4)], 2);
        assert_has(&ran.stdout, "each job leaves something new, such as ");
    }
    for first in ["one", "nothing"] {
        let ran = check([(first, 1), ("one", 4)], 2);
        assert_has(&ran.stdout, "both baselines differ from the first job");
    }
    // The baseline differs by 0.2%, which cannot explain a factor of 2.
    let ran = check([("directories", 1000), ("directories", 2000)], 1);
    assert_has(&ran.stdout, "energy 2001.0");
    check([("only-once", 1); 2], 2).says("B failed, but so did A in a replay");
    check([("only-once", 1), ("nothing", 100)], 1).says("that baseline failed");
    check([("scratch", 1); 2], 0);
    check([("scratch", 1), ("scratch", 100)], 1);
    check([("publish", 1); 2], 0);
    assert_has(&check([("publish", 1), ("publish", 2)], 1).stdout, "result");
}

#[test]
fn what_a_job_script_leaves_in_a_folder_is_no_noise() {
    let case = Case::unbuilt("leftovers.c", 1);
    (case.lab).compile_plain("tests/answer/programs/leftovers.c", "app", &[]);
    let place = tempfile::tempdir().unwrap();
    let place = place.path().display();
    let script = r#"./app nothing "$1" "$2" && touch "$1/marker""#;
    case.lab.write("job.sh", script);
    let [a, b] = [1, 4].map(|number| format!("sh job.sh {place} {number}"));
    let ran = compare(&case, &job(&case, &a), &b, &[]).exits(2);
    assert_has(&ran.stdout, "both baselines differ from the first job");
}

#[test]
fn noise_in_a_message_excuses_no_far_larger_change_and_no_other_argument() {
    let case = Case::traced("sampled.c", 2, &[]);
    for (arguments, status) in [
        ("1", 0),
        ("2", 1),
        ("1 max", 1),
        ("1 twice", 1),
        ("1 long", 1),
    ] {
        let program = format!("./app {arguments}");
        let ran = compare(&case, &job(&case, "./app 1"), &program, &[]).exits(status);
        assert_has(
            &ran.stdout,
            ["only noise differs", "sampled.c:18"][status as usize],
        );
    }
}

#[test]
fn c_code_that_is_linked_with_fortrans_runtime_may_map_what_it_opens() {
    let case = Case::unbuilt("counter.c", 1);
    let source = crate::harness::repo("tests/answer/programs/counter.c");
    let compiler = [&case.lab.mpi.tool("mpif90"), source.to_str().unwrap()];
    let flags = ["-oapp", "-u_gfortran_st_open", "-static-libgfortran"];
    case.lab.run(&[&compiler[..], &flags].concat()).succeeds();
    case.lab.write("counter", "1");
    let ran = compare(&case, &job(&case, "./app map"), "./app map", &[]).exits(2);
    assert_has(&ran.stdout, "the job changed its own input, counter");
}

#[test]
fn a_log_that_may_have_been_read_does_not_hide_an_edit() {
    let case = Case::unbuilt("relax.c", 1);
    case.lab.write("deck", DECK);
    case.lab.write("log", "old");
    let log = (
        "MPI_Finalize()",
        r#"(fputc('x', fopen("log", "a+")), MPI_Finalize())"#,
    );
    build(&case, "app", &[log]);
    build(&case, "edited", &[log, ("+ 0.25", "- 0.25")]);
    let ran = compare(&case, &job(&case, "./app deck"), "./edited deck", &[]).exits(1);
    assert_has(&ran.stdout, "An edit may have changed the run: relax.c");
}

#[test]
fn each_job_gets_what_is_piped_in() {
    let case = Case::traced("counter.c", 1, &[]);
    case.lab.library();
    let script = r#"printf a | "$0" compare "$1" "$1" -o out"#;
    let words = ["sh", "-c", script, PROVSCOPE, &job(&case, "./app stdin")];
    case.lab.run(&words).succeeds();
    // The last job has left the next letter.
    assert_eq!(case.lab.run(&["cat", "counter"]).stdout, "b");
}

#[test]
fn a_file_with_fortrans_default_status_is_an_input_only_if_its_old_contents_are_read() {
    let case = Case::traced("counter.f90", 1, &[]);
    case.lab.write("counter", "1\n");
    for (mode, status) in [
        ("read", 2),
        ("reopen", 2),
        ("write", 0),
        ("scratch", 0),
        ("append", 0),
    ] {
        let program = format!("./app {mode}");
        let ran = compare(&case, &job(&case, &program), &program, &[]).exits(status);
        let has_gap = ran
            .stdout
            .contains("the job changed its own input, counter, so");
        assert_eq!(has_gap, status == 2, "{mode}: {ran}");
    }
}

#[test]
fn a_gate_fails_on_a_change_until_it_is_ignored_or_accepted() {
    let case = solver();
    let gate = |program, flags: &[&str]| compare(&case, "golden", program, flags);
    gate("./app deck", &["--accept"]).succeeds();
    let ran = gate("./app deck", &[]).succeeds();
    assert_eq!(ran.stderr.matches(": provscope re").count(), 1, "{ran}");

    build(&case, "edited", &[("took", "<ran> for")]);
    let junit = gate("./edited deck", &["--format=junit"]).exits(1).stdout;
    assert_has(&junit, "<failure");
    assert_has(&junit, "&lt;ran&gt; for");
    let site = format!("relax.c:{}", case.line("runs later"));
    (case.lab).write(
        "ignore",
        format!("\u{feff}# Timings\r\n{site} # reworded\r\n"),
    );
    gate("./edited deck", &["--ignore-file=ignore"]).succeeds();

    let failed = gate("./edited missing", &["--accept"]).exits(2);
    failed.says("golden stays as it is");
    gate("./edited deck", &["--accept"]).says("golden is now the golden run");
    gate("./edited deck", &[]).succeeds();
}

#[test]
fn a_directory_with_other_files_is_refused() {
    let case = Case::unbuilt("relax.c", 1);
    let kept = case.lab.write("out/a/notes", "mine");
    let refused = compare(&case, "true", "true", &[]).exits(2);
    refused.says("neither empty nor an earlier comparison");
    assert!(kept.exists());
}

#[test]
fn a_golden_run_inside_the_comparison_is_refused() {
    let case = solver();
    compare(
        &case,
        &job(&case, "./app deck"),
        "./app deck",
        &["--runs=2"],
    )
    .succeeds();
    let refused = compare(&case, "out/b", "./app deck", &[]).exits(2);
    refused.says("would write over out/b");
}

//! What `record` passes through, keeps and refuses.

use std::fs;

use provscope_trace::format::{RunReader, layout};
use provscope_trace::manifest::Outcome;

use crate::harness::{Lab, Mpi, PROVSCOPE, line_of, repo};
use crate::{PROBE, lab_with_probe, rank_info};

#[test]
fn streams_and_status_pass_through() {
    let lab = lab_with_probe(Mpi::OpenMpi);
    let script = r#"echo in | "$0" record -o run -- sh -c 'cat; echo err >&2; ./probe 7'"#;
    let ran = lab.run(&["sh", "-c", script, PROVSCOPE]).exits(7);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("in\ncomputed\n", "err\n"));
    let manifest = RunReader::open(&lab.path("run")).unwrap().manifest;
    assert_eq!(manifest.outcome, Some(Outcome::Exit(7)));
}

#[test]
fn a_fatal_signal_passes_through() {
    use std::os::unix::process::ExitStatusExt;
    let lab = lab_with_probe(Mpi::OpenMpi);
    let words = ["record", "-o", "run", "--", "./probe", "crash"];
    let output = lab.command(PROVSCOPE).args(words).output().unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGSEGV));
    let run = RunReader::open(&lab.path("run")).unwrap();
    let symbols = run.symbols().unwrap();
    assert!(symbols.files().any(|(_, file)| file.ends_with("probe.c")));
}

#[test]
fn only_force_replaces_a_run_and_it_spares_other_files() {
    let lab = lab_with_probe(Mpi::OpenMpi);
    lab.record("run", 3, &["./probe"]).succeeds();
    let notes = lab.write("run/notes", "mine");
    let refused = lab.launch(&["record", "-o", "run"], 2, &["./probe"]);
    assert_eq!(refused.exits(2).says("add --force").stdout, "");
    lab.provscope(&["record", "--force", "-o", "run", "--", "./typo"])
        .exits(2)
        .says("./typo");
    assert_eq!(rank_info(&lab, "run", 2).size, 3);

    lab.record("run", 2, &["./probe"]).succeeds();
    assert!(notes.exists() && !lab.path("run/ranks/2.rank").exists());
}

#[test]
fn force_leaves_alone_what_is_no_run() {
    let lab = lab_with_probe(Mpi::OpenMpi);
    let files = ["thesis/sources/main.tex", "app/manifest.json", "file"];
    for file in files {
        let path = lab.write(file, "{}");
        let top = file.split('/').next().unwrap();
        lab.record(top, 1, &["./probe"]).exits(2).says(top);
        assert_eq!(fs::read_to_string(path).unwrap(), "{}");
    }
}

#[test]
fn call_sites_get_lines_and_their_source_is_copied() {
    let lab = lab_with_probe(Mpi::OpenMpi);
    lab.record("run", 2, &["./probe"]).succeeds();
    let run = RunReader::open(&lab.path("run")).unwrap();
    let symbols = run.symbols().unwrap();
    let log = run.rank(1).unwrap().calls().unwrap();
    let site = log.cursor().get(1).unwrap().unwrap().site.unwrap();
    let (module, offset) = log.site(site).unwrap();
    let send = symbols.get(&module.path, offset).unwrap();
    assert_eq!(send.function.as_deref(), Some("main"));
    assert_eq!(send.line, Some(line_of(PROBE, "MPI_Send")));
    let copy = run.source(send.file.as_ref().unwrap());
    assert_eq!(copy.unwrap(), fs::read(repo(PROBE)).unwrap());

    lab.launch(&["record", "--no-sources", "-o", "bare"], 2, &["./probe"])
        .succeeds();
    assert!(!layout::sources(&lab.path("bare")).exists());
}

#[test]
fn a_source_edited_since_it_was_compiled_is_warned_of() {
    let lab = Lab::new(Mpi::OpenMpi);
    let source = lab.write("probe.c", fs::read(repo(PROBE)).unwrap());
    lab.compile_plain(&source, "probe", &["-g"]);
    assert_eq!(lab.record("run", 1, &["./probe"]).succeeds().stderr, "");
    lab.write("probe.c", "edited");
    lab.record("run", 1, &["./probe"])
        .succeeds()
        .says("probe.c has changed");
}

#[test]
fn an_unknown_counter_is_refused_by_name_before_the_run() {
    let lab = lab_with_probe(Mpi::OpenMpi);
    let arguments = ["record", "-o", "run", "--counters", "task-clock,nonesuch"];
    lab.launch(&arguments, 1, &["./probe"])
        .exits(2)
        .says("nonesuch");
    assert!(!lab.path("run").exists());
}

#[test]
fn a_command_without_mpi_is_pointed_out() {
    let lab = lab_with_probe(Mpi::OpenMpi);
    lab.record("run", 1, &["true"])
        .exits(2)
        .says("no rank was recorded");
}

#[test]
fn a_disk_that_is_full_from_the_start_leaves_nothing_in_the_way() {
    let lab = lab_with_probe(Mpi::OpenMpi);
    let full = r#"trap '' XFSZ; ulimit -f 0; exec "$0" record -o run -- ./probe"#;
    lab.run(&["sh", "-c", full, PROVSCOPE])
        .exits(2)
        .says("cannot write run/manifest.json");
    lab.launch(&["record", "-o", "run"], 1, &["./probe"])
        .succeeds();
}

#[test]
fn a_second_job_in_one_command_is_not_passed_over_in_silence() {
    let lab = lab_with_probe(Mpi::OpenMpi);
    let job = ["--", "sh", "-c", "./probe; ./probe"];
    lab.provscope(&[&["record", "-o", "a"][..], &job].concat())
        .says("another MPI job");
    let replay = lab.provscope(&[&["replay", "a", "-o", "b"][..], &job].concat());
    assert!(!replay.says("neither replayed").stderr.contains("exact"));
    let ran = lab.provscope(&["diff", "a", "b", "--strict"]).exits(2);
    assert!(ran.stdout.contains("another MPI job"), "{ran}");
}

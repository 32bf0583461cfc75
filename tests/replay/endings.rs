//! Runs that end badly, are refused, or are made by hand.

use crate::harness::runs;
use provscope_trace::calls::{Function, Operation, Peer, Tag};
use provscope_trace::format::{layout, section};
use provscope_trace::rank::End;
use provscope_trace::stream::Ending;

use crate::harness::{Lab, Mpi, PROVSCOPE, Ran, skipped};
use crate::{RANKS, assert_exact, calls, info, log, on_both_mpis, program, tally};

fn lab_with_app() -> Lab {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile(program("endings.c"), "app", &[]);
    lab
}

/// Preloads the library without `provscope record`, into the launcher and a shell as well.
fn by_hand(lab: &Lab, settings: &[&str], ranks: &str, script: &str) -> Ran {
    let preload = format!("LD_PRELOAD={}", lab.library().display());
    let mpirun = [&lab.mpi.tool("mpirun"), "-n", ranks, "sh", "-c", script];
    lab.run(&[&["env", &preload], settings, &mpirun].concat())
}

on_both_mpis! {
    fn a_failed_run_replays_to_its_failure(lab) {
        lab.compile(program("endings.c"), "app", &[]);
        for how in ["segv", "kill", "abort", "hang"] {
            let recorded = lab.record("a", RANKS, &["./app", how]);
            let replayed = lab.replay("a", "b", RANKS, &["./app", how]);
            assert!(recorded.code != Some(0) && replayed.code != Some(0), "{replayed}");
            let [original, replay] = ["a", "b"].map(|run| log(lab, run, 0));
            let outcomes = |log| calls(log).into_iter().map(|call| call.completed).collect::<Vec<_>>();
            assert_eq!(outcomes(&replay), outcomes(&original));
            assert_eq!(original.ending(), &Ending::Killed);
            let tally = tally(lab, "b", 0);
            assert!(tally.reached_end && tally.departure.is_none(), "{tally:?}");
            assert_eq!(lab.diff("a", "b")["ranks"][0]["complete"][0], false);
            check_last_call(lab, how);
        }
    }

    fn the_library_works_by_hand(lab) {
        lab.compile_plain(program("endings.c"), "app", &[]);
        by_hand(lab, &[], "3", "./app fine").succeeds();
        let files = std::fs::read_dir(lab.path("")).unwrap().flatten();
        assert!(!files.map(|file| file.path()).any(|path| layout::manifest(&path).exists()));

        let recorded = by_hand(lab, &["PROVSCOPE_RECORD=a"], "3", "true && ./app fine").succeeds();
        let replaying = |run| ["PROVSCOPE_REPLAY=a", run];
        let replayed = by_hand(lab, &replaying("PROVSCOPE_RECORD=b"), "3", "./app fine").succeeds();
        assert_eq!(replayed.stdout, recorded.stdout);
        assert_exact(lab, "a", "b");

        let refused = by_hand(lab, &replaying("PROVSCOPE_RECORD=c"), "2", "./app fine");
        assert_refused(refused, "it has 3 ranks and this job has 2");
        by_hand(lab, &["PROVSCOPE_RECORD=a"], "3", "./app fine").succeeds().says("another MPI job");
        assert_eq!(lab.diff("a", "b")["gaps"][0]["kind"], "unrecorded-process");
        std::fs::remove_file(lab.path("a/ranks/stopped")).unwrap();
        assert_exact(lab, "a", "b");

        runs::damage_stream(&lab.path("a"), 2, section::CALLS);
        let refused = by_hand(lab, &replaying("PROVSCOPE_RECORD=d"), "3", "./app fine");
        assert_refused(refused, "ranks/2.rank (calls)");
    }
}

/// Every rank exits with 2. MPICH 5 kills those that come late, and then reports that signal.
#[track_caller]
fn assert_refused(job: crate::harness::Ran, reason: &str) {
    let job = job.says(reason);
    let (output, killed) = match job.stdout.split_once("\n=====") {
        Some((output, _banner)) => (output, Some(9)),
        None => (job.stdout.as_str(), None),
    };
    assert!(
        [Some(2), killed]
            .into_iter()
            .flatten()
            .any(|it| job.code == Some(it)),
        "{job}"
    );
    assert_eq!(output, "");
}

fn check_last_call(lab: &Lab, how: &str) {
    let last = calls(&log(lab, "a", 0)).pop().unwrap();
    let expected = match how {
        // In MPICH 5 it can return before the launcher's signal comes.
        "abort" => (Function::Abort, last.finished, End::Aborted(5)),
        "hang" => (Function::Recv, false, End::Unknown),
        _ => (Function::Recv, true, End::Unknown),
    };
    assert_eq!(
        (last.function, last.finished, info(lab, "a", 0).end),
        expected
    );
    if how == "hang" {
        let [Operation::Receive(awaited)] = last.started[..] else {
            panic!("{last:?}")
        };
        assert_eq!((awaited.peer, awaited.tag), (Peer::Any, Tag::Value(7)));
    }
}

#[test]
fn the_library_works_when_linked() {
    let lab = Lab::new(Mpi::OpenMpi);
    let library = lab.library();
    lab.compile_plain(program("endings.c"), "app", &[library.to_str().unwrap()]);
    let run = |settings: &[&str]| {
        let command = [&["env"], settings, &["./app", "fine"]].concat();
        lab.mpirun(RANKS, &command).succeeds().stdout
    };
    let recorded = run(&["PROVSCOPE_RECORD=a"]);
    assert_eq!(run(&["PROVSCOPE_REPLAY=a", "PROVSCOPE_RECORD=b"]), recorded);
    assert_eq!(tally(&lab, "b", 0).forced, 16);
    assert_exact(&lab, "a", "b");
}

#[test]
fn a_users_file_named_launching_is_kept() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.library();
    for (run, file) in [("a", "a/launching/notes"), ("b", "b/launching")] {
        let path = lab.write(file, "- mine\n");
        let record = [PROVSCOPE, "record", "-o", run, "--", "true"];
        lab.run(&record).exits(2).says("neither empty nor a run");
        lab.mpirun(2, &record).exits(2).says("is in the way");
        assert_eq!(std::fs::read_to_string(path).unwrap(), "- mine\n");
    }
}

#[test]
fn a_full_disk_stops_only_the_recording() {
    let lab = lab_with_app();
    let ran = lab.record("a", RANKS, &["./app", "full"]).exits(2);
    assert_eq!(ran.stderr.matches("stopped recording").count(), 1, "{ran}");
    assert!(matches!(log(&lab, "a", 1).ending(), Ending::Broken(_)));
    assert_eq!(lab.diff("a", "a")["verdict"], "incomplete");
}

#[test]
fn a_program_that_never_starts_mpi_has_the_launchers_ranks() {
    let lab = lab_with_app();
    lab.record("a", RANKS, &["./app", "early"]).succeeds();
    let last = info(&lab, "a", 2);
    assert_eq!((last.size, last.mpi, last.end), (3, None, End::Exited(0)));
}

#[test]
fn other_processes_leave_the_run_alone() {
    let lab = lab_with_app();
    let script = ["sh", "-c", "./app early && ./app fork && ./app early"];
    lab.record("a", RANKS, &script).succeeds();
    assert_eq!(info(&lab, "a", 1).command, ["./app", "fork"]);
    lab.replay("a", "b", RANKS, &script).succeeds();
    lab.provscope(&["diff", "a", "b", "--strict", "--ignore", "unrecorded-code"])
        .succeeds();
}

#[test]
fn one_sided_calls_between_fences_are_checked() {
    let lab = lab_with_app();
    lab.record("a", RANKS, &["./app", "window"]).succeeds();
    lab.replay("a", "b", RANKS, &["./app", "window"]).succeeds();
    assert_exact(&lab, "a", "b");
}

#[test]
fn a_program_of_the_other_mpi_is_refused() {
    let (lab, other) = (Lab::new(Mpi::OpenMpi), Lab::new(Mpi::Mpich));
    other.compile_plain(program("endings.c"), "app", &[]);
    let script = format!("{} fine", other.path("app").display());
    by_hand(&lab, &["PROVSCOPE_RECORD=a"], "1", &script)
        .exits(2)
        .says("PROVSCOPE_MPICC");
}

#[test]
fn counters_hold_what_happened_between_calls() {
    let lab = lab_with_app();
    let names = ["task-clock".to_owned(), "page-faults".to_owned()];
    let settings = [
        "PROVSCOPE_RECORD=a",
        "PROVSCOPE_COUNTERS=task-clock,page-faults",
    ];
    let ran = by_hand(&lab, &settings, "3", "./app fine").succeeds();
    if provscope_trace::counters::Counters::open(&names).is_err() {
        ran.says("task-clock is not available");
        skipped("perf events are not available");
        return;
    }
    assert_eq!(info(&lab, "a", 1).counters, names);
    for call in calls(&log(&lab, "a", 1))
        .iter()
        .filter(|call| call.function == Function::Send)
    {
        assert!(call.counters.len() == 2 && call.counters[0] > 0, "{call:?}");
    }
}

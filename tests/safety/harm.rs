//! A recorded program does what it does without the recorder.

use std::fs;

use provscope_trace::calls::Outcome;

use super::*;
use crate::harness::{PROVSCOPE, runs, wait_until};

#[test]
fn a_program_that_closes_our_descriptors_keeps_its_files_and_is_recorded_whole() {
    // Hydra's ranks need a descriptor that they inherit.
    let lab = lab_with(Mpi::OpenMpi, "harm.c");
    lab.record("a", 1, &["./app", "close"]).succeeds();
    lab.replay("a", "b", 1, &["./app", "close"])
        .succeeds()
        .says(EXACT);
    for file in 0..8 {
        assert_eq!(fs::read(lab.path(format!("out{file}"))).unwrap(), b"result");
    }
    lab.provscope(&["diff", "a", "b", "--strict"]).succeeds();
}

#[test]
fn the_recorder_keeps_its_memory_out_of_the_programs_heap() {
    let lab = lab_with(Mpi::OpenMpi, "heap.c");
    let [plain, recorded, replayed] = [
        lab.run(&[&lab.mpi.tool("mpirun"), "-n", "1", "./app"]),
        lab.record("a", 1, &["./app"]),
        lab.replay("a", "b", 1, &["./app"]),
    ]
    .map(|ran| ran.succeeds().stdout.parse::<i64>().unwrap());
    // MPI itself takes twice as much for a recorded request.
    for grown in [recorded, replayed] {
        assert!(grown < 2 * plain + 300, "{grown} kB against {plain} kB");
    }
}

#[test]
fn forks_and_signal_handlers_never_wait_for_the_recorders_heap() {
    let lab = lab_with(Mpi::OpenMpi, "interrupts.c");
    for way in ["pool", "stdio", "alarm"] {
        lab.launch(&["record", "--timeout=60", "-o", way], 1, &["./app", way])
            .succeeds()
            .prints("done");
    }
}

#[test]
fn a_limit_on_file_size_stops_the_recording_and_not_the_program() {
    let lab = lab_with(Mpi::Mpich, "harm.c");
    let ran = lab
        .record("a", 1, &["./app", "limit"])
        .exits(2)
        .says("File too large");
    assert_eq!(ran.stdout, "fine\n");
}

#[test]
fn the_smallest_stack_is_enough() {
    let lab = lab_with(Mpi::Mpich, "harm.c");
    lab.record("a", 1, &["./app", "stack"]).succeeds();
    lab.replay("a", "b", 1, &["./app", "stack"]).succeeds();
    lab.provscope(&["diff", "a", "b"]).succeeds();
}

#[test]
fn an_operator_that_runs_in_any_call_makes_no_divergence() {
    for mpi in Mpi::BOTH {
        let lab = lab_with(mpi, "harm.c");
        lab.record("a", 2, &["./app", "operator"]).succeeds();
        lab.replay("a", "b", 2, &["./app", "operator"])
            .succeeds()
            .says(EXACT);
        lab.provscope(&["diff", "a", "b", "--strict"]).succeeds();
    }
}

#[test]
fn inside_a_launcher_a_signal_arrives_once() {
    let lab = lab_with(Mpi::OpenMpi, "harm.c");
    lab.library();
    let mut job = lab.command(&Mpi::OpenMpi.tool("mpirun"));
    job.args([
        "--timeout",
        "60",
        "-n",
        "2",
        PROVSCOPE,
        "record",
        "-o",
        "a",
        "--",
        "./app",
        "signal",
    ]);
    let mut job = job.spawn().unwrap();
    wait_until("the handler is set", || lab.path("ready").exists());
    lab.run(&["sh", "-c", &format!("kill -USR1 {}", job.id())])
        .succeeds();
    assert!(job.wait().unwrap().success());
}

#[test]
fn a_profiler_still_sees_its_calls_and_a_device_buffer_is_a_gap() {
    let source = "tests/safety/programs/layer.c";
    for mpi in Mpi::BOTH {
        let lab = Lab::new(mpi);
        lab.compile_plain(
            source,
            "liblayer.so",
            &["-DLAYER", "-shared", "-fPIC", "-O2"],
        );
        lab.compile(source, "app", &[lab.path("liblayer.so").to_str().unwrap()]);
        let ran = lab.record("a", 2, &["./app"]).succeeds();
        assert_eq!(ran.stdout, "42 after 1 barrier\n");
        assert_eq!(gap_kinds(&lab.diff("a", "a")), ["unhashed-data"]);
        let replay = lab.replay("a", "b", 2, &["./app"]).succeeds();
        assert!(!replay.stderr.contains(EXACT), "{replay}");
        let log = runs::rank(&lab.path("a"), 1).calls().unwrap();
        let barrier = log.cursor().get(6).unwrap().unwrap().clone();
        assert_eq!(barrier.function.name(), "MPI_Barrier");
        assert!(
            log.site(barrier.site.unwrap())
                .unwrap()
                .0
                .path
                .ends_with("/app")
        );
    }
}

#[test]
fn large_derived_types_hash_as_their_bytes() {
    for mpi in Mpi::BOTH {
        let lab = lab_with(mpi, "layouts.c");
        lab.record("a", 1, &["./app"]).succeeds();
        let log = runs::rank(&lab.path("a"), 0).calls().unwrap();
        assert_eq!(log.len(), 13);
        for index in 1..12 {
            let call = log.cursor().get(index).unwrap().unwrap().clone();
            let sent = call.started.iter().find_map(|it| it.payload()).unwrap();
            let received = call.completed.iter().find_map(|it| match it.outcome {
                Outcome::Received(_, payload) => Some(payload),
                _ => None,
            });
            assert!(
                sent.hash.is_some() && Some(*sent) == received,
                "{index}: {call:?}"
            );
        }
    }
}

#[test]
fn a_file_system_without_mappings_takes_a_whole_run() {
    let lab = lab_with(Mpi::OpenMpi, "differences.c");
    lab.compile_plain(
        "tests/safety/programs/no_mappings.c",
        "shim.so",
        &["-shared", "-fPIC"],
    );
    lab.record("a", 2, &["./app", "type", "0"]).succeeds();
    let job = [
        "sh",
        "-c",
        "LD_PRELOAD=./shim.so:$LD_PRELOAD exec ./app type 0",
    ];
    lab.replay("a", "b", 2, &job)
        .succeeds()
        .says("no mapping")
        .says(EXACT);
    lab.provscope(&["diff", "a", "b", "--strict", "--ignore=printed-lines"])
        .succeeds();
}

#[test]
fn a_write_that_fails_only_at_close_reaches_the_user() {
    let lab = lab_with(Mpi::OpenMpi, "differences.c");
    let source = "tests/safety/programs/full_quota.c";
    lab.compile_plain(source, "shim.so", &["-shared", "-fPIC"]);
    let job = "FULL=/ranks/ LD_PRELOAD=./shim.so:$LD_PRELOAD exec ./app type 0";
    lab.record("a", 2, &["sh", "-c", job])
        .exits(2)
        .says("quota");

    lab.record("b", 2, &["./app", "type", "0"]).succeeds();
    let report = ["diff", "b", "b", "-o", "report.html"];
    let shim = ["env", "FULL=/", "LD_PRELOAD=./shim.so", PROVSCOPE];
    lab.run(&[&shim[..], &report].concat())
        .exits(2)
        .says("quota");
    assert!(!lab.path("report.html").exists());
}

#[test]
fn a_send_that_is_cancelled_too_late_replays() {
    for mpi in Mpi::BOTH {
        let lab = lab_with(mpi, "cancel_send.c");
        lab.record("a", 2, &["./app"])
            .succeeds()
            .prints("0 cancelled");
        let ran = lab.replay("a", "b", 2, &["./app"]).succeeds();
        ran.says("decisions: 4 forced, 0 free").says(EXACT);
    }
}

#[test]
fn plug_ins_that_start_threads_and_bring_their_own_openmp_compute_the_same_sums() {
    let (lab, source) = (
        lab_with(Mpi::Mpich, "plugins.c"),
        "tests/safety/programs/plugins.c",
    );
    let flags = ["-DPLUGIN", "-fopenmp", "-shared", "-fPIC"];
    lab.compile_plain(source, "gnu.so", &flags);
    lab.compile(source, "llvm.so", &flags);
    let job = ["./app", "./gnu.so", "./llvm.so"];
    let sums_are_right = |lab: &Lab| {
        assert_eq!(lab.record("a", 1, &job).succeeds().stdout, "5000\n5000\n");
        assert_eq!(
            lab.replay("a", "b", 1, &job).succeeds().stdout,
            "5000\n5000\n"
        );
    };
    sums_are_right(&lab);
    sums_are_right(&lab.env("KMP_DETERMINISTIC_REDUCTION", "true"));
}

#[test]
fn a_count_that_mpi_refuses_is_not_read() {
    let lab = lab_with(Mpi::Mpich, "harm.c");
    assert_eq!(
        lab.record("a", 1, &["./app", "count"]).succeeds().stdout,
        "fine\n"
    );
}

#[test]
fn a_sanitizer_and_the_users_own_forwarding_and_preload_keep_working() {
    let lab = Lab::new(Mpi::OpenMpi).env("ASAN_OPTIONS", "detect_leaks=0");
    lab.compile_plain(
        "tests/safety/programs/harm.c",
        "app",
        &["-fsanitize=address"],
    );
    lab.record("a", 2, &["-x", "LD_PRELOAD=libm.so.6", "./app", "nothing"])
        .succeeds();
    let lab = lab.env("OMPI_MCA_mca_base_env_list", "MINE=kept");
    let ran = lab.record("a", 1, &["sh", "-c", "echo $MINE; exec ./app nothing"]);
    assert_eq!(ran.succeeds().stdout, "kept\nfine\n");
}

#[test]
fn an_error_handler_may_leave_in_any_way_and_call_mpi() {
    for mpi in Mpi::BOTH {
        let lab = lab_with(mpi, "handlers.cpp");
        for mode in ["call", "jump", "throw"] {
            let said = lab.record("a", 2, &["./app", mode]).succeeds().stdout;
            let plain = lab.mpirun(2, &["./app", mode]).succeeds().stdout;
            assert_eq!(said.matches("went on").count(), 2, "{mode}");
            assert_eq!(
                said.contains("returned"),
                plain.contains("returned"),
                "{mode}"
            );
            lab.replay("a", "b", 2, &["./app", mode])
                .succeeds()
                .says(EXACT);
            assert_eq!(lab.diff("a", "b")["verdict"], "identical", "{mode}");
        }
    }
}

#[test]
fn a_replay_on_another_path_does_not_hang_in_a_call_on_a_file_or_window() {
    for mpi in Mpi::BOTH {
        let lab = lab_with(mpi, "stuck.c");
        for mode in ["file", "fence", "lock"] {
            lab.record("a", 3, &["./app", mode, "1"]).succeeds();
            let other = lab.replay("a", "b", 3, &["./app", mode, "2"]);
            other.succeeds().says("first departure");
        }
    }
}

#[test]
fn a_loop_of_waitany_logs_no_more_than_its_length() {
    let lab = Lab::new(Mpi::Mpich);
    lab.compile_plain("bench/grow.c", "app", &["-pthread"]);
    let [small, large] = ["200", "2000"].map(|count| {
        lab.record("a", 1, &["./app", "waitany", count]).succeeds();
        lab.path("a/ranks/0.rank").metadata().unwrap().len()
    });
    assert!(large < 15 * small, "{small} and {large} bytes");
}

//! Faults of the kinds in public bug reports, each between two free runs.

use crate::harness::{Lab, Mpi, repo};
use crate::{Case, assert_has, each};

#[test]
fn the_order_of_arrival_leads_and_the_broadcast_follows() {
    let case = Case::traced("arrival_order.cpp", 4, &[]);
    let report = case.differing("./app 1", "./app 2");
    case.assert_leads(&report, "message-order", "MPI_Iprobe");
    assert_has(&case.text(), "MPI_Bcast was given different data");
}

#[test]
fn a_race_in_plain_fortran_leads_and_not_the_rank_that_died_of_it() {
    let case = Case::unbuilt("probe_then_receive.f90", 3);
    case.lab.compile_plain(&case.source, "app", &["-O2", "-g"]);
    let report = case.differing("./app 0", "./app 1");
    case.assert_leads(&report, "message-order", "call MPI_Probe");
    assert_has(&case.text(), "failed in MPI_Recv: MPI_ERR_TRUNCATE");
}

#[test]
fn a_race_leads_and_not_the_sleeping_rank_that_was_killed_for_it() {
    let case = Case::traced("probe_any_tag.cpp", 3, &[]);
    let report = case.differing("./app 0", "./app 20000");
    case.assert_leads(&report, "message-order", "MPI_Probe");
    assert_eq!(report["findings"][0]["kind"], "mpi-error");
    assert_has(&case.text(), "failed in MPI_Recv: MPI_ERR_TRUNCATE");
}

#[test]
fn a_branch_in_the_handler_of_a_polling_loop_is_compared() {
    let case = Case::traced("poll_handler.c", 2, &[]);
    let report = case.differing("./app 0", "./app 1");
    assert_eq!(report["verdict"], "diverged");
    case.assert_leads(&report, "input", "if (mode)");
}

#[test]
fn a_throw_past_a_collective_is_found_across_two_mpis() {
    let case = Case::traced("throw_past_collective.cpp", 3, &[]);
    case.record("a", "./app 0");
    let mpich = Lab::new(Mpi::Mpich);
    mpich.compile(&case.source, "app", &["-O2"]);
    let run = case.lab.path("b");
    let record = ["record", "--timeout=5", "-o", run.to_str().unwrap()];
    mpich.launch(&record, 3, &["./app", "2000"]);
    let report = case.lab.diff("a", "b");
    case.assert_leads(&report, "input", "access(");
    let changes = each(&report["changes"], "what").concat();
    assert_has(&changes, "Open MPI");
    assert_has(&changes, "MPICH");
}

#[test]
fn a_branch_in_the_standard_library_is_shown_at_its_caller() {
    let case = Case::traced("pointer_order.cpp", 2, &[]);
    let report = case.differing("env SHUFFLE=0 ./app", "env SHUFFLE=3 ./app");
    case.assert_leads(&report, "input", "fields[f] = i");
    assert_has(&case.text(), "A variable changed: SHUFFLE: 0 | 3");
    assert_has(&case.text(), "in main, i 2\n");
}

#[test]
fn a_python_program_is_shown_in_its_own_frames() {
    let case = Case::unbuilt("set_order.py", 1);
    let script = repo(&case.source);
    let rank = |seed| {
        format!(
            "env PYTHONHASHSEED={seed} /usr/bin/python3 {}",
            script.display()
        )
    };
    let job = |seed| format!("{} : -n 1 {}", rank(1), rank(seed));
    let report = case.differing(&job(1), &job(2));
    case.assert_leads(&report, "input", "comm.Allreduce");
    let origin = &report["origins"][0];
    assert_eq!(origin["rank"], 1);
    let caller = format!("called from set_order.py:{}", case.line("= mean("));
    assert_has(&case.text(), &caller);
    assert_has(&case.text(), "1 printed line differs");
}

#[test]
fn a_reduction_by_threads_is_named_and_not_the_call_after_it() {
    let case = Case::traced("omp_reduction.c", 2, &["-fopenmp"]);
    let job = |slow| format!("env OMP_NUM_THREADS=3 SLOW={slow} ./app");
    let sums_differ = |_| {
        case.record("a", &job(0));
        case.record("b", &job(2));
        Some(case.lab.diff("a", "b")).filter(|it| it["verdict"] == "messages-differ")
    };
    let report = (0..5).find_map(sums_differ).unwrap();
    case.assert_leads(&report, "thread-schedule", "#pragma omp");
}

#[test]
fn a_buffer_that_changes_in_flight_is_named_at_its_send() {
    let case = Case::traced("buffer_reuse.cpp", 2, &[]);
    let report = case.differing("./app 0", "./app 1");
    case.assert_leads(&report, "send-buffer", "MPI_Isend");
}

#[test]
fn threads_that_share_a_tag_are_named_at_their_receive() {
    let case = Case::traced("one_tag_two_threads.c", 2, &[]);
    let report = case.differing("env SLOW=0 ./app", "env SLOW=1 ./app");
    case.assert_leads(&report, "threads", "MPI_Recv");
}

#[test]
fn a_read_in_an_open_epoch_names_the_put() {
    let case = Case::traced("read_in_epoch.c", 2, &[]);
    let report = case.differing("./app 0", "./app 400");
    case.assert_leads(&report, "one-sided", "i < seen");
    let put = format!("MPI_Put at read_in_epoch.c:{}", case.line("MPI_Put"));
    assert_has(&case.text(), &put);
}

#[test]
fn a_shared_window_that_was_never_synchronised_is_named() {
    let case = Case::traced("shared_table.cpp", 3, &[]);
    let report = case.differing("./app 1", "./app 0");
    case.assert_leads(&report, "one-sided", "MPI_Allreduce");
    assert_has(&case.text(), "MPI_Win_allocate_shared");
}

#[test]
fn a_clock_in_a_library_is_named_with_its_caller_and_replay_forces_it() {
    let case = Case::unbuilt("tuned_plan.cpp", 2);
    let library = case.lab.path("libplan.so");
    let library = library.to_str().unwrap();
    (case.lab).compile_plain(&case.source, library, &["-DLIBRARY", "-shared", "-fPIC"]);
    case.lab.compile(&case.source, "app", &["-O2", library]);
    let report = case.differing("env BUSY=1 ./app", "env BUSY=0 ./app");
    case.assert_leads(&report, "clock", "MPI_Sendrecv");
    assert_has(&case.text(), "under make_plan");

    case.lab.replay("a", "b", 2, &["env", "BUSY=0", "./app"]);
    assert_eq!(case.lab.diff("a", "b")["verdict"], "identical");
}

#[test]
fn another_compiler_is_the_cause_where_the_source_is_the_same() {
    let mut case = Case::unbuilt("argument_order.cpp", 2);
    case.lab.compile_plain(&case.source, "gnu", &["-O2", "-g"]);
    let clang = which::which("clang++-19").or(which::which("clang++"));
    case.lab = case.lab.env("OMPI_CXX", clang.unwrap().to_str().unwrap());
    case.lab.compile_plain(&case.source, "llvm", &["-O2", "-g"]);
    let report = case.differing("./llvm", "./gnu");
    case.assert_leads(&report, "build", "MPI_Allreduce");
    assert_has(&case.text(), "clang version");
    assert_has(&case.text(), "GCC");
}

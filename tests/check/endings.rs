//! Each way to end is told as it was, and stays as it would be without the recorder.

use crate::harness::Mpi;
use crate::{Case, assert_has};

/// The argument, the kind, a part of the line, and a part of what is said.
const ENDINGS: [(&str, &str, &str, &str); 10] = [
    (
        "segv",
        "crash",
        "*nowhere = 1",
        "SIGSEGV: address 0x0 is not mapped",
    ),
    ("pointer", "crash", "no_function();", "SIGSEGV"),
    ("overflow", "crash", "int descend", "the stack overflowed"),
    ("abort", "crash", "abort();", "SIGABRT"),
    ("mpi-abort", "crash", "MPI_Abort", "MPI_Abort with code 5"),
    ("exit", "crash", "exit(3)", "status 3 without MPI_Finalize"),
    ("kill", "crash", "MPI_Init", "without warning"),
    ("handler", "crash", "*nowhere = 2", "SIGSEGV"),
    ("count", "argument", "MPI_Send", "a count of -5"),
    ("rank", "argument", "MPI_Isend", "rank 9"),
];

fn endings_are_told(mpi: Mpi) {
    let case = Case::plain(mpi, "endings.c", 2);
    for (how, kind, marker, words) in ENDINGS {
        let report = case.run(how);
        case.assert_leads(&report, (kind, 1, marker), words);
        assert_eq!(report["state"], "failed");
        if kind == "argument" {
            case.assert_is(&report["findings"][1], ("mpi-error", 1, marker), "nvalid");
        }
    }
}

#[test]
fn endings_are_told_on_open_mpi() {
    endings_are_told(Mpi::OpenMpi);
}

#[test]
fn endings_are_told_on_mpich() {
    endings_are_told(Mpi::Mpich);
}

#[test]
fn handlers_and_exit_statuses_stay_the_programs_own() {
    let case = Case::plain(Mpi::OpenMpi, "endings.c", 2);
    for how in [
        "segv",
        "overflow",
        "abort",
        "handler",
        "no-stack",
        "small-stack",
        "recovers",
    ] {
        let [plain, recorded] = [
            case.lab.mpirun(2, &["./app", how]),
            case.lab.record("a", 2, &["./app", how]),
        ];
        let seen = |ran: &crate::harness::Ran| {
            let own = Vec::from_iter(
                ran.stdout
                    .lines()
                    .filter(|it| it.contains("handle") || it.contains("default"))
                    .map(str::to_owned),
            );
            (
                ran.code,
                own,
                ran.stderr.contains("*** Process received signal ***"),
            )
        };
        assert_eq!(seen(&recorded), seen(&plain), "{how}");
    }
    case.assert_sound(&case.check());
}

#[test]
fn a_returned_error_that_ends_the_program_leads() {
    let case = Case::plain(Mpi::OpenMpi, "endings.c", 2);
    let expected = ("mpi-error", 1, "MPI_DATATYPE_NULL");
    case.assert_leads(
        &case.run("returned"),
        expected,
        "MPI_Ssend returned the error",
    );
}

#[test]
fn no_rank_is_blamed_where_several_vanish_alike() {
    let case = Case::plain(Mpi::Mpich, "endings.c", 2);
    case.run("kill-among-busy");
    assert_has(&case.text(), "Crash: one of ranks 0-1\n");
}

#[test]
fn a_crash_is_placed_at_its_line_in_a_comparison_and_in_info() {
    let case = Case::plain(Mpi::OpenMpi, "ring.f90", 4);
    case.lab.record("good", 4, &["./app", "none"]).succeeds();
    let report = case.run("index");
    case.assert_leads(&report, ("crash", 2, "2000000000"), "died of SIG");
    let origin = &case.lab.diff("good", "a")["origins"][0];
    assert_eq!(
        (&origin["rank"], &origin["line"]),
        (&2.into(), &report["findings"][0]["line"])
    );
    assert_has(
        &case.lab.provscope(&["info", "a"]).succeeds().stdout,
        "died of SIG",
    );
}

#[test]
fn a_short_receive_is_named_with_both_sizes() {
    for mpi in Mpi::BOTH {
        let case = Case::plain(mpi, "ring.f90", 3);
        let report = case.run("short");
        case.assert_leads(
            &report,
            ("mpi-error", 2, "MPI_Irecv"),
            "room for 8 bytes, but rank 1 sent 16",
        );
        assert_has(&case.text().to_lowercase(), "message truncated");
    }
}

#[test]
fn a_leak_leads_the_error_that_it_causes_also_against_a_shorter_run() {
    let case = Case::plain(Mpi::Mpich, "leaked_comm.f90", 1);
    case.lab.record("short", 1, &["./app", "100"]).succeeds();
    let report = case.run("3000");
    case.assert_leads(
        &report,
        ("leak", 0, "MPI_Comm_dup"),
        "Too many communicators",
    );
    assert_eq!(
        case.lab.diff("short", "a")["origins"][0]["line"],
        report["findings"][0]["line"]
    );
}

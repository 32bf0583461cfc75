//! Faults that MPI lets pass.

use serde_json::json;

use crate::harness::Mpi;
use crate::{Case, assert_has};

fn misuse() -> Case {
    Case::plain(Mpi::OpenMpi, "misuse.c", 3)
}

#[test]
fn a_sound_program_has_no_finding_and_no_hint() {
    for mpi in Mpi::BOTH {
        let case = Case::plain(mpi, "misuse.c", 3);
        let report = case.run("none");
        case.assert_sound(&report);
        assert_eq!(
            (&report["state"], &report["hints"]),
            (&json!("finished"), &json!([]))
        );
    }
}

#[test]
fn collectives_that_disagree_are_named() {
    let case = misuse();
    for (fault, rank, marker, words) in [
        ("operator", 2, "MPI_MAX :", "reduces by MPI_MAX"),
        ("size", 2, "MPI_Gather(", "a size of 8 bytes"),
        (
            "counts",
            0,
            "MPI_Gatherv(data, 1",
            "expects 16 bytes from rank 2, which gives 8",
        ),
        ("alone", 0, "\"alone\"", "ranks 1-2 never joined"),
        (
            "skipped",
            2,
            "MPI_Finalize",
            "rank 2 never joined the MPI_Bcast",
        ),
        ("operator-then-error", 2, "MPI_MAX :", "reduces by MPI_MAX"),
        ("root", 2, "\"root\"", "names rank 2 as the root"),
    ] {
        case.assert_leads(
            &case.run(fault),
            ("collective-mismatch", rank, marker),
            words,
        );
    }
    assert_has(
        &case.lab.provscope(&["diff", "a", "a"]).stdout,
        "in a: Collectives disagree: rank 2",
    );
}

#[test]
fn lost_messages_changed_buffers_and_overflows_are_named() {
    let case = misuse();
    case.assert_leads(
        &case.run("unreceived"),
        ("unreceived", 1, "\"unreceived\""),
        "4 bytes, tag 9",
    );
    case.assert_leads(
        &case.run("surplus"),
        ("unreceived", 1, "2, 8, WORLD"),
        "nor 1 later one",
    );
    case.assert_leads(
        &case.run("nan"),
        ("nan", 1, "MPI_Reduce("),
        "printed: norm nan",
    );
    let marker = case.run("marker");
    assert_eq!(marker["findings"], serde_json::json!([]));
    assert_eq!(marker["hints"][0]["kind"], "nan");
    case.assert_leads(
        &case.run("buffer"),
        ("send-buffer", 1, "MPI_Isend(&out"),
        "MPI_Waitall",
    );
    case.assert_leads(
        &case.run("overflow"),
        ("argument", 0, "MPI_CHAR"),
        "4,000,000,000",
    );
}

#[test]
fn handles_that_keep_growing_leak_and_those_made_once_are_a_hint() {
    let case = misuse();
    case.assert_leads(
        &case.run("types"),
        ("leak", 0, "MPI_Type_commit(&pair)"),
        "100 datatypes",
    );
    case.assert_leads(
        &case.run("requests"),
        ("leak", 0, "MPI_PROC_NULL"),
        "100 requests",
    );
    let report = case.run("setup");
    case.assert_sound(&report);
    case.assert_is(
        &report["hints"][0],
        ("leak", 0, "MPI_Type_commit(kept"),
        "100 datatypes",
    );
}

#[test]
fn twin_receives_are_a_hint() {
    let case = misuse();
    let report = case.run("twins");
    case.assert_sound(&report);
    case.assert_is(
        &report["hints"][0],
        ("twin-receives", 0, "MPI_Irecv(in + 1"),
        "with tag 4",
    );
}

#[test]
fn the_first_nan_is_named_with_its_step() {
    let case = Case::plain(Mpi::OpenMpi, "first_nan.f90", 2);
    case.assert_sound(&case.run("0.01"));
    let report = case.run("0.13");
    case.assert_leads(
        &report,
        ("nan", 1, "MPI_Allreduce"),
        "the first to be given NaN",
    );
    assert_eq!(report["findings"][0]["iterations"], json!([8]));
}

#[test]
fn a_mismatch_that_passed_hides_no_deadlock() {
    let case = misuse();
    case.record_until("8", "operator-then-cycle");
    let kinds = Vec::from_iter(
        case.check()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["kind"].clone()),
    );
    assert_eq!(kinds, ["collective-mismatch", "deadlock"]);
}

#[test]
fn ranks_that_all_only_poll_are_no_deadlock() {
    let case = misuse();
    case.record_until("5", "polls");
    case.lab.provscope(&["check", "a"]).exits(2);
}

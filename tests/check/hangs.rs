//! Jobs that were ended at their time limit.

use serde_json::json;

use crate::harness::{Lab, Mpi};
use crate::{Case, assert_has};

fn ring() -> Case {
    Case::plain(Mpi::OpenMpi, "ring.f90", 4)
}

#[test]
fn an_endless_loop_is_named_at_its_line() {
    let case = ring();
    let report = case.hang("endless");
    case.assert_leads(&report, ("spin", 2, "do while"), "no MPI call for");
    assert_eq!(report["state"], "timed-out");
    let rows = report["stacks"].as_array().unwrap().iter();
    let rows = Vec::from_iter(rows.map(|row| json!([row["depth"], row["ranks"]])));
    assert_eq!(
        rows,
        [json!([0, "0-3"]), json!([1, "0-1,3"]), json!([1, "2"])]
    );
}

#[test]
fn an_early_exit_is_named_at_the_first_call_off_the_common_path() {
    let case = ring();
    let report = case.hang("exit");
    case.assert_leads(
        &report,
        ("deadlock", 2, "MPI_Allreduce"),
        "rank 3 waits for rank 2",
    );
    assert_eq!(report["findings"][0]["iterations"], json!([3]));
    let before_any_collective = case.hang("first-exit");
    case.assert_leads(
        &before_any_collective,
        ("deadlock", 2, "MPI_Allreduce"),
        "rank 2 left the others' path",
    );
}

#[test]
fn a_stray_or_other_collective_is_named_on_its_rank() {
    let case = ring();
    case.assert_leads(
        &case.hang("barrier"),
        ("collective-mismatch", 2, "MPI_Barrier"),
        "calls MPI_Allreduce",
    );
    case.assert_leads(
        &case.hang("gather"),
        ("collective-mismatch", 2, "MPI_Allgather"),
        "calls MPI_Allreduce",
    );
}

#[test]
fn a_wrong_tag_is_named_on_the_side_that_has_it() {
    let case = ring();
    case.assert_leads(
        &case.hang("send-tag"),
        ("deadlock", 2, "MPI_Send"),
        "with tag 8",
    );
    case.assert_leads(
        &case.hang("receive-tag"),
        ("deadlock", 2, "MPI_Irecv"),
        "for tag 8",
    );
}

#[test]
fn with_block_traces_the_branch_leads_in_every_format() {
    let case = Case::traced("skipped_write.c", 3);
    case.assert_sound(&case.run("1"));
    let report = case.hang("0");
    case.assert_leads(&report, ("deadlock", 2, "return"), "MPI_File_write_at_all");
    assert_eq!(report["findings"][0]["iterations"], json!([3]));
    for file in ["a.md", "a.html", "a.xml", "a.txt"] {
        case.lab.provscope(&["check", "a", "-o", file]).exits(1);
        let text = std::fs::read_to_string(case.lab.path(file)).unwrap();
        assert_has(&text, "Deadlock: rank 2, skipped_write.c:7 in dump, step 3");
    }
    crate::viewer::steps_through_the_ranks_of_a_hang(&case.lab);
}

#[test]
fn a_job_that_was_only_slow_has_no_finding_and_no_clean_bill() {
    let case = Case::plain(Mpi::OpenMpi, "live.c", 2);
    case.lab
        .launch(
            &["record", "--timeout=3", "-o", "a"],
            2,
            &["./app", "progress"],
        )
        .exits(124);
    let report = case.check();
    assert_eq!(
        (&report["findings"], &report["gaps"][0]["kind"]),
        (&json!([]), &json!("unfinished"))
    );
}

#[test]
fn no_edit_is_blamed_for_a_job_that_was_only_slow() {
    let lab = Lab::new(Mpi::OpenMpi);
    let text = "#include <mpi.h>\n#include <unistd.h>\nint main(void) {\nMPI_Init(0, 0);
        for (int i = 0; i < 999; i++) {\nusleep(1);\nMPI_Barrier(MPI_COMM_WORLD);\n}\nMPI_Finalize();\n}";
    for (run, pause, limit) in [("a", "(1)", "600"), ("b", "(200000)", "4")] {
        lab.compile(lab.write("slow.c", text.replace("(1)", pause)), "app", &[]);
        lab.launch(&["record", "--timeout", limit, "-o", run], 1, &["./app"]);
    }
    assert_eq!(lab.diff("a", "b")["origins"][0]["cause"], "stopped");
    assert_has(
        &lab.provscope(&["diff", "a", "b"]).stdout,
        "may only have been slow",
    );
}

#[test]
fn traced_fortran_names_the_branch_at_which_one_rank_left_the_others() {
    let case = Case::traced("unshared_option.f90", 4);
    let report = case.hang("wide");
    case.assert_leads(
        &report,
        ("collective-mismatch", 0, "if (method =="),
        "left the others' path",
    );
    assert_eq!(report["findings"][0]["iterations"], serde_json::json!([3]));
}

//! The table of functions, against each MPI's own symbols.

#[path = "../../intercept/table.rs"]
mod table;

use provscope_trace::calls::Function;
use table::{Class, class, functions_in};

use super::*;

/// Harmless functions that the recorder wraps for its own needs.
const WATCHED: &[&str] = &[
    "MPI_Comm_group",
    "MPI_Group_difference",
    "MPI_Group_excl",
    "MPI_Group_free",
    "MPI_Group_incl",
    "MPI_Group_intersection",
    "MPI_Group_range_excl",
    "MPI_Group_range_incl",
    "MPI_Group_union",
    "MPI_Op_free",
    "MPI_Type_commit",
    "MPI_Comm_create_errhandler",
    "MPI_File_create_errhandler",
    "MPI_Win_create_errhandler",
    "MPI_Type_free",
    "MPI_Comm_set_errhandler",
    "MPI_Op_create",
    "MPI_Op_create_c",
];

#[test]
fn the_recorder_stands_in_for_every_function_that_is_not_harmless_and_for_no_other() {
    for mpi in Mpi::BOTH {
        let lab = Lab::new(mpi);
        let recorder = lab.library().display().to_string();
        let exports = |library: &str| {
            functions_in(
                &lab.run(&["nm", "-D", "--defined-only", library])
                    .succeeds()
                    .stdout,
            )
        };
        lab.compile_plain("tests/safety/programs/unseen.c", "app", &[]);
        let loaded = lab.run(&["ldd", "app"]).succeeds().stdout;
        let is_mpi = |path: &&str| {
            (path.rsplit_once('/'))
                .is_some_and(|(_, name)| provscope_trace::mpi_library::is_mpi_library(name))
        };
        let mut theirs = exports(loaded.split_whitespace().find(is_mpi).unwrap());
        assert!(theirs.len() > 400, "{theirs:?}");
        theirs.retain(|name| class(name) != Class::Harmless || WATCHED.contains(&name.as_str()));
        let ours = exports(&recorder);
        assert_eq!(Vec::from_iter(ours.symmetric_difference(&theirs)), [""; 0]);
    }
}

#[test]
fn the_log_has_a_code_for_each_recorded_function_and_an_unknown_one_is_a_gap() {
    for function in Function::ALL {
        assert_eq!(class(function.name()), Class::Recorded, "{function}");
    }
    for name in [
        "MPI_Teleport",
        "MPIX_Psend_init",
        "MPI_Win_allocate_shared_c",
    ] {
        assert_eq!(class(name), Class::Gap, "{name}");
    }
}

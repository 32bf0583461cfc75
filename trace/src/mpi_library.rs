//! Tells an MPI's C library by its file name.

/// Open MPI's and Intel's, MPICH's, the standard ABI's, IBM's, and Cray's for each compiler.
const STEMS: [&str; 9] = [
    "mpi",
    "mpich",
    "mpi_abi",
    "mpi_ibm",
    "mpi_gnu",
    "mpi_cray",
    "mpi_intel",
    "mpi_nvidia",
    "mpi_amd",
];

pub fn is_mpi_library(file: &str) -> bool {
    let stem = (file.strip_prefix("lib")).and_then(|name| name.split_once(".so"));
    // Cray adds the compiler's version.
    let is_version = |letter: char| letter.is_ascii_digit() || letter == '_';
    stem.is_some_and(|(stem, _)| STEMS.contains(&stem.trim_end_matches(is_version)))
}

#[test]
fn bindings_and_the_users_own_libraries_are_not_the_mpi() {
    let mpis = [
        "libmpi.so.40",
        "libmpich.so",
        "libmpi_abi.so.1",
        "libmpi_gnu_123.so.12",
    ];
    assert!(mpis.into_iter().all(is_mpi_library));
    let others = [
        "libmpi_cxx.so.40",
        "libmpi_mpifh.so",
        "libmpichfort.so",
        "libmpiP.so",
        "mpi.so",
    ];
    assert!(!others.into_iter().any(is_mpi_library));
}

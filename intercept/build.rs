//! Fits the recorder to one MPI: compiles its C files, and classes the library's functions.
//!
//! A function that the library lacks must not be exported, since programs probe for them.

use std::collections::BTreeSet;
use std::process::Command;
use std::{env, fs};

#[path = "../trace/src/mpi_library.rs"]
mod mpi_library;
#[path = "table.rs"]
mod table;

fn main() {
    println!("cargo::rerun-if-env-changed=MPICC");
    for file in ["guard.c", "operators.c", "printing.c", "functions.txt"] {
        println!("cargo::rerun-if-changed={file}");
    }
    let wrapper = env::var("MPICC").unwrap_or_else(|_| "mpicc".into());
    let out = env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    let functions = functions_of(&wrapper, &out);
    // Open MPI 5 has most of MPI 4, though its header says 3.1.
    for (feature, function) in [
        ("mpi4", "MPI_Isendrecv"),
        ("large_counts", "MPI_Send_c"),
        ("get_status_all", "MPI_Request_get_status_all"),
        ("mpix_collectives", "MPIX_Bcast_init"),
    ] {
        println!("cargo::rustc-check-cfg=cfg({feature})");
        if functions.contains(function) {
            println!("cargo::rustc-cfg={feature}");
        }
    }
    let gaps = functions
        .iter()
        .filter(|name| table::class(name) == table::Class::Gap);
    let rows = gaps.filter_map(|name| name.split_once('_'));
    let rows: String = rows
        .map(|(prefix, name)| format!("\"{prefix}_\" {name:?}\n"))
        .collect();
    fs::write(format!("{out}/gaps.rs"), format!("counted! {{\n{rows}}}")).expect("OUT_DIR is ours");
    cc::Build::new()
        .compiler(wrapper)
        .files(["guard.c", "operators.c", "printing.c"])
        // A cancellation may unwind through `printf`.
        .flag("-fexceptions")
        .compile("operators");
}

fn functions_of(wrapper: &str, out: &str) -> BTreeSet<String> {
    let link = [
        "-shared",
        "-Wl,--trace",
        "-x",
        "c",
        "/dev/null",
        "-o",
        &format!("{out}/empty.so"),
    ];
    let files = output_of(Command::new(wrapper).args(link));
    let mut files = files.split(['\n', '(', ')']);
    let library = files.find(|path| {
        path.rsplit('/')
            .next()
            .is_some_and(mpi_library::is_mpi_library)
    });
    let library = library.unwrap_or_else(|| panic!("{wrapper} links no shared MPI library"));
    // A program may load its MPI late, and the loader must not have found us another by then.
    if let Some((directory, _)) = library
        .rsplit_once('/')
        .filter(|_| !library.starts_with("/usr/lib"))
    {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{directory}");
    }
    table::functions_in(&output_of(Command::new("nm").args([
        "-D",
        "--defined-only",
        library,
    ])))
}

fn output_of(command: &mut Command) -> String {
    let output =
        (command.output()).unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed: {errors}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

//! Compiles `operators.c`, and finds out whether the MPI has the functions of MPI 4, which must not
//! be exported otherwise.

use std::process::Command;

fn main() {
    println!("cargo::rerun-if-env-changed=MPICC");
    println!("cargo::rustc-check-cfg=cfg(mpi4)");
    let wrapper = std::env::var("MPICC").unwrap_or_else(|_| "mpicc".into());
    let output = Command::new(&wrapper)
        .args(["-E", "-dM", "-include", "mpi.h", "-x", "c", "/dev/null"])
        .output()
        .unwrap_or_else(|error| panic!("cannot run {wrapper}: {error}"));
    let version: u32 = String::from_utf8_lossy(&output.stdout)
        .lines()
        .find_map(|line| line.strip_prefix("#define MPI_VERSION ")?.parse().ok())
        .unwrap_or_else(|| panic!("{wrapper} finds no mpi.h"));
    if version >= 4 {
        println!("cargo::rustc-cfg=mpi4");
    }
    println!("cargo::rerun-if-changed=operators.c");
    cc::Build::new()
        .compiler(wrapper)
        .file("operators.c")
        .compile("operators");
}

//! Finding the tools, and saying which are missing.

use std::os::unix::fs::symlink;

use crate::harness::{Lab, Mpi, PROVSCOPE};

#[test]
fn each_mpi_gets_a_library_linked_with_it() {
    for (mpi, own, other) in [
        (Mpi::OpenMpi, "libmpi.so", "libmpich.so"),
        (Mpi::Mpich, "libmpich.so", "libmpi.so"),
    ] {
        let lab = Lab::new(mpi);
        let needs = lab.run(&["ldd", lab.library().to_str().unwrap()]).stdout;
        assert!(needs.contains(own) && !needs.contains(other), "{needs}");
    }
}

#[test]
fn one_run_names_every_missing_package() {
    let lab = Lab::new(Mpi::OpenMpi).env("PROVSCOPE_MPICC", "");
    lab.run(&["env", "PATH=", "PROVSCOPE_CLANG=", PROVSCOPE, "setup"])
        .exits(2)
        .says("libopenmpi-dev")
        .says("clang and llvm-dev");
}

#[test]
fn a_clang_without_headers_names_their_package() {
    let lab = Lab::new(Mpi::OpenMpi).env("PROVSCOPE_CLANG", "./clang-77");
    lab.library();
    std::fs::copy("/bin/true", lab.path("clang-77")).unwrap();
    lab.provscope(&["setup"]).exits(2).says("llvm-77-dev");
}

#[test]
fn a_newer_clang_without_headers_is_passed_over() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.library();
    let usual = lab.provscope(&["setup"]).stdout;
    let line = usual
        .lines()
        .find(|line| line.starts_with("clang"))
        .unwrap();
    let words: Vec<_> = line.split_whitespace().collect();
    symlink(words[1], lab.path("clang")).unwrap();
    std::fs::copy("/bin/true", lab.path("clang-77")).unwrap();
    let ran = lab.run(&["env", "PATH=.", "PROVSCOPE_CLANG=", PROVSCOPE, "setup"]);
    assert!(
        ran.stdout.contains(&format!("./clang (LLVM {}", words[3])),
        "{ran}"
    );
}

#[test]
fn a_wrong_variable_is_named() {
    let lab = Lab::new(Mpi::OpenMpi).env("PROVSCOPE_MPICC", "no-such-mpicc");
    let lab = lab.env("PROVSCOPE_CLANG", "gcc");
    lab.provscope(&["setup"])
        .exits(2)
        .says("PROVSCOPE_MPICC is `no-such-mpicc`")
        .says("is not clang");
}

#[test]
fn a_cache_with_a_space_in_its_path_can_be_preloaded_from() {
    let lab = crate::lab_with_probe(Mpi::OpenMpi);
    let cache = lab.path("my cache");
    symlink(lab.library().ancestors().nth(4).unwrap(), &cache).unwrap();
    let lab = lab.env("XDG_CACHE_HOME", cache.to_str().unwrap());
    lab.record("run", 2, &["./probe"]).succeeds();
    assert!(crate::rank_info(&lab, "run", 1).finalized);
}

#[test]
fn a_clang_without_openmp_and_a_missing_cargo_are_named() {
    let lab = Lab::new(Mpi::OpenMpi).env("PROVSCOPE_CLANG", "./bin/clang-77");
    lab.write("include/llvm/Passes/PassPlugin.h", "");
    lab.write("bin/llvm-config", "");
    std::fs::copy("/bin/false", lab.path("bin/clang-77")).unwrap();
    lab.run(&["env", "PATH=", PROVSCOPE, "setup"])
        .exits(2)
        .says("libomp-77-dev")
        .says("install Rust");
}

#[test]
fn a_closed_pipe_does_not_stop_it() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.library();
    let mut setup = lab.command(PROVSCOPE);
    setup.arg("setup").stdout(std::io::pipe().unwrap().1);
    assert!(setup.status().unwrap().success());
}

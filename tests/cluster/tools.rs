//! Builds that go through other tools than plain clang and ld.

use crate::harness::{Mpi, PROVSCOPE};
use crate::*;

#[test]
fn a_program_that_mold_linked_never_passes_as_identical() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile(BRANCH, "app", &["-fuse-ld=mold"]);
    for (run, argument) in [("a", "1"), ("b", "9")] {
        let ran = lab.record(run, 2, &["./app", argument]);
        ran.exits(2).says("mold drops the hooks");
    }
    assert_ne!(lab.diff("a", "b")["verdict"], "identical");
}

#[test]
fn ccache_does_not_reuse_an_object_that_had_other_filters() {
    let lab = Lab::new(Mpi::OpenMpi);
    let clang = lab.path("clang-19");
    std::os::unix::fs::symlink(which::which("ccache").unwrap(), &clang).unwrap();
    let cache = lab.path("ccache");
    let lab = (lab.env("PROVSCOPE_CLANG", clang.to_str().unwrap()))
        .env("CCACHE_DIR", cache.to_str().unwrap());
    lab.compile(BRANCH, "app.o", &["-c", "--exclude-function=main"]);
    lab.compile(BRANCH, "app.o", &["-c"]);
    assert!(cache.exists());
    lab.run(&[PROVSCOPE, "cc", "app.o", "-o", "app"]).succeeds();
    lab.record("a", 2, &["./app", "1"]).succeeds();
    lab.replay("a", "b", 2, &["./app", "9"]).succeeds();
    part_at_the_branch(&lab);
}

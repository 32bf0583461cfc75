//! Builds that go through other tools than plain clang and ld.

use crate::harness::{Mpi, PROVSCOPE};
use crate::*;

fn shows_the_branch(lab: &Lab) {
    lab.record("a", 2, &["./app", "1"]).succeeds();
    lab.replay("a", "b", 2, &["./app", "9"]).succeeds();
    part_at_the_branch(lab);
}

#[test]
fn another_linker_or_code_model_keeps_the_hooks() {
    for flags in [
        &["-fuse-ld=mold"][..],
        &["-fno-pic", "-no-pie", "-mcmodel=large"],
    ] {
        let lab = Lab::new(Mpi::OpenMpi);
        lab.compile(BRANCH, "app", flags);
        shows_the_branch(&lab);
    }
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
    shows_the_branch(&lab);
}

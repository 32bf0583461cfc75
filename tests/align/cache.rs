//! Text runs and stitched threads in the cache: used while good, and never once stale or damaged.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::harness::{Lab, Mpi};

fn with_own_cache(lab: Lab) -> Lab {
    let cache = lab.path("cache");
    lab.env("XDG_CACHE_HOME", cache.to_str().unwrap())
}

/// With their inodes, which change when they are written again.
fn kept_streams(lab: &Lab) -> Vec<(PathBuf, u64)> {
    let list = |directory| {
        fs::read_dir(directory)
            .unwrap()
            .map(|it| it.unwrap().path())
    };
    let files = list(lab.path("cache/provscope/streams")).flat_map(list);
    let mut files: Vec<_> = files
        .map(|it| (it.clone(), it.metadata().unwrap().ino()))
        .collect();
    files.sort();
    files
}

/// Compares `a` and `b` afresh, from the kept streams, and with those damaged.
fn check_streams(lab: &Lab) -> serde_json::Value {
    let fresh = lab.diff("a", "b");
    let kept = kept_streams(lab);
    assert_eq!(lab.diff("a", "b"), fresh);
    _ = fs::remove_dir_all(lab.path("cache/provscope/index"));
    assert_eq!(lab.diff("a", "b"), fresh);
    assert_eq!(kept_streams(lab), kept);

    let mut damaged = fs::read(&kept[0].0).unwrap();
    let middle = damaged.len() / 2;
    damaged[middle] ^= 1;
    fs::write(&kept[0].0, &damaged).unwrap();
    _ = fs::remove_dir_all(lab.path("cache/provscope/index"));
    assert_eq!(lab.diff("a", "b"), fresh);
    assert!(fs::read(&kept[0].0).unwrap() != damaged);
    fresh
}

#[test]
fn a_text_pair_is_read_again_only_when_it_must_be() {
    let lab = with_own_cache(Lab::new(Mpi::OpenMpi));
    let write = |run: &str, odd_round: u32| {
        let round = |round| {
            let way = if round == odd_round { 3 } else { 2 };
            format!("main:neither:1\nmain:neither:{way}\nmain:neither:4\n")
        };
        let rounds: String = (1..=50_000).map(round).collect();
        lab.write(
            &format!("{run}/.record0.tr"),
            format!("main:entry:0\n{rounds}"),
        );
    };
    write("a", 0);
    write("b", 700);
    assert_eq!(
        check_streams(&lab)["ranks"][0]["first"]["iterations"][0],
        700
    );
    write("b", 900);
    assert_eq!(
        lab.diff("a", "b")["ranks"][0]["first"]["iterations"][0],
        900
    );

    lab.write("loops.dot", "no graph\n");
    lab.provscope(&["diff", "a", "b"])
        .exits(2)
        .says("loops.dot");
}

#[test]
fn threads_are_stitched_again_only_when_they_must_be() {
    let lab = Lab::new(Mpi::OpenMpi);
    let source = lab.write(
        "shared.c",
        "#include <mpi.h>\n#include <stdlib.h>\nvolatile int hits;\n\
         int main(int argc, char **argv) {\nMPI_Init(&argc, &argv);\nint odd = atoi(argv[1]);\n\
         #pragma omp parallel for schedule(static, 10) num_threads(2)\n\
         for (int i = 1; i <= 200000; i++)\nif (i == odd)\nhits++;\nreturn MPI_Finalize();\n}\n",
    );
    lab.compile(source, "app", &["-fopenmp"]);
    for (run, odd) in [("a", "0"), ("b", "700"), ("c", "900")] {
        lab.record(run, 1, &["./app", odd]);
    }
    let lab = with_own_cache(lab);
    assert_eq!(
        check_streams(&lab)["ranks"][0]["first"]["iterations"][0],
        700
    );
    fs::remove_dir_all(lab.path("b")).unwrap();
    fs::rename(lab.path("c"), lab.path("b")).unwrap();
    assert_eq!(
        lab.diff("a", "b")["ranks"][0]["first"]["iterations"][0],
        900
    );
}

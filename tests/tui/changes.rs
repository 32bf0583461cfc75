//! Runs that change on disk while the viewer is open.

use std::fs;

use provscope::os::progress::Progress;
use provscope::parse::Run;
use provscope_trace::calls::{Call, Function};
use provscope_trace::format::layout;

use crate::harness::{Lab, Mpi};
use crate::synthetic::begin_rank;
use crate::viewer::{Viewer, heat};

fn copy(lab: &Lab, runs: [&str; 2]) {
    for (run, name) in heat(runs[0], runs[1]).iter().zip(["a", "b"]) {
        lab.run(&["cp", "-rT", run.to_str().unwrap(), name])
            .succeeds();
    }
}

fn view(lab: &Lab) -> Viewer {
    Viewer::new([lab.path("a"), lab.path("b")])
}

#[test]
fn a_rank_of_another_recording_is_not_shown() {
    let lab = Lab::new(Mpi::OpenMpi);
    copy(&lab, ["warm", "hot"]);
    let mut viewer = view(&lab);
    copy(&lab, ["warm", "edited"]);
    viewer.keys("2").shows("has changed since it was compared");
    assert!(viewer.app.position().is_none());
}

#[test]
fn a_source_of_another_recording_is_not_shown() {
    let lab = Lab::new(Mpi::OpenMpi);
    copy(&lab, ["warm", "hot"]);
    let run = Run::open(&lab.path("b"), &Progress::default()).unwrap();
    let path = &run.modules[0].map.files[0].path;
    assert!(run.source(path).unwrap().contains("MPI_Init"));
    fs::write(layout::source(&run.path, path), "other").unwrap();
    assert!(run.source(path).is_err());
    assert!(run.take_change().unwrap().contains("the source of b"));
}

#[test]
fn a_source_that_cannot_be_read_is_told_from_one_that_is_missing() {
    let lab = Lab::new(Mpi::OpenMpi);
    copy(&lab, ["warm", "hot"]);
    fs::create_dir(layout::source(&lab.path("b"), "unreadable.c")).unwrap();
    let run = Run::open(&lab.path("b"), &Progress::default()).unwrap();
    for (path, failed) in [("missing.c", false), ("unreadable.c", true)] {
        assert!(run.source(path).is_err());
        assert_eq!(run.failed_a_read(), failed);
    }
}

#[test]
fn a_rank_that_runs_on_is_shown_with_a_warning_until_another_takes_its_place() {
    let lab = Lab::new(Mpi::OpenMpi);
    let start = |run| {
        let ranks = [0, 1].map(|rank| begin_rank(&lab.path(run), [rank, 2]).calls().unwrap());
        ranks.map(|mut log| log.push(&Call::new(Function::Init)).map(|_| log).unwrap())
    };
    let [_, [_, mut live]] = ["a", "b"].map(start);
    let mut viewer = view(&lab);
    live.push(&Call::new(Function::Finalize)).unwrap();
    viewer.keys(":1\n").shows("rank 1 of b has run on");
    viewer.keys(":0\n");

    // The same process id, as in a container.
    fs::remove_dir_all(lab.path("b")).unwrap();
    start("b");
    viewer.keys(":1\n").shows("rank 1 of b has changed");
}

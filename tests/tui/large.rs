//! Runs that are too large, or too much of one machine, to check in.

use std::path::PathBuf;

use crate::harness::{Lab, Mpi, line_of};
use crate::viewer::{Viewer, heat};

const LARGE: &str = "tests/tui/large.c";

/// Records `./app` on one rank with each list of arguments.
fn record(lab: &Lab, arguments: [&[&str]; 2]) -> [PathBuf; 2] {
    [("a", arguments[0]), ("b", arguments[1])].map(|(run, arguments)| {
        lab.record(run, 1, &[&["./app"], arguments].concat());
        lab.path(run)
    })
}

fn large(arguments: [&[&str]; 2]) -> (Lab, Viewer) {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile(LARGE, "app", &["-O2"]);
    let viewer = Viewer::new(record(&lab, arguments));
    (lab, viewer)
}

#[test]
fn millions_of_equal_blocks_are_one_row() {
    let (_lab, mut viewer) = large([&["0", "1000", "0"], &["0", "1000", "900"]]);
    let site = format!("branch at large.c:{}", line_of(LARGE, "the odd round"));
    viewer.keys("\nv").selects(&site).shows("loop[900] › work");
    viewer
        .keys("hhh")
        .shows("iterations 1-899 at large.c:25  identical  4.2M blocks");
    viewer.keys("kl").selects("iteration 1 at");
    viewer.keys(":i 450\n").shows("loop[450]");
    viewer.keys(":large.c:15\n").shows("loop[900] › work");
    viewer.keys("GN").shows("loop[900] › work");
    // The marks of `main` come from passing over its callee by checkpoints.
    viewer
        .keys("gv/MPI_Finalize\n")
        .shows("32 AB")
        .shows("33 AB");
}

#[test]
fn deep_recursion_shows_its_innermost_calls() {
    let (_lab, mut viewer) = large([&["100000", "3", "0"], &["100000", "3", "2"]]);
    let divergence = viewer.keys("v").keys("\n").shows("… › descend").position();
    assert!(divergence.position().len() > 100_000);
    assert!(viewer.keys("sS").position() == divergence);
    viewer.keys("G").selects("main() ends");
}

#[test]
fn a_killed_run_opens_at_the_branch_to_its_end() {
    let (_lab, mut viewer) = large([&["0", "9", "0"], &["0", "9", "-5"]]);
    viewer
        .shows("not all was compared: unfinished")
        .selects("large.c:16 in work, round 5");
    viewer.keys("\n").shows("raise(SIGKILL)").shows("loop[5]");
}

#[test]
fn an_iteration_of_a_shared_loop_names_its_thread() {
    let lab = Lab::new(Mpi::OpenMpi);
    let source = lab.write(
        "shared.c",
        "#include <mpi.h>\nvolatile int hits;\nint main(int argc, char **argv) {\n\
         MPI_Init(&argc, &argv);\n#pragma omp parallel for schedule(static) num_threads(4)\n\
         for (int i = 0; i < 40; i++)\nif (i == 25 && argc > 1)\nhits++;\n\
         return MPI_Finalize();\n}\n",
    );
    lab.compile(source, "app", &["-fopenmp"]);
    let mut viewer = Viewer::new(record(&lab, [&[], &["more"]]));
    viewer
        .keys("fh")
        .selects("iteration 26 at shared.c:")
        .selects("on thread 2");
}

#[test]
fn thousands_of_ranks_fit_one_screen() {
    let lab = Lab::new(Mpi::OpenMpi);
    for (run, rank) in ["a", "b"]
        .into_iter()
        .flat_map(|run| (0..4096).map(move |it| (run, it)))
    {
        let way = if (run, rank) == ("b", 17) { 3 } else { 2 };
        let trace = format!("main:neither:1:0\nmain:neither:{way}:1\nmain:neither:4:2\n");
        lab.write(&format!("{run}/.record{rank}.tr"), trace);
    }
    let mut viewer = Viewer::new([lab.path("a"), lab.path("b")]);
    viewer
        .shows("4,096 ranks, 1 diverges")
        .selects("17")
        .shows("0-16,18-4095");
    viewer.keys("\n").selects("branch at neither:1");
    viewer
        .keys(":4095\n")
        .shows("rank 4095")
        .shows("0 divergences");
}

#[test]
fn the_trace_of_a_damaged_rank_says_so() {
    let lab = Lab::new(Mpi::OpenMpi);
    let [warm, hot] = heat("warm", "hot");
    lab.run(&["cp", "-r", hot.to_str().unwrap(), "b"])
        .succeeds();
    lab.write("b/ranks/1/thread-0.blocks", "lost");
    let mut viewer = Viewer::new([warm, lab.path("b")]);
    viewer.keys(":1\n").shows("rank 1  B is damaged");
    assert!(!viewer.keys(":0\n").text().contains("is damaged"));
}

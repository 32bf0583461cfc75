//! Exports, judged by the tools that they are for.

#[path = "../harness/mod.rs"]
mod harness;

mod output;
mod ovni;
mod paje;
mod perfetto;
mod simgrid;
mod text;

use harness::{Lab, Mpi, Ran, line_of};

const OVERTAKE: &str = "tests/export/programs/overtake.c";

/// A lab with the run `run` of one of `programs/`.
fn recorded(program: &str, ranks: u32) -> Lab {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile(
        format!("tests/export/programs/{program}"),
        "app",
        &["-pthread"],
    );
    let ran = lab.record("run", ranks, &["./app"]);
    assert_eq!(ran.code == Some(0), program != "crash.c", "{ran}");
    lab
}

/// A lab with the run `run` of `overtake.c`, which read this counter. `None` without perf.
fn counted(counter: &str) -> Option<Lab> {
    if let Err(problem) = provscope_trace::counters::Counters::open(&[counter.to_owned()]) {
        harness::skipped(&problem);
        return None;
    }
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile(OVERTAKE, "app", &[]);
    let arguments = ["record", "--counters", counter, "-o", "run"];
    lab.launch(&arguments, 2, &["./app"]).succeeds();
    Some(lab)
}

fn export(lab: &Lab, run: &str, format: &str, path: &str) -> Ran {
    lab.provscope(&["export", run, "--format", format, "-o", path])
}

fn read(lab: &Lab, path: &str) -> String {
    std::fs::read_to_string(lab.path(path)).unwrap()
}

/// The size of each message in `overtake.c`, with the lines that send it and complete its receive.
fn overtaking_messages() -> Vec<(u64, u32, u32)> {
    let message = |size| {
        let sent = line_of(OVERTAKE, &format!("data[0], {size}, "));
        (size, sent, line_of(OVERTAKE, &format!("takes {size}")))
    };
    (1..=6).map(message).collect()
}

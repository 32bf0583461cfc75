//! Threads: alignment by pedigree, and replay of the schedule.

mod constructs;
#[path = "../harness/mod.rs"]
mod harness;
mod limits;
mod replay;

use serde_json::{Value, json};

use harness::{Compiler, Lab, Mpi};

/// A lab in which `app` is this folder's `source`, built with block traces.
fn built(source: &str, level: &str) -> Lab {
    built_by(Compiler::Clang, source, level)
}

fn built_by(compiler: Compiler, source: &str, level: &str) -> Lab {
    let lab = with_threads(4).with(compiler);
    let flags = [level, "-fopenmp", "-lm"];
    lab.compile(format!("tests/threads/{source}"), "app", &flags);
    lab
}

fn with_threads(count: u32) -> Lab {
    Lab::new(Mpi::OpenMpi)
        .env("OMP_NUM_THREADS", &count.to_string())
        .env("OMP_SCHEDULE", "dynamic,2")
}

/// The line and iterations of a rank's first divergence.
fn first(report: &Value, rank: usize) -> Value {
    let first = &report["ranks"][rank]["first"];
    json!([first["line"], first["iterations"]])
}

/// What rank 0 of a replay says about its decisions.
fn tally(lab: &Lab, run: &str) -> Value {
    json!(
        harness::runs::rank(&lab.path(run), 0)
            .info()
            .unwrap()
            .replay
    )
}

//! Threads: alignment by pedigree, and replay of the schedule.

mod constructs;
#[path = "../harness/mod.rs"]
mod harness;

use harness::{Lab, Mpi};

/// A lab in which `app` is this folder's `source`, built with block traces.
fn built(source: &str, level: &str) -> Lab {
    let lab = with_threads(4);
    let flags = [level, "-fopenmp", "-lm"];
    lab.compile(format!("tests/threads/{source}"), "app", &flags);
    lab
}

fn with_threads(count: u32) -> Lab {
    Lab::new(Mpi::OpenMpi)
        .env("OMP_NUM_THREADS", &count.to_string())
        .env("OMP_SCHEDULE", "dynamic,2")
}

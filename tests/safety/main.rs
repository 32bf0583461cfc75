//! The defaults harm no program, lose no run, leak nothing, and pass nothing unseen.

#[path = "../harness/mod.rs"]
mod harness;

mod commands;
mod differences;
mod functions;
mod harm;
mod libc_use;
mod unseen;

use harness::{Lab, Mpi};
use itertools::Itertools;

const EXACT: &str = "exact replay";

/// A lab with an instrumented `./app`, built from a program of this folder.
fn lab_with(mpi: Mpi, program: &str) -> Lab {
    let lab = Lab::new(mpi);
    lab.compile(
        format!("tests/safety/programs/{program}"),
        "app",
        &["-pthread"],
    );
    lab
}

fn gap_kinds(report: &serde_json::Value) -> Vec<&str> {
    let gaps = report["gaps"].as_array().unwrap().iter();
    gaps.map(|gap| gap["kind"].as_str().unwrap())
        .dedup()
        .collect()
}

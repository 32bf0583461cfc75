//! `setup`, `record` and `replay` as commands, and the examples.

#[path = "../harness/mod.rs"]
mod harness;

mod examples;
mod interrupt;
mod launchers;
mod optimised;
mod record;
mod replay;
mod setup;

use harness::{Lab, Mpi};
use provscope_trace::rank::RankInfo;

const PROBE: &str = "tests/launch/probe.c";

/// A lab with `./probe` in it, not instrumented, and the library built.
fn lab_with_probe(mpi: Mpi) -> Lab {
    let lab = Lab::new(mpi);
    lab.compile_plain(PROBE, "probe", &["-g"]);
    lab.library();
    lab
}

fn rank_info(lab: &Lab, run: &str, rank: u32) -> RankInfo {
    harness::runs::rank(&lab.path(run), rank).info().unwrap()
}

//! The aligner: on made-up programs against the definition, and on real ones.

mod builds;
mod cache;
mod cases;
mod counted;
mod damage;
mod deep;
mod following;
#[path = "../harness/mod.rs"]
mod harness;
mod last_runs;
mod model;
mod moves;
mod navigator;
mod packed;
mod polls;
mod properties;
mod recursion;
mod repeats;
mod shortcuts;
mod synthetic;

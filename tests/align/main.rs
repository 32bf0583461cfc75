//! The aligner: on made-up programs against the definition, and on real ones.

mod builds;
mod cache;
mod damage;
mod deep;
#[path = "../harness/mod.rs"]
mod harness;
mod model;
mod navigator;
mod polls;
mod properties;
mod synthetic;

//! `hunt` and `debug`, with real launchers and a real gdb.

mod debug;
#[path = "../harness/mod.rs"]
mod harness;
mod model;
mod races;

use harness::{Lab, Mpi};

fn program(name: &str) -> String {
    format!("tests/hunt/programs/{name}")
}

/// A lab whose `app` has no block traces.
fn plain(source: &str) -> Lab {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile_plain(source, "app", &["-g", "-lm"]);
    lab.library();
    lab
}

//! Reports and commands, on made-up runs that need no MPI library.

mod calls;
mod findings;
mod formats;
#[path = "../harness/mod.rs"]
mod harness;
mod index;
mod opened;
mod output;
mod script;
#[allow(dead_code, reason = "each test binary uses its own part")]
#[path = "../align/synthetic.rs"]
mod synthetic;

use harness::{Lab, Mpi};

fn lab() -> Lab {
    lab_with(Mpi::OpenMpi)
}

fn lab_with(mpi: Mpi) -> Lab {
    let lab = Lab::new(mpi);
    let cache = lab.path("cache");
    lab.env("XDG_CACHE_HOME", cache.to_str().unwrap())
}

//! The aligner on made-up programs and runs, which need no compiler or MPI.

mod deep;
mod model;
mod properties;
mod synthetic;

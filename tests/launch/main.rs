//! `setup`, `record` and `replay` as commands, and the examples.

#[path = "../harness/mod.rs"]
mod harness;

mod setup;

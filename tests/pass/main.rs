//! The pass, the block recorder and `provscope cc`, through the real compiler and aligner.

#[path = "../harness/mod.rs"]
mod harness;

mod building;
mod constructs;
mod filters;
mod generator;
mod optimised;
mod oracle;
mod property;
mod recorder;
mod support;

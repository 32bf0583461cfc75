//! The pass, the plugin, the block recorder and `provscope cc`, through real compilers and aligner.

#[path = "../harness/mod.rs"]
mod harness;

mod building;
mod compilers;
mod constructs;
mod edits;
mod filters;
mod fortran;
#[path = "../align/moves.rs"]
mod moves;
mod optimised;
mod oracle;
mod property;
mod random_c;
mod random_fortran;
mod recorder;
mod strips;
mod support;
mod writer;

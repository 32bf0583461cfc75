//! The MPI functions, in one table for each family.

#[macro_use]
mod export;

mod collectives;
mod communicators;
mod completion;
mod environment;
mod files;
mod gaps;
mod operators;
mod point_to_point;
mod probes;
mod windows;

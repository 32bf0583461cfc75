//! The MPI functions, in one table for each family.

#[macro_use]
mod export;

mod collectives;
mod communicators;
mod completion;
mod environment;
mod point_to_point;
mod probes;
mod uncontrolled;

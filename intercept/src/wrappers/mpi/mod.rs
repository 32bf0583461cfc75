//! The MPI functions.

#[macro_use]
pub mod export;

pub mod collectives;
pub mod communicators;
pub mod environment;
pub mod point_to_point;
pub mod probes;
pub mod uncontrolled;

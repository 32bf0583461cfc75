//! The MPI functions, in one table for each family.

#[macro_use]
mod export;

mod callbacks;
mod collectives;
mod communicators;
mod completion;
mod environment;
mod errors;
mod files;
mod gaps;
mod handles;
#[cfg(mpi4)]
mod partitions;
mod point_to_point;
mod probes;
mod windows;

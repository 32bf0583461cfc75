//! Counters between MPI calls.

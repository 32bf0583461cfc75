//! The log of MPI calls.

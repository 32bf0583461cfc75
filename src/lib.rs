//! A divergence debugger for MPI programs.

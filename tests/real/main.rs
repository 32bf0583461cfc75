//! Real programs, which `make real` builds and runs.

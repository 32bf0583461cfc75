//! Reads runs.

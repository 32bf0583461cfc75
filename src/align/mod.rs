//! Compares two runs.

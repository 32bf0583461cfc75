//! The OpenMP schedule of a rank.

//! A run in the formats of other tools.
//!
//! A first pass over all call logs finds which messages have both ends, and when the run began. Then
//! each format is written rank by rank, as a stream, with one rank's files open at a time.

pub mod directory;
pub mod ovni;
pub mod paje;
pub mod perfetto;
pub mod simgrid;
mod sites;
mod sorter;
pub mod source;
pub mod summary;
pub mod text;
mod timeline;
mod totals;

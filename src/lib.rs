//! provscope, a divergence debugger for MPI programs.
//!
//! Data flows one way: `parse` reads runs, `align` compares them, and `tui` and `report` show the
//! result. `launch` makes runs, and `export` converts them.
//!
//! The stable interface is the two commands, as `docs/commands.md` has them. This library exists so
//! that they and the tests share code, and none of its items is promised to stay.
#![doc(hidden)]

pub mod align;
mod cache;
pub mod cli;
pub mod export;
mod interrupt;
mod launch;
mod output;
pub mod parse;
mod printable;
pub mod progress;
pub mod report;
pub mod resources;
pub mod tui;

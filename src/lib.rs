//! provscope, a divergence debugger for MPI programs.
//!
//! Data flows one way: `parse` reads runs, `align` compares them, and `tui` and `report` show the
//! result. `launch` makes runs, and `export` converts them.
//!
//! The stable interface is the two commands, as `docs/reference/commands.md` has them. This library exists so
//! that they and the tests share code, and none of its items is promised to stay.
#![doc(hidden)]

pub mod align;
pub mod commands;
pub mod export;
pub mod findings;
mod launch;
pub mod os;
pub mod parse;
pub mod report;
mod toolchain;
pub mod tui;

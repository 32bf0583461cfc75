//! provscope, a divergence debugger for MPI programs.
//!
//! Data flows one way: `parse` reads runs, `align` finds their differences, `explain` turns those
//! into `findings`, as `check` does for one run, and `tui` and `report` show the findings. `launch` makes runs, and `export`
//! converts them.
//!
//! The stable interface is the commands in `docs/reference/commands.md`. This library exists so
//! that they and the tests share code, and none of its items is promised to stay.
#![doc(hidden)]

pub mod align;
pub mod check;
pub mod commands;
mod debug;
pub mod explain;
pub mod export;
pub mod findings;
mod hunt;
mod launch;
pub mod navigate;
pub mod os;
pub mod parse;
pub mod report;
mod toolchain;
pub mod tui;

//! How the process ends, and where it is when `check` asks.

pub mod errors;
pub mod questions;
pub mod signals;
mod stack;

use provscope_trace::samples::Occasion;

/// For a process that exits, or calls `MPI_Abort`. That may be how it handles a fault.
pub fn note_exit(status: i32) {
    stack::record(Occasion::Exit(status & 0xFF), None);
}

/// To be called on the main thread, once the process has a run.
pub fn watch() {
    if stack::prepare() {
        signals::watch();
    }
}

//! Records the decisions of instrumented code.
//!
//! That code writes tokens straight into its thread's buffer, and comes here only through the
//! hooks of [`provscope_trace::hooks`]: when the buffer is full, and for the rarest tokens.

mod follow;
pub mod foreign;
mod lifecycle;
pub mod modules;
pub mod strands;
mod stream;
pub mod thread;

use provscope_trace::token;

pub use follow::{follow, original_call, original_spawn};
pub use lifecycle::{close_streams, leave_streams};
pub use modules::traced;

/// Marks an MPI call in this thread's stream. False if recording is muted here, as in a signal
/// handler; the call must then stay out of the log too.
#[inline]
pub fn mark_mpi_call(code: u32) -> bool {
    !modules::settle_traced() || thread::with(|it| it.write(token::MPI_CALL, code.into()))
}

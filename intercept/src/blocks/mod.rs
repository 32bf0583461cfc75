//! Records the decisions of instrumented code.
//!
//! That code writes tokens straight into its thread's buffer, and comes here only through the
//! hooks of [`provscope_trace::hooks`]: when the buffer is full, and for the rarest tokens.

mod batch;
mod digests;
mod follow;
pub mod foreign;
mod hash;
#[cfg(target_arch = "x86_64")]
mod hash_x86;
mod lifecycle;
pub mod modules;
pub mod strands;
mod stream;
pub mod thread;
mod value_log;
mod values;

use std::sync::atomic::Ordering::Relaxed;

use provscope_trace::calls::{Class, Function};
use provscope_trace::token;

pub use follow::{follow, original_call, original_spawn};
pub use lifecycle::{close_streams, leave_streams};
pub use modules::traced;

/// Marks an MPI call in this thread's stream. False if recording is muted here, as in a signal
/// handler; the call must then stay out of the log too.
#[inline]
pub fn mark_mpi_call(function: Function) -> bool {
    !modules::settle_traced()
        || thread::with(|it| {
            match function.class() {
                Class::Clock => note_clock(),
                // Their number varies between runs that compute the same.
                Class::Poll => {}
                _ if it.is_serial() => {
                    it.values.drain(it, digests::Digests::end_interval);
                    digests::INTERVAL.store(digests::INTERVAL.load(Relaxed) + 1, Relaxed);
                }
                _ => {}
            }
            it.write(token::MPI_CALL, function.code().into())
        })
}

/// The values that follow may be measured times.
#[inline]
pub fn note_clock() {
    thread::with(|it| it.values.drain(it, digests::Digests::note_clock));
}

/// For a signal handler, as the process dies: a NaN is often the cause.
pub fn note_last_values() {
    thread::with(|it| it.values.empty_into(it, digests::Digests::take_last));
}

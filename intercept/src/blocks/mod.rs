//! Records the decisions of instrumented code.
//!
//! That code writes tokens straight into its thread's buffer, and comes here only through the
//! hooks of [`provscope_trace::hooks`]: when the buffer is full, and for the rarest tokens.

mod follow;
mod foreign;
mod lifecycle;
pub mod modules;
pub mod strands;
pub mod stream;
pub mod thread;

use std::ffi::c_void;

use provscope_trace::{hooks, token};

pub use follow::{follow, original_call, original_spawn};
pub use lifecycle::{close_streams, leave_streams};
pub use modules::traced;

/// Marks an MPI call in this thread's stream. False if recording is muted here, as in a signal
/// handler; the call must then stay out of the log too.
#[inline]
pub fn mark_mpi_call(code: u32) -> bool {
    !modules::settle_traced() || thread::with(|it| it.write(token::MPI_CALL, code.into()))
}

/// [`hooks::REGISTER`].
///
/// # Safety
/// `map` points to `len` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn provscope_register_1(map: *const u8, len: usize) {
    // SAFETY: by the contract.
    let map = unsafe { std::slice::from_raw_parts(map, len) };
    thread::with(|it| it.undisturbed(|| modules::register(map)));
}

/// [`hooks::REFILL`].
#[unsafe(no_mangle)]
extern "C" fn provscope_refill_1() -> *mut hooks::Cell {
    thread::with(|it| {
        it.refill();
        it.cell.as_ptr()
    })
}

/// [`hooks::RESUME`].
#[unsafe(no_mangle)]
extern "C" fn provscope_resume_1(limit: *mut u8, start: u64, function: u64, block: u64) {
    thread::with(|it| {
        if let Some(offset) = it.recover(limit) {
            let place = offset.wrapping_sub(start) << token::RESUME_BLOCK_BITS | block;
            it.write_pair(token::RESUME, function, place);
        }
    });
}

/// [`hooks::FOREIGN`].
#[unsafe(no_mangle)]
extern "C" fn provscope_foreign_1(target: *const c_void) {
    thread::with(|it| {
        if it.recording().is_some() {
            it.write(token::FOREIGN, foreign::id(it, target));
        }
    });
}

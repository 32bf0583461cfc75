//! The entry points of GCC's libgomp.
//!
//! A process may have several copies of it, each private to a plug-in, and LLVM's libomp has these
//! entry points too. Each call goes to the runtime that its caller would have had. Only one
//! libgomp is steered: the one that answers our own questions about threads.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use provscope_trace::rank::GOMP_SCHEDULE;

use crate::session;
use crate::steer::threads::pthread;

/// Exports functions by their names after `GOMP_`. The body runs only for the steered runtime.
macro_rules! gomp {
    ($(fn $name:expr, ($($argument:ident: $kind:ty),* $(,)?) $(-> $result:ty)?, with $real:ident $body:block)*) => {$(
        const _: () = {
            #[allow(clippy::too_many_arguments, reason = "the signature is libgomp's")]
            unsafe extern "C" fn body(caller: f64, $($argument: $kind),*) $(-> $result)? {
                thread_local! {
                    static ROUTE: $crate::sys::openmp::Route = const { $crate::sys::openmp::Route::new() };
                }
                const NAME: &str = concat!("GOMP_", $name, "\0");
                // SAFETY: the real function has this signature, and gets the caller's own arguments.
                unsafe {
                    let first = $crate::sys::next::next!(
                        concat!("GOMP_", $name),
                        unsafe extern "C" fn(),
                        $crate::sys::openmp::find_in_private_library
                    );
                    let (address, is_steered) = ROUTE.with(|it| it.find(NAME, first as _, caller.to_bits()));
                    let $real: unsafe extern "C" fn($($kind),*) $(-> $result)? = std::mem::transmute(address);
                    if !is_steered {
                        $crate::wrappers::libgomp::note_unsteered();
                        return $real($($argument),*);
                    }
                    $body
                }
            }
            export_with_caller!(concat!("GOMP_", $name), body);
        };
    )*};
}

mod loops;
mod regions;
mod tasks;

pub use regions::note_compiled;

static HAS_UNSTEERED: AtomicBool = AtomicBool::new(false);

fn note_unsteered() {
    if let Some(session) = session::get().filter(|_| !HAS_UNSTEERED.load(Relaxed)) {
        HAS_UNSTEERED.store(true, Relaxed);
        session.uncontrolled(GOMP_SCHEDULE);
    }
}

/// The threads of a runtime that is not steered look like plain ones, whose work cannot be joined.
pub fn note_work_outside_team() {
    if HAS_UNSTEERED.load(Relaxed)
        && pthread::is_programs_thread()
        && let Some(session) = session::get()
    {
        session.uncontrolled("which iterations the threads of a second OpenMP runtime ran");
    }
}

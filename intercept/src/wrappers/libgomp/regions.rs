//! Parallel regions, barriers and critical sections.

use std::cell::Cell;
use std::ffi::{c_long, c_uint};

use provscope_trace::rank::GOMP_REDUCTIONS;

use super::loops::signed_bounds;
use crate::session;
use crate::steer::threads::gomp_task::Routine;
use crate::steer::threads::region::{self, Fork, before_barrier};
use crate::steer::threads::sharing::{Bounds, enter};
use crate::steer::threads::turns::{end_turn, take_turn};
use crate::steer::threads::{strand, tasks};
use crate::sys::openmp::Pointer;

thread_local! {
    /// The body that the thread runs, until that says that the plugin has compiled it. Only the
    /// plugin tells us of a reduction's atomics.
    static AWAITED_BODY: Cell<usize> = const { Cell::new(0) };
}

pub fn note_compiled(body: usize) {
    if AWAITED_BODY.get() == body {
        AWAITED_BODY.set(0);
    }
}

#[repr(C)]
struct Call<'a> {
    /// libgomp looks for a region's task reductions in the first word of its data.
    reductions: usize,
    fork: &'a Fork,
    body: Routine,
    data: Pointer,
    /// Of the loop or `sections` that begins with the region.
    bounds: Option<Bounds>,
}

/// `start` calls libgomp with another routine and data.
fn fork<T>(
    body: Routine,
    data: Pointer,
    bounds: Option<Bounds>,
    reductions: usize,
    start: impl FnOnce(Routine, Pointer) -> T,
) -> T {
    region::fork(|fork| {
        let mut call = Call {
            reductions,
            fork,
            body,
            data,
            bounds,
        };
        start(member, (&raw mut call).cast())
    })
}

/// # Safety
/// `call` is that of [`fork`], which waits for the region.
unsafe extern "C" fn member(call: Pointer) {
    // SAFETY: by the contract.
    let call = unsafe { &*call.cast::<Call>() };
    call.fork.run_member(0, || {
        let team = strand::in_team();
        if let Some(((strand, team), bounds)) = team.zip(call.bounds) {
            enter(strand, team, bounds);
        }
        if call.reductions != 0 {
            tasks::leave_to_runtime(0);
        }
        let outer = AWAITED_BODY.replace(call.body as usize);
        // SAFETY: this is how libgomp itself would have called the body.
        unsafe { (call.body)(call.data) };
        let is_plain = AWAITED_BODY.replace(outer) != 0;
        let has_others = team.is_some_and(|(_, team)| team.shape().size > 1);
        if let Some(session) = session::get().filter(|_| has_others && is_plain) {
            session.uncontrolled(GOMP_REDUCTIONS);
        }
    });
}

macro_rules! parallel_loops {
    ($($kind:literal($($chunk:ident)?),)*) => {gomp! {$(
        fn concat!("parallel_loop_", $kind), (
            body: Routine, data: Pointer, threads: c_uint,
            start: c_long, end: c_long, step: c_long, $($chunk: c_long,)? flags: c_uint,
        ), with real {
            let bounds = Some(signed_bounds(start, end, step));
            fork(body, data, bounds, 0, |body, data| real(body, data, threads, start, end, step, $($chunk,)? flags))
        }
    )*}};
}

parallel_loops! {
    "dynamic"(chunk), "guided"(chunk), "nonmonotonic_dynamic"(chunk), "nonmonotonic_guided"(chunk),
    "runtime"(), "nonmonotonic_runtime"(), "maybe_nonmonotonic_runtime"(),
}

macro_rules! barriers {
    ($($name:literal $(-> $result:ty)?,)*) => {gomp! {$(
        fn $name, () $(-> $result)?, with real {
            before_barrier(0);
            real()
        }
    )*}};
}

barriers! {
    "barrier", "loop_end", "sections_end",
    "barrier_cancel" -> bool, "loop_end_cancel" -> bool, "sections_end_cancel" -> bool,
}

/// Their addresses stand for libgomp's two locks that have no name.
static CRITICAL: u8 = 0;
static ATOMIC: u8 = 1;

fn lock(of: &'static u8) -> Pointer {
    std::ptr::from_ref(of).cast_mut().cast()
}

gomp! {
    fn "parallel", (body: Routine, data: Pointer, threads: c_uint, flags: c_uint), with real {
        fork(body, data, None, 0, |body, data| real(body, data, threads, flags))
    }

    fn "parallel_reductions", (body: Routine, data: Pointer, threads: c_uint, flags: c_uint) -> c_uint, with real {
        fork(body, data, None, *data.cast(), |body, data| real(body, data, threads, flags))
    }

    fn "parallel_sections", (body: Routine, data: Pointer, threads: c_uint, count: c_uint, flags: c_uint), with real {
        let bounds = Some(signed_bounds(0, count.into(), 1));
        fork(body, data, bounds, 0, |body, data| real(body, data, threads, count, flags))
    }

    fn "critical_start", (), with real {
        take_turn(lock(&CRITICAL), || real())
    }

    fn "critical_end", (), with real {
        real();
        end_turn(lock(&CRITICAL))
    }

    fn "critical_name_start", (name: Pointer), with real {
        take_turn(name, || real(name))
    }

    fn "critical_name_end", (name: Pointer), with real {
        real(name);
        end_turn(name)
    }

    fn "atomic_start", (), with real {
        take_turn(lock(&ATOMIC), || real())
    }

    fn "atomic_end", (), with real {
        real();
        end_turn(lock(&ATOMIC))
    }
}

//! Dynamically scheduled loops, `ordered` and `single`.

use std::ffi::c_int;

use provscope_trace::schedule::Chunk;

use crate::steer::threads::sharing::{
    Bounds, Dispatch, choose, dispatching, enter, in_forced_loop, next,
};
use crate::steer::threads::strand;
use crate::sys::openmp::{self, Loc};

macro_rules! loops {
    ($($init:ident, $next:ident, $fini:ident: $value:ty, $stride:ty;)*) => {$(interpose! {
        fn $init(
            location: Loc, thread: c_int, schedule: c_int,
            lower: $value, upper: $value, stride: $stride, chunk: $stride,
        ), with real {
            // Clang numbers every loop's iterations from 0, in steps of 1.
            let last = (lower <= upper).then(|| upper.abs_diff(lower).into());
            let team = strand::in_team().filter(|_| stride == 1);
            if !team.is_some_and(|(strand, team)| enter(strand, team, Bounds::counting(lower as u64, last))) {
                real(location, thread, schedule, lower, upper, stride, chunk)
            }
        }

        fn $next(
            location: Loc, thread: c_int, is_last: *mut c_int,
            lower: *mut $value, upper: *mut $value, stride: *mut $stride,
        ) -> c_int, with real {
            let ask = || real(location, thread, is_last, lower, upper, stride);
            let Some(strand) = dispatching() else {
                return ask();
            };
            let found = next(strand, |Bounds { first: base, .. }| (ask() != 0).then(|| Chunk {
                member: openmp::thread_number(),
                first: (*lower as u64).wrapping_sub(base),
                last: (*upper as u64).wrapping_sub(base),
                ends_loop: is_last.as_ref().is_some_and(|&flag| flag != 0),
            }));
            let Some((chunk, Bounds { first: base, .. })) = found else {
                return 0;
            };
            *lower = base.wrapping_add(chunk.first) as $value;
            *upper = base.wrapping_add(chunk.last) as $value;
            if let Some(stride) = stride.as_mut() {
                *stride = 1;
            }
            if let Some(is_last) = is_last.as_mut() {
                *is_last = chunk.ends_loop.into();
            }
            1
        }

        fn $fini(location: Loc, thread: c_int), with real {
            if !in_forced_loop(Dispatch::end_iteration) {
                real(location, thread)
            }
        }
    })*};
}

loops! {
    __kmpc_dispatch_init_4, __kmpc_dispatch_next_4, __kmpc_dispatch_fini_4: i32, i32;
    __kmpc_dispatch_init_4u, __kmpc_dispatch_next_4u, __kmpc_dispatch_fini_4u: u32, i32;
    __kmpc_dispatch_init_8, __kmpc_dispatch_next_8, __kmpc_dispatch_fini_8: i64, i64;
    __kmpc_dispatch_init_8u, __kmpc_dispatch_next_8u, __kmpc_dispatch_fini_8u: u64, i64;
}

interpose! {
    fn __kmpc_ordered(location: Loc, thread: c_int), with real {
        if !in_forced_loop(Dispatch::await_order) {
            real(location, thread)
        }
    }

    fn __kmpc_end_ordered(location: Loc, thread: c_int), with real {
        if !in_forced_loop(Dispatch::pass_order) {
            real(location, thread)
        }
    }

    fn __kmpc_single(location: Loc, thread: c_int) -> c_int, with real {
        let Some((strand, team)) = strand::in_team() else {
            return real(location, thread);
        };
        choose(strand, team, || real(location, thread) != 0).into()
    }

    fn __kmpc_end_single(location: Loc, thread: c_int), with real {
        let Some(strand) = dispatching() else {
            return real(location, thread);
        };
        next(strand, |_| {
            real(location, thread);
            None
        });
    }
}

//! Critical sections, locks and reductions.

use std::ffi::c_int;

use super::regions::__kmpc_barrier;
use crate::steer::threads::turns::{end_turn, in_tree, reduces_in_turns, take_turn, try_turn};
use crate::sys::libomp::{Loc, Pointer};

/// In a location's flags: the compiler has code that reduces with atomics.
const CAN_REDUCE_ATOMICALLY: i32 = 0x10;

interpose! {
    fn __kmpc_critical(location: Loc, thread: c_int, name: Pointer), with real {
        take_turn(name, || real(location, thread, name))
    }

    fn __kmpc_critical_with_hint(location: Loc, thread: c_int, name: Pointer, hint: u32), with real {
        take_turn(name, || real(location, thread, name, hint))
    }

    fn __kmpc_end_critical(location: Loc, thread: c_int, name: Pointer), with real {
        real(location, thread, name);
        end_turn(name)
    }

    fn omp_set_lock(lock: Pointer), with real {
        take_turn(lock, || real(lock))
    }

    fn omp_set_nest_lock(lock: Pointer), with real {
        take_turn(lock, || real(lock))
    }

    fn omp_test_lock(lock: Pointer) -> c_int, with real {
        try_turn(lock, || real(lock))
    }

    fn omp_test_nest_lock(lock: Pointer) -> c_int, with real {
        try_turn(lock, || real(lock))
    }

    fn omp_unset_lock(lock: Pointer), with real {
        real(lock);
        end_turn(lock)
    }

    fn omp_unset_nest_lock(lock: Pointer), with real {
        real(lock);
        end_turn(lock)
    }

    // Atomics would add in an order that cannot be recorded. Without that flag, libomp uses a
    // critical section for small teams.
    fn __kmpc_reduce_nowait(
        location: Loc, thread: c_int, count: c_int, size: usize,
        data: Pointer, combine: Pointer, name: Pointer,
    ) -> c_int, with real {
        if !reduces_in_turns() {
            return in_tree(thread, || real(location, thread, count, size, data, combine, name));
        }
        let mut plain = *location;
        plain.flags &= !CAN_REDUCE_ATOMICALLY;
        let result = take_turn(name, || real(&plain, thread, count, size, data, combine, name));
        if result != 1 {
            end_turn(name);
        }
        result
    }

    fn __kmpc_end_reduce_nowait(location: Loc, thread: c_int, name: Pointer), with real {
        real(location, thread, name);
        end_turn(name)
    }

    // libomp's own barrier at the end would begin with the lock still held.
    fn __kmpc_reduce(
        location: Loc, thread: c_int, count: c_int, size: usize,
        data: Pointer, combine: Pointer, name: Pointer,
    ) -> c_int, with real {
        if !reduces_in_turns() {
            return in_tree(thread, || real(location, thread, count, size, data, combine, name));
        }
        let result = __kmpc_reduce_nowait(location, thread, count, size, data, combine, name);
        if result == 0 {
            __kmpc_barrier(location, thread);
        }
        result
    }

    fn __kmpc_end_reduce(location: Loc, thread: c_int, name: Pointer), with real {
        if !reduces_in_turns() {
            return real(location, thread, name);
        }
        __kmpc_end_reduce_nowait(location, thread, name);
        __kmpc_barrier(location, thread)
    }
}

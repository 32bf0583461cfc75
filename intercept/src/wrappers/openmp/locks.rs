//! Critical sections, locks and reductions.

use std::ffi::{CStr, c_int};

use super::regions::__kmpc_barrier;
use crate::steer::threads::turns::{end_turn, in_tree, reduces_in_turns, take_turn, try_turn};
use crate::sys::libomp::{Loc, Pointer, of_caller};

/// In a location's flags: the compiler has code that reduces with atomics.
const CAN_REDUCE_ATOMICALLY: i32 = 0x10;

type LockFunction<T> = unsafe extern "C" fn(Pointer) -> T;

fn for_caller<T>(real: LockFunction<T>, name: &CStr) -> LockFunction<T> {
    // SAFETY: the function has one signature in every runtime.
    of_caller(name).map_or(real, |own| unsafe { std::mem::transmute(own) })
}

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
        let real = for_caller(real, c"omp_set_lock");
        take_turn(lock, || real(lock))
    }

    fn omp_set_nest_lock(lock: Pointer), with real {
        let real = for_caller(real, c"omp_set_nest_lock");
        take_turn(lock, || real(lock))
    }

    fn omp_test_lock(lock: Pointer) -> c_int, with real {
        let real = for_caller(real, c"omp_test_lock");
        try_turn(lock, || real(lock))
    }

    fn omp_test_nest_lock(lock: Pointer) -> c_int, with real {
        let real = for_caller(real, c"omp_test_nest_lock");
        try_turn(lock, || real(lock))
    }

    fn omp_unset_lock(lock: Pointer), with real {
        let real = for_caller(real, c"omp_unset_lock");
        real(lock);
        end_turn(lock)
    }

    fn omp_unset_nest_lock(lock: Pointer), with real {
        let real = for_caller(real, c"omp_unset_nest_lock");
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

//! Critical sections, locks and reductions.

use std::ffi::c_int;

use super::regions::__kmpc_barrier;
use crate::steer::threads::turns::{end_turn, in_tree, reduces_in_turns, take_turn, try_turn};
use crate::sys::openmp::{Loc, Pointer, of_caller};

/// In a location's flags: the compiler has code that reduces with atomics.
const CAN_REDUCE_ATOMICALLY: i32 = 0x10;

type LockFunction<T> = unsafe extern "C" fn(Pointer) -> T;

fn for_caller<T>(real: LockFunction<T>, name: &str) -> LockFunction<T> {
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

/// The functions for one kind of lock. Fortran's names end with an underscore.
macro_rules! locks {
    ($($set:ident, $test:ident, $unset:ident;)*) => {$(interpose! {
        fn $set(lock: Pointer), with real {
            let real = for_caller(real, concat!(stringify!($set), "\0"));
            take_turn(lock, || real(lock))
        }

        fn $test(lock: Pointer) -> c_int, with real {
            let real = for_caller(real, concat!(stringify!($test), "\0"));
            try_turn(lock, || real(lock))
        }

        fn $unset(lock: Pointer), with real {
            for_caller(real, concat!(stringify!($unset), "\0"))(lock);
            end_turn(lock)
        }
    })*};
}

locks! {
    omp_set_lock, omp_test_lock, omp_unset_lock;
    omp_set_lock_, omp_test_lock_, omp_unset_lock_;
    omp_set_nest_lock, omp_test_nest_lock, omp_unset_nest_lock;
    omp_set_nest_lock_, omp_test_nest_lock_, omp_unset_nest_lock_;
}

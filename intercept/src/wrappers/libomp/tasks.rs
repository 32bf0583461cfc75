//! Tasks, the waits for them, and `taskloop`.

use std::ffi::c_int;

use crate::steer::threads::family::Dependence;
use crate::steer::threads::task::{RawTask, Routine, Task, TaskSpec};
use crate::steer::threads::taskloop::{Clause, Initialise, Taskloop};
use crate::steer::threads::tasks::{self, await_dependences, reach_next};
use crate::steer::threads::{scheduler, strand};
use crate::sys::openmp::{Loc, Pointer};

/// # Safety
/// `list` has `count` entries.
unsafe fn listed<'a>(list: *const Dependence, count: c_int) -> &'a [Dependence] {
    match count {
        ..=0 => &[],
        // SAFETY: by the contract.
        _ => unsafe { std::slice::from_raw_parts(list, count as usize) },
    }
}

interpose! {
    fn __kmpc_omp_task_alloc(
        location: Loc, thread: c_int, flags: c_int, len: usize, shared_len: usize, routine: Routine,
    ) -> *mut RawTask, with real {
        match strand::in_team() {
            Some((strand, _)) => Task::allocate(strand, thread, TaskSpec { location, flags, lens: (len, shared_len), routine }),
            None => real(location, thread, flags, len, shared_len, routine),
        }
    }

    fn __kmpc_omp_task(location: Loc, thread: c_int, raw: *mut RawTask) -> c_int, with real {
        Task::submit(thread, raw, [&[], &[]], || real(location, thread, raw))
    }

    fn __kmpc_omp_task_with_deps(
        location: Loc, thread: c_int, raw: *mut RawTask,
        count: c_int, list: *const Dependence, more: c_int, second: *const Dependence,
    ) -> c_int, with real {
        let defer = || real(location, thread, raw, count, list, more, second);
        Task::submit(thread, raw, [listed(list, count), listed(second, more)], defer)
    }

    fn __kmpc_omp_task_begin_if0(location: Loc, thread: c_int, raw: *mut RawTask), with real {
        match Task::of(raw).zip(strand::current()) {
            Some((task, parent)) => task.begin_undeferred(parent, thread),
            None => real(location, thread, raw),
        }
    }

    fn __kmpc_omp_task_complete_if0(location: Loc, thread: c_int, raw: *mut RawTask), with real {
        match Task::of(raw) {
            Some(task) => task.complete_undeferred(thread),
            None => real(location, thread, raw),
        }
    }

    fn __kmpc_omp_taskwait(location: Loc, thread: c_int) -> c_int, with real {
        if let Some((strand, team)) = reach_next(thread) {
            scheduler::await_children(strand, team, thread);
        }
        real(location, thread)
    }

    fn __kmpc_omp_taskyield(location: Loc, thread: c_int, end_part: c_int) -> c_int, with real {
        reach_next(thread);
        real(location, thread, end_part)
    }

    fn __kmpc_omp_wait_deps(
        location: Loc, thread: c_int,
        count: c_int, list: *const Dependence, more: c_int, second: *const Dependence,
    ), with real {
        await_dependences(thread, [listed(list, count), listed(second, more)]);
        real(location, thread, count, list, more, second)
    }

    fn __kmpc_omp_taskwait_deps_51(
        location: Loc, thread: c_int,
        count: c_int, list: *const Dependence, more: c_int, second: *const Dependence, nowait: c_int,
    ), with real {
        await_dependences(thread, [listed(list, count), listed(second, more)]);
        real(location, thread, count, list, more, second, nowait)
    }

    fn __kmpc_taskgroup(location: Loc, thread: c_int), with real {
        tasks::begin_group();
        real(location, thread)
    }

    fn __kmpc_end_taskgroup(location: Loc, thread: c_int), with real {
        tasks::end_group(thread);
        real(location, thread)
    }

    // A `reduction(task, ...)` clause opens and ends a group inside libomp.
    fn __kmpc_taskred_modifier_init(
        location: Loc, thread: c_int, is_shared: c_int, count: c_int, data: Pointer,
    ) -> Pointer, with real {
        tasks::leave_to_runtime(thread);
        real(location, thread, is_shared, count, data)
    }

    fn __kmpc_task_reduction_get_th_data(thread: c_int, group: Pointer, item: Pointer) -> Pointer, with real {
        if group.is_null() {
            tasks::note_orphaned_reduction();
        }
        real(thread, group, item)
    }
}

macro_rules! taskloops {
    ($($name:ident($($strict:ident)?);)*) => {$(interpose! {
        fn $name(
            location: Loc, thread: c_int, raw: *mut RawTask, deferred: c_int,
            lower: *mut u64, upper: *mut u64, stride: i64, ungrouped: c_int,
            kind: c_int, value: u64, $($strict: c_int,)? initialise: Initialise,
        ), with real {
            let Some((pattern, parent)) = Task::of(raw).zip(strand::current()) else {
                return real(
                    location, thread, raw, deferred, lower, upper, stride, ungrouped,
                    kind, value, $($strict,)? initialise,
                );
            };
            let strict = [0, $($strict)?].iter().any(|&flag| flag != 0);
            let taskloop = Taskloop {
                location,
                thread,
                deferred: deferred != 0,
                grouped: ungrouped == 0,
                bounds: [lower, upper],
                stride,
                clause: Clause { kind, value, strict },
                initialise,
            };
            taskloop.run(pattern, parent)
        }
    })*};
}

taskloops! {
    __kmpc_taskloop();
    __kmpc_taskloop_5(modifier);
}

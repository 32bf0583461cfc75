//! Tasks, the waits for them, and `taskloop`.

use std::ffi::{c_int, c_long, c_uint, c_ulong};
use std::ptr::null_mut;

use crate::steer::threads::family::Dependence;
use crate::steer::threads::gomp_task::{Copier, Routine, Task, TaskSpec};
use crate::steer::threads::strand::{self, Strand};
use crate::steer::threads::{scheduler, tasks};
use crate::sys::openmp::{Pointer, real};

/// A `taskloop`'s flags. The lowest three are those of each task.
const OF_TASK: c_uint = 7;
const DEFERRED: c_uint = 1 << 10;
const UNGROUPED: c_uint = 1 << 11;
const REDUCES: c_uint = 1 << 12;

/// The data of a task that only notes its bounds, which libgomp puts in the first two words.
#[repr(C)]
struct Cutter<'a> {
    bounds: [u64; 2],
    cuts: &'a mut Vec<[u64; 2]>,
}

/// # Safety
/// `cutter` is a [`Cutter`].
unsafe extern "C" fn note_cut(cutter: Pointer) {
    // SAFETY: by the contract.
    let cutter = unsafe { &mut *cutter.cast::<Cutter>() };
    cutter.cuts.push(cutter.bounds);
}

/// Runs a `taskloop` as ordinary tasks, since libgomp would make them where they get no name.
/// `cut` runs the loop in libgomp with another routine, data and flags, so the cuts are its own.
///
/// # Safety
/// `spec` has the arguments of `GOMP_taskloop`.
unsafe fn taskloop(spec: TaskSpec, parent: &Strand, cut: impl FnOnce(Routine, Pointer, c_uint)) {
    let (mut cuts, flags) = (Vec::new(), spec.flags);
    let mut cutter = Cutter {
        bounds: [0; 2],
        cuts: &mut cuts,
    };
    cut(
        note_cut,
        (&raw mut cutter).cast(),
        flags & !(DEFERRED | REDUCES) | UNGROUPED,
    );
    // SAFETY: by the contract. The reductions follow the two bounds.
    unsafe {
        if flags & UNGROUPED == 0 {
            tasks::begin_group();
            real!(GOMP_taskgroup_start: fn())();
        }
        if flags & (UNGROUPED | REDUCES) == REDUCES {
            real!(GOMP_taskgroup_reduction_register: fn(Pointer))(
                *spec.data.cast::<Pointer>().add(2),
            );
        }
        for bounds in cuts {
            let task = Task::new(
                TaskSpec {
                    flags: flags & OF_TASK,
                    ..spec
                },
                parent,
            );
            task.variables.cast::<[u64; 2]>().write(bounds);
            task.start(parent);
        }
        if flags & UNGROUPED == 0 {
            tasks::end_group(0);
            real!(GOMP_taskgroup_end: fn())();
        }
    }
}

macro_rules! taskloops {
    ($($name:literal),*) => {gomp! {$(
        fn $name, (
            routine: Routine, data: Pointer, copier: Copier, size: c_long, alignment: c_long,
            flags: c_uint, count: c_ulong, priority: c_int, start: u64, end: u64, step: u64,
        ), with real {
            let Some((parent, _)) = strand::in_team() else {
                return real(routine, data, copier, size, alignment, flags, count, priority, start, end, step);
            };
            let (is_deferred, dependences, event) = (flags & DEFERRED != 0, null_mut(), null_mut());
            let spec = TaskSpec { routine, data, copier, size, alignment, is_deferred, flags, dependences, priority, event };
            let (size, alignment) = (size_of::<Cutter>() as c_long, align_of::<Cutter>() as c_long);
            taskloop(spec, parent, |routine, data, flags| {
                real(routine, data, None, size, alignment, flags, count, priority, start, end, step)
            })
        }
    )*}};
}

taskloops!("taskloop", "taskloop_ull");

gomp! {
    fn "task", (
        routine: Routine, data: Pointer, copier: Copier, size: c_long, alignment: c_long,
        is_deferred: bool, flags: c_uint, dependences: Pointer, priority: c_int, event: Pointer,
    ), with real {
        let Some((parent, _)) = strand::in_team() else {
            return real(routine, data, copier, size, alignment, is_deferred, flags, dependences, priority, event);
        };
        let spec = TaskSpec { routine, data, copier, size, alignment, is_deferred, flags, dependences, priority, event };
        Task::new(spec, parent).start(parent)
    }

    fn "taskwait", (), with real {
        if let Some((strand, team)) = tasks::reach_next(0) {
            scheduler::await_children(strand, team, 0);
        }
        real()
    }

    fn "taskwait_depend", (list: *const usize), with real {
        tasks::await_dependences(0, [&Dependence::from_libgomp(list), &[]]);
        real(list)
    }

    fn "taskwait_depend_nowait", (list: Pointer), with real {
        tasks::leave_to_runtime(0);
        real(list)
    }

    fn "taskgroup_start", (), with real {
        tasks::begin_group();
        real()
    }

    fn "taskgroup_end", (), with real {
        tasks::end_group(0);
        real()
    }

    fn "task_reduction_remap", (count: usize, originals: usize, pointers: Pointer), with real {
        tasks::note_orphaned_reduction();
        real(count, originals, pointers)
    }
}

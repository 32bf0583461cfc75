//! Tasks: their pedigree, and which thread runs each of them at which scheduling point.
//!
//! In a record, libomp schedules as ever, and each task logs where it began. libomp has no way to
//! be told where a task shall run, so in a replay it is not given the tasks: [`scheduler`] holds
//! them, and the recorded thread runs each inside an undeferred task of libomp's.

use std::ffi::c_int;
use std::sync::{Arc, Once};

use provscope_trace::schedule::Event;

use super::family::Dependence;
use super::original;
use super::scheduler;
use super::strand::{self, Strand, Team};
use super::task::{RawTask, Routine, Task};
use crate::record::name::Kind;
use crate::session;
use crate::sys::libomp::{Loc, Pointer, interpose};

pub use super::family::Family;
pub use super::scheduler::{Awaited, Waiting, reach, work_until};

/// Marks the next scheduling point of the current strand, which it gives.
fn reach_next<'a>(thread: c_int) -> Option<(&'a Strand, &'a Arc<Team>)> {
    let (strand, team) = strand::in_team()?;
    reach(strand, team, strand.next(Kind::Point), thread);
    Some((strand, team))
}

/// Notes a use of tasks that only libomp can schedule. No replay of this run will place tasks.
fn note_unsteerable(strand: &Strand) {
    static NOTED: Once = Once::new();
    NOTED.call_once(|| {
        strand.log(Event::Unsteerable);
        if let Some(session) = session::get() {
            session.uncontrolled("OpenMP task placement");
        }
    });
}

/// Creates a task. `defer` hands it to libomp.
///
/// # Safety
/// `raw` came from a task allocation, and was filled in.
unsafe fn submit(
    thread: c_int,
    raw: *mut RawTask,
    dependences: [&[Dependence]; 2],
    defer: impl FnOnce() -> c_int,
) -> c_int {
    let Some((strand, team)) = strand::in_team() else {
        return defer();
    };
    // SAFETY: by the contract.
    let task = unsafe { Task::of(raw) };
    if task.is_some_and(Task::continue_if_running) {
        return 0;
    }
    let dependences = dependences.into_iter().flatten();
    let plain = dependences.clone().all(Dependence::is_plain);
    let steerable = plain && task.is_some_and(Task::is_steerable);
    if !steerable {
        note_unsteerable(strand);
        scheduler::await_children(strand, team, thread);
    }
    let parentage = task.map(|task| task.set_parentage(strand, team));
    match task.zip(parentage).filter(|(task, _)| task.is_held()) {
        Some((task, parentage)) => {
            scheduler::hold(task, parentage.name, dependences, (strand, team), thread);
            if !plain {
                scheduler::await_children(strand, team, thread);
            }
            reach_next(thread);
            0
        }
        None => {
            strand.family.take();
            reach_next(thread);
            defer()
        }
    }
}

/// # Safety
/// `list` has `count` entries.
unsafe fn listed<'a>(list: *const Dependence, count: c_int) -> &'a [Dependence] {
    match count {
        ..=0 => &[],
        // SAFETY: by the contract.
        _ => unsafe { std::slice::from_raw_parts(list, count as usize) },
    }
}

fn await_dependences(thread: c_int, dependences: [&[Dependence]; 2]) {
    if let Some((strand, team)) = reach_next(thread) {
        scheduler::await_dependences(dependences.into_iter().flatten(), strand, team, thread);
    }
}

interpose! {
    fn __kmpc_omp_task_alloc(
        location: Loc, thread: c_int, flags: c_int, len: usize, shared_len: usize, routine: Routine,
    ) -> *mut RawTask, with real {
        match strand::in_team() {
            Some((strand, _)) => Task::allocate(strand, location, thread, flags, (len, shared_len), routine),
            None => real(location, thread, flags, len, shared_len, routine),
        }
    }

    fn __kmpc_omp_task(location: Loc, thread: c_int, raw: *mut RawTask) -> c_int, with real {
        submit(thread, raw, [&[], &[]], || real(location, thread, raw))
    }

    fn __kmpc_omp_task_with_deps(
        location: Loc, thread: c_int, raw: *mut RawTask,
        count: c_int, list: *const Dependence, more: c_int, second: *const Dependence,
    ) -> c_int, with real {
        let defer = || real(location, thread, raw, count, list, more, second);
        submit(thread, raw, [listed(list, count), listed(second, more)], defer)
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
        if let Some((strand, _)) = strand::in_team()
            && let Some(family) = strand.family.borrow_mut().as_mut()
        {
            family.open_group();
        }
        real(location, thread)
    }

    fn __kmpc_end_taskgroup(location: Loc, thread: c_int), with real {
        if let Some((strand, team)) = reach_next(thread) {
            scheduler::await_group(strand, team, thread);
        }
        real(location, thread)
    }

    // A `reduction(task, ...)` clause opens and ends a group inside libomp.
    fn __kmpc_taskred_modifier_init(
        location: Loc, thread: c_int, is_shared: c_int, count: c_int, data: Pointer,
    ) -> Pointer, with real {
        if let Some((strand, team)) = strand::in_team() {
            note_unsteerable(strand);
            scheduler::await_children(strand, team, thread);
            strand.family.take();
        }
        real(location, thread, is_shared, count, data)
    }

    fn __kmpc_task_reduction_get_th_data(thread: c_int, group: Pointer, item: Pointer) -> Pointer, with real {
        // With no group given, libomp looks in the running task's, which a held task's is not.
        if let Some(strand) = strand::current().filter(|_| group.is_null()) {
            if strand.family.borrow().is_some() {
                original::refuse(format_args!(
                    "a task has an orphaned in_reduction clause and the original had none; \
                     record this input, since it cannot be replayed"
                ));
            }
            note_unsteerable(strand);
        }
        real(thread, group, item)
    }
}

//! Tasks: their names, and which thread runs each of them at which scheduling point.
//!
//! In a record, libomp schedules as ever, and each task logs where it began. libomp has no way to
//! be told where a task shall run, so in a replay it is not given the tasks: [`scheduler`] holds
//! them, and the recorded thread runs each inside an undeferred task of libomp's.

use std::ffi::c_int;
use std::sync::{Arc, Once};

use provscope_trace::schedule::Event;

use super::family::{Count, Dependence};
use super::strand::{self, Strand, Team};
use super::task::{RawTask, Task};
use super::{original, scheduler};
use crate::record::name::Kind;
use crate::session;

/// Marks the next scheduling point of the current strand, which it gives.
pub fn reach_next<'a>(thread: c_int) -> Option<(&'a Strand, &'a Arc<Team>)> {
    let (strand, team) = strand::in_team()?;
    scheduler::reach(strand, team, strand.next(Kind::Point), thread);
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
pub unsafe fn submit(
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

pub fn await_dependences(thread: c_int, dependences: [&[Dependence]; 2]) {
    if let Some((strand, team)) = reach_next(thread) {
        scheduler::await_dependences(dependences.into_iter().flatten(), strand, team, thread);
    }
}

pub fn begin_group() {
    if let Some((strand, _)) = strand::in_team()
        && let Some(family) = strand.family.borrow_mut().as_mut()
    {
        family.groups.push(Count::default());
    }
}

pub fn end_group(thread: c_int) {
    if let Some((strand, team)) = reach_next(thread) {
        scheduler::await_group(strand, team, thread);
    }
}

/// Finishes the tasks that we hold for the current strand, and lets libomp schedule its later ones.
pub fn leave_to_libomp(thread: c_int) {
    if let Some((strand, team)) = strand::in_team() {
        note_unsteerable(strand);
        scheduler::await_children(strand, team, thread);
        strand.family.take();
    }
}

/// With no group given, libomp looks in the running task's group, which a held task does not have.
pub fn note_orphaned_reduction() {
    if let Some(strand) = strand::current() {
        if strand.family.borrow().is_some() {
            original::refuse(format_args!(
                "a task has an orphaned in_reduction clause and the original had none; \
                 record this input, since it cannot be replayed"
            ));
        }
        note_unsteerable(strand);
    }
}

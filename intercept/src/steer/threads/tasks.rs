//! Tasks: their names, and which thread runs each of them at which scheduling point.
//!
//! In a record, the runtime schedules as ever, and each task logs where it began. It has no way to
//! be told where a task shall run, so in a replay it is not given the tasks: [`scheduler`] holds
//! them, and the recorded thread runs each inside an undeferred task of the runtime's.

use std::cell::RefCell;
use std::ffi::c_int;
use std::sync::{Arc, Once};

use provscope_trace::schedule::Event;
use provscope_trace::strands::marker::Role;

use super::family::{Count, Dependence, Family};
use super::region::join_point;
use super::strand::{self, Parentage, Strand, Team};
use super::{original, scheduler};
use crate::record::name::Kind;
use crate::session;

/// A task of either runtime's. It is freed when it has run, so a reference is good until then.
pub trait Job {
    fn origin(&self) -> &Origin;
    /// Whether it is done when its code has run, and not when the runtime says so.
    fn is_steerable(&self) -> bool;
    /// Whether the runtime is to know nothing of it until it runs.
    fn is_held(&self) -> bool;
    fn run_held(&'static self, thread: c_int, family: Family);
}

/// Where a task comes from, once it has been submitted.
#[derive(Default)]
pub struct Origin(RefCell<Option<(Parentage, Arc<Team>)>>);

impl Origin {
    /// Does a task's `work` as a strand, and logs where that was.
    pub fn run(&self, family: Option<Family>, work: impl FnOnce()) {
        let Some((parentage, team)) = self.0.take() else {
            return work();
        };
        let is_ours = |other: &Arc<Team>| Arc::ptr_eq(other, &team);
        let host = strand::current().filter(|host| host.team.as_ref().is_some_and(is_ours));
        let point = host.map_or_else(|| join_point(&team), |host| host.point.get());
        let strand = Strand::new(parentage.root, Some(team), parentage.name, family);
        strand.log(Event::Ran {
            task: parentage.name.own,
            point: point.own,
        });
        strand.run(parentage.spawn, Role::Task, work);
    }
}

/// The strand of a task that runs at once, in its parent's stream.
pub fn undeferred(parent: &Strand) -> Strand {
    let family = parent.family.borrow().as_ref().map(Family::for_child);
    Strand::new(
        parent.root,
        parent.team.clone(),
        parent.next(Kind::Task),
        family,
    )
}

/// Marks the next scheduling point of the current strand, which it gives.
pub fn reach_next<'a>(thread: c_int) -> Option<(&'a Strand, &'a Arc<Team>)> {
    let (strand, team) = strand::in_team()?;
    scheduler::reach(strand, team, strand.next(Kind::Point), thread);
    Some((strand, team))
}

/// Notes a use of tasks that only the runtime can schedule. No replay of this run will place tasks.
fn note_unsteerable(strand: &Strand) {
    static NOTED: Once = Once::new();
    NOTED.call_once(|| {
        strand.log(Event::Unsteerable);
        if let Some(session) = session::get() {
            session.uncontrolled("OpenMP task placement");
        }
    });
}

/// Creates a task, which is `None` if only the runtime knows it. `defer` hands it to the runtime.
pub fn submit<T: Default>(
    thread: c_int,
    task: Option<&'static dyn Job>,
    dependences: [&[Dependence]; 2],
    defer: impl FnOnce() -> T,
) -> T {
    let Some((strand, team)) = strand::in_team() else {
        return defer();
    };
    let dependences = dependences.into_iter().flatten();
    let plain = dependences.clone().all(Dependence::is_plain);
    let steerable = plain && task.is_some_and(Job::is_steerable);
    if !steerable {
        note_unsteerable(strand);
        scheduler::await_children(strand, team, thread);
    }
    let parentage = task.map(|task| {
        let parentage = strand.spawn(Kind::Task);
        task.origin().0.replace(Some((parentage, team.clone())));
        parentage
    });
    match task.zip(parentage).filter(|(task, _)| task.is_held()) {
        Some((task, parentage)) => {
            scheduler::hold(task, parentage.name, dependences, (strand, team), thread);
            if !plain {
                scheduler::await_children(strand, team, thread);
            }
            reach_next(thread);
            T::default()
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

/// Finishes the tasks that we hold for the current strand, and lets the runtime schedule the rest.
pub fn leave_to_runtime(thread: c_int) {
    if let Some((strand, team)) = strand::in_team() {
        note_unsteerable(strand);
        scheduler::await_children(strand, team, thread);
        strand.family.take();
    }
}

/// The runtime is to look in the running task's group, which a held task does not have.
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

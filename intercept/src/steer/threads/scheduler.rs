//! Runs a replay's tasks where the original ran them.
//!
//! A task that the original has waits, by name, for the thread that reaches its recorded
//! scheduling point. Any other is *loose*, and goes to whichever thread is waiting for it anyway.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use super::family::{Count, Dependence, Done, Family, all_done};
use super::original::{self, Decision};
use super::strand::{Strand, Team};
use super::tasks::Job;
use crate::record::name::Name;
use crate::sys::openmp;

/// With this many loose tasks waiting, a thread that creates another helps with its own first.
const MOST_LOOSE: usize = 256;

/// A region's tasks that have not begun.
#[derive(Default)]
pub struct Waiting {
    placed: FxHashMap<u64, Held>,
    loose: VecDeque<Held>,
}

struct Held {
    task: &'static dyn Job,
    team: Arc<Team>,
    family: Family,
    siblings: Count,
    group: Option<Count>,
    predecessors: Vec<Done>,
    done: Done,
}

// SAFETY: a task that has not begun belongs to whichever thread takes it from `Waiting`.
unsafe impl Send for Held {}

/// What a thread waits for. Meanwhile it runs only the loose tasks that it is waiting for, since
/// any other might need a lock that the waiting task holds.
#[derive(Clone, Copy)]
pub enum Awaited<'a> {
    Team,
    /// A strand's children, and the tasks of a group that it opened.
    Own(&'a Count, Option<&'a Count>),
}

impl Waiting {
    /// Makes all tasks loose. False if they already were.
    pub fn release(&mut self) -> bool {
        let any = !self.placed.is_empty();
        for (_, held) in self.placed.drain() {
            Decision::Released.count();
            self.loose.push_back(held);
        }
        any
    }

    fn take_placed(&mut self, name: u64) -> Option<Held> {
        all_done(&self.placed.get(&name)?.predecessors).then(|| self.placed.remove(&name))?
    }

    fn take_loose(&mut self, team: &Arc<Team>, awaited: Awaited) -> Option<Held> {
        let fits = |held: &Held| match awaited {
            Awaited::Team => Arc::ptr_eq(&held.team, team),
            Awaited::Own(children, group) => {
                let groups = held.group.as_ref().zip(group);
                Arc::ptr_eq(&held.siblings, children)
                    || groups.is_some_and(|(a, b)| Arc::ptr_eq(a, b))
            }
        };
        let index =
            (self.loose.iter()).position(|held| fits(held) && all_done(&held.predecessors))?;
        self.loose.remove(index)
    }
}

impl Held {
    fn counts(&self) -> impl Iterator<Item = &AtomicUsize> {
        let always = [&self.team.open_tasks, &self.siblings];
        always.into_iter().chain(self.group.as_deref())
    }

    fn run(mut self, thread: c_int) {
        self.task.run_held(thread, std::mem::take(&mut self.family));
        self.team.region.monitor.change(|_| {
            self.done.store(true, Relaxed);
            self.counts()
                .for_each(|count| _ = count.fetch_sub(1, Relaxed));
        });
    }
}

/// Takes a new task of a strand that has a family.
pub fn hold<'a>(
    task: &'static dyn Job,
    name: Name,
    dependences: impl Iterator<Item = &'a Dependence> + Clone,
    (strand, team): (&Strand, &Arc<Team>),
    thread: c_int,
) {
    let mut borrowed = strand.family.borrow_mut();
    let family = borrowed.get_or_insert_default();
    let held = Held {
        task,
        team: team.clone(),
        family: family.for_child(),
        siblings: family.children.clone(),
        group: family.group(),
        predecessors: family.predecessors(dependences.clone()),
        done: Done::default(),
    };
    family.add_accesses(dependences, &held.done);
    drop(borrowed);
    // The children of a final task must run at once, whatever the original did.
    let included = openmp::in_final() != 0;
    let placed = (name.original).filter(|name| original::get().tasks.contains(name));
    let at_once = team.region.monitor.change(|state| {
        held.counts()
            .for_each(|count| _ = count.fetch_add(1, Relaxed));
        match placed.filter(|_| !state.all_may_go) {
            _ if included => return Some(held),
            Some(name) => _ = state.tasks.placed.insert(name, held),
            None => {
                Decision::Free.count();
                if state.tasks.loose.len() >= MOST_LOOSE && all_done(&held.predecessors) {
                    return Some(held);
                }
                state.tasks.loose.push_back(held);
            }
        }
        None
    });
    if let Some(held) = at_once {
        held.run(thread);
    }
}

/// Arrives at a scheduling point, and runs the tasks that the original ran there.
pub fn reach(strand: &Strand, team: &Team, point: Name, thread: c_int) {
    strand.point.set(point);
    let steers = strand.family.borrow().is_some() && openmp::in_final() == 0;
    let recorded =
        (point.original.filter(|_| steers)).and_then(|point| original::get().tasks_at.get(&point));
    for &name in recorded.into_iter().flatten() {
        let monitor = &team.region.monitor;
        if let Some(held) = monitor.force(|state| state.tasks.take_placed(name)) {
            held.run(thread);
        }
    }
}

/// Runs loose tasks until `is_over`, which is asked under the monitor's lock.
pub fn work_until(team: &Arc<Team>, thread: c_int, awaited: Awaited, is_over: impl Fn() -> bool) {
    let next = || {
        team.region.monitor.wait(|state| match is_over() {
            true => Some(None),
            false => state.tasks.take_loose(team, awaited).map(Some),
        })
    };
    while let Some(held) = next() {
        held.run(thread);
    }
}

fn children_of(strand: &Strand) -> Option<Count> {
    Some(strand.family.borrow().as_ref()?.children.clone())
}

pub fn await_children(strand: &Strand, team: &Arc<Team>, thread: c_int) {
    if let Some(children) = children_of(strand) {
        let awaited = Awaited::Own(&children, None);
        work_until(team, thread, awaited, || children.load(Relaxed) == 0);
    }
}

pub fn await_group(strand: &Strand, team: &Arc<Team>, thread: c_int) {
    let group = (strand.family.borrow_mut().as_mut()).and_then(|family| family.groups.pop());
    if let Some((children, group)) = children_of(strand).zip(group) {
        let awaited = Awaited::Own(&children, Some(&group));
        work_until(team, thread, awaited, || group.load(Relaxed) == 0);
    }
}

pub fn await_dependences<'a>(
    dependences: impl Iterator<Item = &'a Dependence> + Clone,
    strand: &Strand,
    team: &Arc<Team>,
    thread: c_int,
) {
    if !dependences.clone().all(Dependence::is_plain) {
        return await_children(strand, team, thread);
    }
    let predecessors =
        (strand.family.borrow().as_ref()).map(|family| family.predecessors(dependences));
    if let Some((children, predecessors)) = children_of(strand).zip(predecessors) {
        let awaited = Awaited::Own(&children, None);
        work_until(team, thread, awaited, || all_done(&predecessors));
    }
}

//! The order in which threads take a pthread mutex to call MPI under it.
//!
//! That is how plain threads keep to `MPI_THREAD_SERIALIZED`. The wait cannot be at the MPI call,
//! where the thread already holds the mutex, so the pass reports each `pthread_mutex_lock` of the
//! user's. Only those with an MPI call under them are logged and forced.

use std::cell::Cell;
use std::sync::{LazyLock, Mutex};

use provscope_trace::schedule::Event;

use super::monitor::Monitor;
use super::original;
use super::strand::{self, Root};
use crate::policy::schedule::Turn;
use crate::record::name::{Kind, Name};
use crate::record::schedule;
use crate::sys::process::lock;

/// The name of the latest turn.
static LATEST: Mutex<Option<u64>> = Mutex::new(None);
static MONITOR: LazyLock<Monitor> = LazyLock::new(Monitor::for_unseen_threads);

thread_local! {
    /// How many mutexes the thread holds.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// The outermost of them, until MPI is called under it.
    static HELD: Cell<Option<(Root, Name)>> = const { Cell::new(None) };
}

pub fn before_lock() {
    if DEPTH.replace(DEPTH.get().saturating_add(1)) > 0 {
        return;
    }
    HELD.set(strand::next_name(Kind::Mutex));
    let recorded = HELD.get().and_then(|(_, name)| original::turn(name));
    if let Some(Turn::After(Some(previous))) = recorded {
        MONITOR.force(|state| state.entered.contains(&previous).then_some(()));
    }
}

pub fn before_unlock() {
    DEPTH.set(DEPTH.get().saturating_sub(1));
    if DEPTH.get() == 0 {
        end_turn();
    }
}

/// Ends the turn. A wait on a condition does so too, since other threads then take the mutex.
pub fn end_turn() {
    let name = HELD.take().map(|(_, name)| name);
    if let Some(name) = name.filter(|&name| original::turn(name).is_some()) {
        MONITOR.change(|state| state.entered.extend(name.original));
    }
}

#[inline]
pub fn before_mpi_call() {
    if let Some((root, Name { own: name, .. })) = HELD.get() {
        let after = lock(&LATEST).replace(name);
        schedule::push(root.own, Event::Turn { name, after });
        end_turn();
    }
}

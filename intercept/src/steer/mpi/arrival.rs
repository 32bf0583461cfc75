//! Gives a call its index in the log, its mark in the block stream and its counterpart.

use std::sync::atomic::Ordering::Relaxed;

use provscope_trace::calls::{Class, Function, Module, SiteId};
use provscope_trace::orders::Moment;

use super::state::Locked;
use crate::blocks;
use crate::policy::{CallStart, Counterpart, Policy, Process};
use crate::record::sites::{self, Sites};
use crate::session::{self, DEPTH, Depth, NESTED_CALLS, Session, debugger};
use crate::steer::readings;
use crate::steer::threads::calls;
use crate::sys::loader::each_loaded;

#[derive(Clone, Copy)]
pub struct Arrival {
    pub site: Option<SiteId>,
    pub thread: u32,
    pub original: Option<Counterpart>,
}

/// `None` if the call is to go straight to MPI.
#[inline(always)]
pub fn lock_for_call(function: Function, caller: usize) -> Option<Locked> {
    let state = Locked::if_running();
    if state.is_none() {
        count_if_unseen(function, caller);
    }
    state
}

/// `None` if the call stays out of the log.
#[inline(always)]
pub fn arrive(
    locked: &mut Locked,
    function: Function,
    site: Option<SiteId>,
    counters: Option<&mut Vec<u64>>,
) -> Option<Arrival> {
    let (session, index, outermost) = (locked.session, locked.calls, !locked.is_nested());
    if function.is_new_in_format_2() && !admit_access(locked, function) {
        return None;
    }
    let by_name = outermost.then(|| calls::mpi_call(index)).flatten();
    locked.recorded = outermost && blocks::mark_mpi_call(function);
    if !locked.recorded {
        if escapes_control(function, session) {
            session.uncontrolled(NESTED_CALLS);
        }
        return None;
    }
    debugger::stop_if_asked(session, Moment::Call(index), std::ptr::null());
    let state = &mut **locked;
    if state.callers > 0 && !function.is_clock() {
        session.uncontrolled("MPI from several threads at once");
    }
    state.callers += 1;
    let thread = calls::thread();
    if let Some(counters) = counters {
        state.meter.enter(counters);
    }
    let start = CallStart {
        index,
        function,
        site,
        thread,
        by_name,
    };
    let original = state.policy.locate(start, &ThisProcess(&state.sites));
    readings::note_call(index, original.map(|it| it.index));
    Some(Arrival {
        site,
        thread,
        original,
    })
}

/// To be called once the call is in the log.
#[inline(always)]
pub fn count_call(state: &mut Locked) {
    calls::mpi_call_logged(state.calls);
    state.calls += 1;
}

struct ThisProcess<'a>(&'a Sites);

impl Process for ThisProcess<'_> {
    #[inline]
    fn original_by_position(&self, index: u64) -> Option<u64> {
        blocks::original_call(index)
    }

    fn site(&self, id: SiteId) -> (&Module, u64) {
        self.0.get(id)
    }

    fn modules(&self) -> Vec<Module> {
        let mut modules = Vec::new();
        each_loaded(&mut |each| modules.push(each.module()));
        modules
    }
}

/// Whether a replay is worse off if this call is not recorded.
fn escapes_control(function: Function, session: &Session) -> bool {
    match function.class() {
        Class::Environment => false,
        Class::Clock => session.original().is_some() && !session.settings.live_clock,
        _ => true,
    }
}

/// Counts a call from a callback or signal handler that runs while its thread holds the lock.
#[cold]
fn count_if_unseen(function: Function, caller: usize) {
    if DEPTH.get() == Depth::Locked
        && let Some(session) = session::get()
        && escapes_control(function, session)
        && !sites::is_internal(caller)
    {
        session.unseen_calls.fetch_add(1, Relaxed);
    }
}

/// False if the call stays out of the log, and is only counted.
fn admit_access(state: &mut Locked, function: Function) -> bool {
    if !state.records_accesses {
        state.session.uncontrolled(function.name());
        state.recorded = false;
    } else if !std::mem::replace(&mut state.has_accessed, true) {
        state.session.update(|info| info.accesses = Some(true));
    }
    state.records_accesses
}

//! What every call does first and last: it takes its place among the rank's calls.

use std::sync::atomic::Ordering::Relaxed;

use provscope_trace::calls::{Class, Function, SiteId};

use super::state::Locked;
use crate::blocks;
use crate::record::sites;
use crate::session::{self, DEPTH, Depth, NESTED_CALLS, Session};
use crate::steer::threads as openmp;

#[derive(Clone, Copy)]
pub struct Arrival {
    pub site: Option<SiteId>,
    pub thread: u32,
    /// The index of the original's call of the same function at the same position.
    pub original: Option<u64>,
}

impl Locked {
    /// `None` if the call is to go straight to MPI.
    #[inline(always)]
    pub fn for_call(function: Function, caller: usize) -> Option<Self> {
        let state = Self::if_running();
        if state.is_none() {
            count_if_unseen(function, caller);
        }
        state
    }

    /// `None` if the call stays out of the log.
    #[inline(always)]
    pub fn arrive(
        &mut self,
        function: Function,
        site: Option<SiteId>,
        counters: Option<&mut Vec<u64>>,
    ) -> Option<Arrival> {
        let (session, outermost) = (self.session, !self.is_nested());
        let threaded = if outermost {
            openmp::mpi_call(self.calls)
        } else {
            None
        };
        self.recorded = outermost && blocks::mark_mpi_call(function.code().into());
        if !self.recorded {
            if escapes_control(function, session) {
                session.uncontrolled(NESTED_CALLS);
            }
            return None;
        }
        let state = &mut **self;
        if state.callers > 0 && !function.is_clock() {
            session.uncontrolled("MPI from several threads at once");
        }
        state.callers += 1;
        let thread = openmp::thread();
        if let Some(counters) = counters {
            state.meter.enter(counters);
        }
        Some(Arrival {
            site,
            thread,
            original: state.find_in_original((site, function), thread, threaded),
        })
    }

    /// To be called once the call is in the log.
    #[inline(always)]
    pub fn count_call(&mut self) {
        openmp::mpi_call_logged(self.calls);
        self.calls += 1;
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

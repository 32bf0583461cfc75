//! Forces what waits, tests and probes come back with.

use std::ffi::c_int;

use provscope_trace::calls::{OpId, Outcome};

use super::completion::Few;
use super::scope::Scope;
use super::waiting::Waiting;
use crate::record::requests::Key;
use crate::sys::handles::*;
use crate::sys::real;
use crate::wrappers::mpi::probes::Probe;

/// One forced empty poll in this many lets MPI make progress, as the real one would have.
const PROGRESS_EVERY: u64 = 16;

#[derive(PartialEq)]
pub enum Choice {
    /// Answer that nothing has completed.
    Empty,
    /// Make the real call.
    Proceed,
    /// Repeat the real poll until it completes something.
    Insist,
}

impl Scope {
    /// Waits until the real call can only give the recorded answer, and takes out of `keys` the
    /// requests that it must not see. `picks` says whether it may complete just some.
    pub fn steer_completion(&mut self, keys: &mut [Option<Key>], picks: bool) -> Choice {
        let active: Few<Key> = keys.iter().flatten().copied().collect();
        let is_poll = self.call.function.is_poll();
        if active.is_empty() {
            return Choice::Proceed;
        }
        if is_poll && self.was_empty(&active) {
            self.force_empty();
            return Choice::Empty;
        }
        if (picks || is_poll)
            && let Some((chosen, others)) = self.recorded_choice(&active, picks)
            && self.await_chosen(&chosen, &others)
        {
            let mut others = others.iter().peekable();
            for key in keys {
                key.take_if(|key| others.next_if_eq(&&*key).is_some());
            }
            let insists = is_poll && self.has_foreign(&chosen);
            return if insists {
                Choice::Insist
            } else {
                Choice::Proceed
            };
        }
        self.state.post_held(active.iter().copied());
        match (is_poll, picks) {
            (true, _) => self.attend(),
            (false, true) => self.await_any(&active),
            (false, false) => self.await_all(&active),
        }
        Choice::Proceed
    }

    fn origin(&self, key: Key) -> Option<OpId> {
        self.state.requests[key].identity.origin
    }

    /// Whether the original polled any of these in vain here.
    fn was_empty(&mut self, active: &[Key]) -> bool {
        active.iter().any(|key| {
            let origin = self.origin(*key);
            let original = self.original().filter(|call| call.is_empty_poll());
            origin
                .zip(original)
                .is_some_and(|(op, call)| call.given.contains(&op))
        })
    }

    fn force_empty(&mut self) {
        self.count_forced();
        if self.state.calls.is_multiple_of(PROGRESS_EVERY) {
            let private = self.state.control.private;
            // SAFETY: a probe on a communicator of ours.
            unsafe { real::iprobe(ANY_SOURCE, ANY_TAG, private, &mut 0, status_ignore()) };
        }
    }

    /// The requests that the original completed here, and the others, each in the order given.
    fn recorded_choice(&mut self, active: &[Key], picks: bool) -> Option<(Few<Key>, Few<Key>)> {
        let mut completed: Few<_> = self
            .original()?
            .completed
            .iter()
            .map(|done| Some(done.op))
            .collect();
        completed.sort_unstable();
        let was_completed = |key: &Key| completed.binary_search(&self.origin(*key)).is_ok();
        let any = active.iter().any(was_completed);
        any.then(|| {
            active
                .iter()
                .copied()
                .partition(|key| !picks || was_completed(key))
        })
    }

    /// False if it was released.
    fn await_chosen(&mut self, chosen: &[Key], others: &[Key]) -> bool {
        self.count_forced();
        self.state.post_held(chosen.iter().copied());
        let is_poll = self.call.function.is_poll();
        self.await_each(chosen, || Waiting::Chosen {
            chosen: chosen.to_vec(),
            others: others.to_vec(),
            is_poll,
        })
    }

    pub fn await_all(&mut self, keys: &[Key]) {
        self.await_each(keys, || Waiting::Requests(keys.to_vec()));
    }

    fn await_each(&mut self, mut keys: &[Key], waiting: impl FnOnce() -> Waiting) -> bool {
        self.spin(waiting, |state| {
            let ready = keys.iter().take_while(|key| state.is_ready(**key)).count();
            keys = &keys[ready..];
            keys.is_empty()
        })
    }

    fn await_any(&mut self, keys: &[Key]) {
        let waiting = || Waiting::Requests(keys.to_vec());
        self.spin(waiting, |state| keys.iter().any(|key| state.is_ready(*key)));
    }

    fn has_foreign(&self, keys: &[Key]) -> bool {
        (keys.iter()).any(|key| self.state.requests[*key].is_foreign())
    }

    /// `None` if the probe is to find nothing, else its error code.
    ///
    /// # Safety
    /// The probe's arguments are what the standard demands, and `status` is not ignored.
    pub unsafe fn steer_probe(&mut self, probe: &Probe, status: *mut MPI_Status) -> Option<c_int> {
        let is_poll = probe.flag.is_some();
        if is_poll && self.original().is_some_and(|call| call.is_empty_poll()) {
            self.force_empty();
            return None;
        }
        self.announce();
        let posted = probe.comm.envelope(probe.source, probe.tag);
        let mut result = None;
        let mut look = |scope: &mut Self, source, forced| {
            let effective = probe.comm.envelope(source, probe.tag);
            let waiting = || Waiting::Probe {
                posted,
                effective,
                forced,
                is_poll,
            };
            scope.spin(waiting, |_| {
                // SAFETY: by the contract, and `source` is one that the probe allows.
                result = unsafe { probe.attempt(source, status) };
                result.is_some()
            })
        };
        if let Some(source) = self.recorded_source(probe) {
            self.count_forced();
            if look(self, source, true) {
                return result;
            }
        }
        if !is_poll {
            look(self, probe.source, false);
            return result;
        }
        self.state.control.note_polled(posted);
        self.attend();
        // SAFETY: by the contract.
        unsafe { probe.attempt(probe.source, status) }
    }

    /// The source that the original found here, if that is a decision and the probe allows it.
    fn recorded_source(&mut self, probe: &Probe) -> Option<c_int> {
        let Outcome::Found(found, _) = self.original()?.completed.first()?.outcome else {
            return None;
        };
        let source = probe.comm.rank_of(found.peer)?;
        (probe.source == ANY_SOURCE || probe.source == source && probe.flag.is_some())
            .then_some(source)
    }
}

//! Compares each call with its counterpart, so that the summary claims only what was seen.

use std::sync::atomic::Ordering::Relaxed;

use provscope_trace::calls::{Call, Completion, OpId, Operation, Outcome, Payload};
use provscope_trace::rank::{Departure, ReplayTally};

use super::original::choices;
use crate::session::{Decisions, Session};
use crate::steer::mpi::replay::Replayer;
use crate::steer::mpi::scope::Scope;
use crate::steer::mpi::state::State;

impl Scope {
    /// Checks what is known of a call before it blocks.
    #[inline]
    pub fn check_start(&mut self) {
        if self.state.replayer.is_some() && !self.standing.start_checked {
            self.compare_start();
        }
    }

    fn compare_start(&mut self) {
        let state = &mut *self.state;
        let Some(replayer) = &mut state.replayer else {
            return;
        };
        self.standing.start_checked = true;
        let (len, decisions) = (replayer.original.len(), &state.session.decisions);
        let difference = match self
            .standing
            .original
            .and_then(|index| replayer.original.call(index))
        {
            None if replayer.aligned >= len => Some("comes after the end of the original"),
            None => Some("has no counterpart in the original"),
            Some(original) => {
                let in_order =
                    state.control.threaded || self.standing.original == Some(state.calls);
                let difference = started_differently(&self.call, original, decisions);
                replayer.count_aligned(state.session);
                if in_order {
                    difference
                } else {
                    Some("comes at another point than in the original")
                }
            }
        };
        self.depart(difference);
    }

    /// Checks and counts a call that is about to return.
    #[inline]
    pub fn check_end(&mut self) {
        if self.state.replayer.is_some() {
            self.compare_end();
        }
    }

    fn compare_end(&mut self) {
        self.check_start();
        let state = &mut *self.state;
        let Some(replayer) = &mut state.replayer else {
            return;
        };
        let (call, standing, session) = (&self.call, &self.standing, state.session);
        let clock = call.function.is_clock() && !session.settings.live_clock;
        let unforced = (choices(call) + u64::from(clock)).saturating_sub(standing.forced);
        let original = standing
            .original
            .and_then(|index| replayer.original.call(index));
        let difference = original
            .filter(|original| original.finished)
            .and_then(|original| {
                let completed =
                    completed_differently(call, &standing.completed, original, &session.decisions);
                completed
                    .or((call.error != original.error).then_some("returned another error code"))
                    .or((clock && call.clock != original.clock).then_some("gave another time"))
            });
        // A test of null requests, say, needs no forcing to give the recorded answer.
        let as_recorded =
            original.is_some_and(|original| original.finished) && difference.is_none();
        if unforced > 0 {
            let Decisions { forced, free, .. } = &session.decisions;
            (if as_recorded && !replayer.departed {
                forced
            } else {
                free
            })
            .fetch_add(unforced, Relaxed);
        }
        match standing.forced > 0 || as_recorded {
            false if call.is_empty_poll() => state.control.spins += 1,
            false if call.function.is_clock() => {}
            _ => state.note_activity(),
        }
        self.depart(difference);
    }

    #[inline]
    pub fn depart(&mut self, difference: Option<&str>) {
        if let Some(difference) = difference {
            let function = self.call.function;
            self.state
                .note_departure(|| format!("{function} {difference}"));
        }
    }
}

impl Replayer {
    #[inline]
    pub fn count_aligned(&mut self, session: &Session) {
        self.aligned += 1;
        if self.aligned == self.original.len() {
            update_tally(session, |tally| tally.reached_end = true);
        }
    }
}

impl State {
    fn note_departure(&mut self, what: impl FnOnce() -> String) {
        if let Some(replayer) = self.replayer.as_mut().filter(|replayer| !replayer.departed) {
            replayer.departed = true;
            let (call, what) = (self.calls, what());
            update_tally(self.session, |tally| {
                tally.departure = Some(Departure { call, what })
            });
        }
    }
}

pub fn update_tally(session: &Session, change: impl FnOnce(&mut ReplayTally)) {
    session.update(|info| _ = info.replay.as_mut().map(change));
}

#[inline]
fn count(live: Option<&Payload>, original: Option<&Payload>, decisions: &Decisions) {
    if let (Some(live), Some(original)) = (live, original)
        && [live, original]
            .iter()
            .any(|each| each.hash.is_some() && each.bytes != Some(0))
    {
        match live == original {
            true => decisions.payloads_matched.fetch_add(1, Relaxed),
            false => decisions.payloads_differed.fetch_add(1, Relaxed),
        };
    }
}

#[inline]
fn started_differently(
    live: &Call,
    original: &Call,
    decisions: &Decisions,
) -> Option<&'static str> {
    let mut difference = None;
    for (live, original) in live.started.iter().zip(&original.started) {
        count(live.payload(), original.payload(), decisions);
        difference = difference.or(match (live, original) {
            _ if live == original => None,
            (Operation::Send(a, _), Operation::Send(b, _)) if a == b => Some("sent other data"),
            (Operation::Collective(a), Operation::Collective(b))
                if a.contribution != b.contribution =>
            {
                Some("contributed other data")
            }
            (Operation::Collective(a), Operation::Collective(b)) if a.operator != b.operator => {
                Some("has another operator")
            }
            // A matching probe that finds a message is a receive.
            (Operation::Probe(a), Operation::Receive(b))
            | (Operation::Receive(a), Operation::Probe(b))
                if a == b =>
            {
                None
            }
            _ => Some("has another peer, tag, root or communicator"),
        });
    }
    difference.or((live.started.len() != original.started.len()).then_some("has other requests"))
}

/// `origins` are the original's operations for what `live` completed.
#[inline]
fn completed_differently(
    live: &Call,
    origins: &[Option<OpId>],
    original: &Call,
    decisions: &Decisions,
) -> Option<&'static str> {
    const OTHERS: &str = "completed other requests";
    let mut difference = (live.completed.len() != original.completed.len()).then_some(OTHERS);
    for ((live, origin), Completion { op, outcome }) in
        live.completed.iter().zip(origins).zip(&original.completed)
    {
        if *origin != Some(*op) {
            difference = difference.or(Some(OTHERS));
            continue;
        }
        count(live.outcome.payload(), outcome.payload(), decisions);
        difference = difference.or(match (&live.outcome, outcome) {
            (a, b) if a == b => None,
            (Outcome::Received(a, _), Outcome::Received(b, _)) if a == b => {
                Some("received other data")
            }
            (Outcome::Received(..) | Outcome::Found(..), _) => Some("matched another message"),
            (Outcome::Result(_), _) => Some("got another result"),
            _ => Some("ended otherwise"),
        });
    }
    difference
}

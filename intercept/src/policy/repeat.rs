//! A replay's part in the shortcut, which takes only calls that equal the original's.

use std::sync::atomic::Ordering::Relaxed;

use provscope_trace::calls::{Completion, OpId, Operation, Outcome, Peer};

use crate::record::transfer_cache::Habit;
use crate::steer::mpi::state::State;
use crate::sys::handles::SUCCESS;

/// The hash of the original's payload, in a replay.
#[derive(Clone, Copy)]
pub struct Expected(Option<u64>);

impl Expected {
    /// Passes `hash` on, unless another is expected.
    #[inline]
    pub fn check(self, hash: u64) -> Option<u64> {
        self.0
            .is_none_or(|expected| expected == hash)
            .then_some(hash)
    }
}

impl State {
    /// `None` unless the `original` call equals the habit's in all but its hash.
    #[inline]
    pub fn foresee(&mut self, habit: &Habit, original: Option<u64>) -> Option<Expected> {
        match self.replayer {
            None => Some(Expected(None)),
            Some(_) => self
                .expected_hash(habit, original)
                .map(|hash| Expected(Some(hash))),
        }
    }

    fn expected_hash(&mut self, habit: &Habit, original: Option<u64>) -> Option<u64> {
        let replayer = self.replayer.as_mut()?;
        let index = original.filter(|index| replayer.departed || *index == self.calls)?;
        let call = replayer.original.call(index)?;
        let ([started], [Completion { op, outcome }]) = (&call.started[..], &call.completed[..])
        else {
            return None;
        };
        let (posted, payload) = match (started, outcome, &habit.receipt) {
            (Operation::Send(to, payload), Outcome::Done, None) => (to, payload),
            (Operation::Receive(from), Outcome::Received(matched, payload), Some(receipt))
                if *matched == receipt.matched =>
            {
                (from, payload)
            }
            _ => return None,
        };
        let own = OpId {
            call: index,
            slot: 0,
        };
        let same = (*posted, payload.bytes, *op, call.error)
            == (habit.posted, Some(habit.bytes), own, SUCCESS);
        payload.hash.filter(|_| same)
    }

    /// Counts a call that has ended as the original's did.
    #[inline(always)]
    pub fn note_as_foreseen(&mut self, habit: &Habit) {
        let Some(replayer) = &mut self.replayer else {
            return;
        };
        replayer.count_aligned(self.session);
        let decisions = &self.session.decisions;
        (decisions.payloads_matched).fetch_add((habit.bytes > 0).into(), Relaxed);
        if habit.posted.peer == Peer::Any {
            decisions.forced.fetch_add(1, Relaxed);
        }
        match habit.receipt {
            Some(receipt) => self.count_receipt(receipt.matched),
            None => self.count_send(&habit.transfer),
        }
        self.note_activity();
    }
}

//! A replay's part in [`crate::mpi::shortcut`], which takes only calls that equal the original's.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

use provscope_trace::calls::{Completion, Function, OpId, Operation, Outcome};

use super::waiting::QUICK_SPINS;
use crate::mpi::habits::Habit;
use crate::mpi::handles::*;
use crate::mpi::shortcut::Reached;
use crate::mpi::state::State;
use crate::mpi::{errors, real};

/// The hash of the original's payload, in a replay.
#[derive(Clone, Copy)]
pub struct Expected(Option<u64>);

impl Expected {
    #[inline]
    pub fn allows(self, hash: u64) -> bool {
        self.0.is_none_or(|expected| expected == hash)
    }
}

impl State {
    /// `None` unless the `original` call equals the habit's in all but its hash.
    #[inline]
    pub fn foresee(&mut self, habit: &Habit, original: Option<u64>) -> Option<Expected> {
        // A rank in a blocking send could not release its receives.
        let may_block = !self.is_steered() || self.requests.is_empty();
        let Some(replayer) = &mut self.replayer else {
            return Some(Expected(None));
        };
        let index = original.filter(|index| replayer.departed || *index == self.calls)?;
        let call = replayer.original.call(index)?;
        let ([started], [Completion { op, outcome }]) = (&call.started[..], &call.completed[..])
        else {
            return None;
        };
        let (posted, payload) = match (started, outcome, &habit.receipt) {
            (Operation::Send(to, payload), Outcome::Done, None) if may_block => (to, payload),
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
        same.then_some(Expected(Some(payload.hash?)))
    }

    /// Counts a call that has ended as the original's did.
    #[inline]
    pub fn note_as_foreseen(&mut self, habit: &Habit) {
        let Some(replayer) = &mut self.replayer else {
            return;
        };
        replayer.count_aligned(self.session);
        let decisions = &self.session.decisions;
        (decisions.payloads_matched).fetch_add((habit.bytes > 0).into(), Relaxed);
        if let Some(receipt) = habit.receipt {
            if habit.transfer.peer == ANY_SOURCE {
                decisions.forced.fetch_add(1, Relaxed);
            }
            self.count_receipt(receipt.matched);
        }
        self.note_activity();
    }
}

impl Habit {
    /// Receives from `source` and gives the error code, unless that takes long.
    ///
    /// # Safety
    /// With `buffer`, the habit's arguments are what the standard demands. `status` is not ignored.
    #[inline]
    pub unsafe fn try_receive(
        &self,
        buffer: Buffer,
        source: c_int,
        status: *mut MPI_Status,
    ) -> Result<c_int, Reached> {
        let (data, comm) = (&self.transfer.data, self.transfer.comm.handle);
        let data = (buffer, data.count, data.datatype.handle);
        let (mut request, mut over) = (request_null(), 0);
        // SAFETY: by the contract.
        unsafe {
            let posting = real::post(
                Function::Recv,
                data,
                (source, self.transfer.tag, comm),
                &mut request,
            );
            if posting != SUCCESS {
                return Ok(posting);
            }
            let code = errors::reported_on(comm, || {
                let mut tests =
                    (0..QUICK_SPINS).map(|_| (real::test(&mut request, &mut over, status), over));
                tests
                    .find(|test| *test != (SUCCESS, 0))
                    .map_or(SUCCESS, |(code, _)| code)
            });
            match (code, over) {
                (SUCCESS, 0) => Err(Reached::Posted(request)),
                _ => Ok(code),
            }
        }
    }
}

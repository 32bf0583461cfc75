//! A blocking send or receive, by the shortest way.
//!
//! In an exchange of small messages, what we do between one's arrival and the next one's departure
//! adds to the latency, and building a call's record takes as long as MPI does. So a call that
//! repeats a [`Habit`] only logs its times and its hash. As soon as anything is not as in the habit,
//! or in a replay not as in the original, a [`Scope`] takes the call over where it stands.
//!
//! The unsafe functions here ask that their arguments are what the standard demands of the user.

use std::ffi::c_int;

use provscope_trace::calls::{Function, Span};

use super::arrival::Arrival;
use super::exchange::Exchange;
use super::habits::{Arguments, Habit};
use super::handles::*;
use super::scope::Scope;
use super::state::Locked;
use super::transfer::Transfer;

/// Makes the user's call, with this status.
pub type Real<'a> = &'a dyn Fn(*mut MPI_Status) -> c_int;

/// How far the shortcut got.
pub enum Reached {
    Start,
    /// A replay has posted the receive, from the original's source.
    Posted(MPI_Request),
    Returned(c_int),
}

struct Passage<'a> {
    arguments: &'a Arguments,
    buffer: Buffer,
    /// Never ignored.
    status: *mut MPI_Status,
    real: Real<'a>,
}

pub unsafe fn transfer(
    arguments: &Arguments,
    buffer: Buffer,
    status: *mut MPI_Status,
    real: Real,
) -> c_int {
    let Some(mut state) = Locked::for_call(arguments.function, arguments.caller) else {
        return real(status);
    };
    let mut spare = blank();
    let status = status_or(status, &mut spare);
    let passage = Passage {
        arguments,
        buffer,
        status,
        real,
    };
    // SAFETY: the user's own arguments.
    unsafe {
        let Some(habit) = state.habits.find(arguments) else {
            return passage.in_full(state);
        };
        // With counters, no call has a model.
        let arrival = state.arrive(arguments.function, habit.site, &mut Vec::new());
        let repeat = |arrival| passage.repeat(&mut state, &habit, arrival);
        let Err(reached) = arrival.map_or(Err(Reached::Start), repeat) else {
            return SUCCESS;
        };
        let mut transfer = habit.transfer.clone();
        // Its count may only change under the lock, which goes with `state`.
        drop(habit);
        transfer.data.buffer = buffer;
        passage.take_over(state, arrival, transfer, reached)
    }
}

impl Passage<'_> {
    #[inline(always)]
    unsafe fn repeat(
        &self,
        state: &mut Locked,
        habit: &Habit,
        arrival: Arrival,
    ) -> Result<(), Reached> {
        let Arrival { thread, start, .. } = arrival;
        let session = state.session;
        let expected = state
            .foresee(habit, arrival.original)
            .ok_or(Reached::Start)?;
        // SAFETY: the habit has the bytes that a send with these arguments reads, and a receive with
        // this status has written.
        let hash = || unsafe { habit.hash(self.buffer) }.filter(|hash| expected.allows(*hash));
        let sent = match habit.receipt {
            None => Some(hash().ok_or(Reached::Start)?),
            Some(_) => None,
        };
        let announce = || session.log(|log| Ok(log.announce_like(habit.model, start, sent)));
        if thread != habit.thread || announce() != Some(true) {
            return Err(Reached::Start);
        }
        let code = match habit.receipt {
            Some(receipt) if state.is_steered() => {
                // SAFETY: the user's own arguments, and the source that the original matched.
                unsafe { habit.try_receive(self.buffer, receipt.source, self.status) }?
            }
            _ => {
                let send = sent.map(|_| &habit.transfer);
                state.block_in_exchange(send, || (self.real)(self.status))
            }
        };
        let otherwise = || Reached::Returned(code);
        let received = match habit.receipt {
            _ if code != SUCCESS => return Err(otherwise()),
            None => None,
            Some(receipt) => {
                // SAFETY: MPI has just filled it in.
                let status = unsafe { self.status.read_unaligned() };
                let seen = (status.MPI_SOURCE, status.MPI_TAG, bytes_in(&status));
                let same = seen == (receipt.source, receipt.tag, habit.bytes);
                Some(same.then(hash).flatten().ok_or_else(otherwise)?)
            }
        };
        let end = state.meter.clock.now();
        if session.log(|log| Ok(log.push_like(thread, Span { start, end }, received))) != Some(true)
        {
            return Err(otherwise());
        }
        state.note_as_foreseen(habit);
        state.count_call();
        Ok(())
    }

    #[inline(never)]
    unsafe fn in_full(&self, state: Locked) -> c_int {
        let Arguments {
            caller,
            function,
            count,
            datatype,
            peer,
            tag,
            comm,
        } = *self.arguments;
        let mut scope = Scope::new(state, function);
        if !scope.enter(caller) {
            drop(scope);
            return (self.real)(self.status);
        }
        // SAFETY: the user's own arguments.
        unsafe {
            let transfer = scope.transfer((self.buffer, count, datatype), (peer, tag, comm));
            self.finish(&mut scope, transfer, Reached::Start)
        }
    }

    #[inline(never)]
    unsafe fn take_over(
        &self,
        state: Locked,
        arrival: Option<Arrival>,
        transfer: Transfer,
        reached: Reached,
    ) -> c_int {
        let mut scope = Scope::new(state, self.arguments.function);
        if let Some(arrival) = arrival {
            scope.note_arrival(arrival);
        }
        // SAFETY: the user's own arguments.
        unsafe { self.finish(&mut scope, transfer, reached) }
    }

    unsafe fn finish(&self, scope: &mut Scope, transfer: Transfer, reached: Reached) -> c_int {
        let receives = self.arguments.function == Function::Recv;
        let exchange = Exchange {
            send: (!receives).then_some(&transfer),
            receive: receives.then_some(&transfer),
        };
        // SAFETY: the user's own arguments, and what MPI made of them.
        unsafe {
            let code = match reached {
                Reached::Start => scope.exchange(exchange, self.status, self.real),
                Reached::Posted(posted) => {
                    let adopted = scope.post_receive_by(transfer.clone(), |_, _, real| {
                        *real = posted;
                        SUCCESS
                    });
                    adopted.map_or_else(
                        |code| code,
                        |key| scope.complete_parts(exchange, &[key], self.status),
                    )
                }
                Reached::Returned(code) => {
                    if receives {
                        // Counts the source as forced, if it was.
                        scope.steer_receive(&transfer);
                    }
                    let identities = scope.start_exchange(exchange);
                    scope.complete_exchange(exchange, identities, self.status, code)
                }
            };
            scope.leave(code);
            scope.learn(self.arguments, transfer, &self.status.read_unaligned());
            code
        }
    }
}

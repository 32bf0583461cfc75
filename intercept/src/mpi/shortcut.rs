//! A blocking send or receive, by the shortest way.
//!
//! In an exchange of small messages, what we do between one's arrival and the next one's departure
//! adds to the latency, and building a call's record takes as long as MPI does. So a call that
//! repeats a [`Habit`] logs only its times and its hash, and a send is posted before even that. As
//! soon as anything is not as in the habit, or in a replay not as in the original, a [`Scope`]
//! takes the call over where it stands.
//!
//! The unsafe functions here ask that their arguments are what the standard demands of the user.

use std::ffi::c_int;
use std::rc::Rc;

use provscope_trace::calls::{Function, Span};

use super::arrival::Arrival;
use super::exchange::Exchange;
use super::habits::{Arguments, Habit, Receipt};
use super::handles::*;
use super::scope::Scope;
use super::state::Locked;
use super::transfer::Transfer;
use super::{errors, real};
use crate::openmp;
use crate::replay::QUICK_SPINS;

/// Makes the user's call, with this status.
type Real<'a> = &'a dyn Fn(*mut MPI_Status) -> c_int;

/// How far the shortcut got.
enum Reached {
    Start,
    /// In its non-blocking form. A replay's receive is from the original's source.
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
        let Some(habit) = (state.habits.find(arguments)).filter(|habit| habit.suits(buffer)) else {
            return passage.in_full(state);
        };
        let (mut posted_at, mut reached) = (None, Reached::Start);
        if may_post_first(arguments.function) {
            posted_at = Some(state.meter.clock.now());
            reached = passage.post(arguments.peer);
        }
        // With counters, no call has a model.
        let arrival = state.arrive(arguments.function, habit.site, &mut Vec::new());
        let start = posted_at.unwrap_or_else(|| state.meter.clock.now());
        if let Some(arrival) = arrival
            && passage
                .repeat(&mut state, &habit, (arrival, start), &mut reached)
                .is_some()
        {
            return SUCCESS;
        }
        passage.take_over(state, habit, (arrival, start), reached)
    }
}

/// A send that may well fail must be in the log first, a recording leaves error handlers alone,
/// and threads note their order on arrival.
#[inline]
fn may_post_first(function: Function) -> bool {
    matches!(function, Function::Send | Function::Ssend)
        && errors::all_fatal()
        && openmp::is_alone()
}

impl Passage<'_> {
    /// `None` if it stopped at `reached`.
    #[inline(always)]
    unsafe fn repeat(
        &self,
        state: &mut Locked,
        habit: &Habit,
        (arrival, start): (Arrival, u64),
        reached: &mut Reached,
    ) -> Option<()> {
        let (session, thread) = (state.session, arrival.thread);
        let expected = state.foresee(habit, arrival.original)?;
        // SAFETY: the user's own arguments, and a source that they allow. The buffer is hashed
        // while it is being sent, or once the status says that it has the habit's bytes.
        unsafe {
            let sent = match habit.receipt {
                None => Some(expected.check(habit.hash(self.buffer))?),
                Some(_) => None,
            };
            require(thread == habit.thread)?;
            require(session.log(|log| Ok(log.announce_like(habit.model, start, sent)))?)?;
            if let Reached::Start = reached {
                *reached = match state.is_steered() {
                    true => self.post(habit.receipt.map_or(self.arguments.peer, |it| it.source)),
                    false => Reached::Returned(state.unlocked(|| (self.real)(self.status))),
                };
            }
            if let Reached::Posted(request) = *reached {
                *reached = Reached::Returned(self.wait_briefly(request)?);
            }
            require(matches!(reached, Reached::Returned(SUCCESS)))?;
            let received = match habit.receipt {
                None => None,
                Some(receipt) => {
                    require(self.has_received(receipt, habit.bytes))?;
                    Some(expected.check(habit.hash(self.buffer))?)
                }
            };
            let time = Span {
                start,
                end: state.meter.clock.now(),
            };
            require(session.log(|log| Ok(log.push_like(thread, time, received)))?)?;
        }
        state.note_as_foreseen(habit);
        state.count_call();
        Some(())
    }

    #[inline(always)]
    unsafe fn post(&self, peer: c_int) -> Reached {
        let Arguments {
            function,
            count,
            datatype,
            tag,
            comm,
            ..
        } = *self.arguments;
        let (data, mut request) = ((self.buffer, count, datatype), request_null());
        // SAFETY: the user's own arguments, with a peer that they allow.
        match unsafe { real::post(function, data, (peer, tag, comm), &mut request) } {
            SUCCESS => Reached::Posted(request),
            code => Reached::Returned(code),
        }
    }

    /// The error code of an active request, unless it is not over soon.
    #[inline]
    unsafe fn wait_briefly(&self, mut request: MPI_Request) -> Option<c_int> {
        let mut over = 0;
        let code = errors::reported_on(self.arguments.comm, || {
            // SAFETY: the request is active until a test says otherwise.
            let test = |_| unsafe { (real::test(&mut request, &mut over, self.status), over) };
            let last = (0..QUICK_SPINS)
                .map(test)
                .find(|test| *test != (SUCCESS, 0));
            last.map_or(SUCCESS, |(code, _)| code)
        });
        (over != 0 || code != SUCCESS).then_some(code)
    }

    #[inline(always)]
    unsafe fn has_received(&self, receipt: Receipt, bytes: u64) -> bool {
        // SAFETY: MPI has just filled it in.
        let status = unsafe { self.status.read_unaligned() };
        (status.MPI_SOURCE, status.MPI_TAG, bytes_in(&status))
            == (receipt.source, receipt.tag, bytes)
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
        habit: Rc<Habit>,
        (arrival, start): (Option<Arrival>, u64),
        reached: Reached,
    ) -> c_int {
        let mut scope = Scope::new(state, self.arguments.function);
        let mut transfer = habit.transfer.clone();
        // Its count may change only under the lock, which goes with the scope.
        drop(habit);
        transfer.data.buffer = self.buffer;
        if let Some(arrival) = arrival {
            scope.note_arrival(arrival, start);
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
                Reached::Posted(request) => scope.adopt_exchange(exchange, request, self.status),
                Reached::Returned(code) => {
                    match exchange.receive {
                        // Counts the source as forced, if it was.
                        Some(receive) => _ = scope.steer_receive(receive),
                        None if code == SUCCESS => scope.state.count_send(&transfer),
                        None => {}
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

#[inline]
fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

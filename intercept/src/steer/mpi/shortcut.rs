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

use provscope_trace::calls::{Function, Span, require};

use super::arrival::Arrival;
use super::exchange::Exchange;
use super::replay::QUICK_SPINS;
use super::scope::Scope;
use super::state::Locked;
use crate::record::transfer::Transfer;
use crate::record::transfer_cache::{Arguments, Habit, Receipt};
use crate::steer::threads as openmp;
use crate::sys::handles::*;
use crate::sys::{errors, real};

/// How far the shortcut got.
enum Reached {
    Start,
    /// In its non-blocking form. A replay's receive is from the original's source.
    Posted(MPI_Request),
    Returned(c_int),
}

/// Passed by value, so that it stays in registers until a slow path needs it.
#[derive(Clone, Copy)]
struct Passage {
    arguments: Arguments,
    buffer: Buffer,
    /// Never ignored.
    status: *mut MPI_Status,
}

/// `None` if the call is to go straight to MPI.
#[inline(always)]
pub unsafe fn transfer(
    arguments: Arguments,
    buffer: Buffer,
    status: *mut MPI_Status,
) -> Option<c_int> {
    let mut state = Locked::for_call(arguments.function, arguments.caller)?;
    let mut spare = blank();
    let passage = Passage {
        arguments,
        buffer,
        status: status_or(status, &mut spare),
    };
    // SAFETY: the user's own arguments.
    unsafe {
        let Some(habit) = (state.habits.find(&arguments)).filter(|habit| habit.suits(buffer))
        else {
            std::hint::cold_path();
            return passage.in_full(state);
        };
        let (mut posted_at, mut reached) = (None, Reached::Start);
        if may_post_first(arguments.function) {
            posted_at = Some(state.meter.clock.now());
            reached = passage.post(arguments.peer);
        }
        // With counters, no call has a model.
        let arrival = state.arrive(arguments.function, habit.site, None);
        let start = posted_at.unwrap_or_else(|| state.meter.clock.now());
        if let Some(arrival) = arrival
            && passage
                .repeat(&mut state, &habit, (arrival, start), &mut reached)
                .is_some()
        {
            return Some(SUCCESS);
        }
        Some(passage.take_over(state, habit, (arrival, start), reached))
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

impl Passage {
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
        let receipt = match self.receives() {
            true => Some(habit.receipt.as_ref()?),
            false => None,
        };
        // SAFETY: the user's own arguments, and a source that they allow. The buffer is hashed
        // while it is being sent, or once the status says that it has the habit's bytes.
        unsafe {
            let sent = match receipt {
                None => Some(expected.check(habit.hash(self.buffer))?),
                Some(_) => None,
            };
            require(thread == habit.thread)?;
            (session.log_in_place()?).announce_transfer(habit.model, start, sent)?;
            if let Reached::Start = reached {
                *reached = match state.is_steered() {
                    true => self.post(receipt.map_or(self.arguments.peer, |it| it.source)),
                    false => Reached::Returned(state.unlocked(|| self.make(self.status))),
                };
            }
            if let Reached::Posted(request) = *reached {
                *reached = Reached::Returned(self.wait_briefly(request)?);
            }
            require(matches!(reached, Reached::Returned(SUCCESS)))?;
            let received = match receipt {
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
            (session.log_in_place()?).push_transfer(thread, time, received)?;
        }
        state.note_as_foreseen(habit);
        state.count_call();
        Some(())
    }

    #[inline(always)]
    fn receives(&self) -> bool {
        self.arguments.function == Function::Recv
    }

    #[inline(always)]
    fn data(&self) -> (Buffer, i64, MPI_Datatype) {
        (self.buffer, self.arguments.count, self.arguments.datatype)
    }

    #[inline(always)]
    fn envelope(&self, peer: c_int) -> (c_int, c_int, MPI_Comm) {
        (peer, self.arguments.tag, self.arguments.comm)
    }

    #[inline(always)]
    unsafe fn make(&self, status: *mut MPI_Status) -> c_int {
        let Arguments { function, peer, .. } = self.arguments;
        // SAFETY: the user's own arguments.
        unsafe { real::transfer(function, self.data(), self.envelope(peer), status) }
    }

    #[inline(always)]
    unsafe fn post(&self, peer: c_int) -> Reached {
        let (function, mut request) = (self.arguments.function, request_null());
        // SAFETY: the user's own arguments, with a peer that they allow.
        match unsafe { real::post(function, self.data(), self.envelope(peer), &mut request) } {
            SUCCESS => Reached::Posted(request),
            code => Reached::Returned(code),
        }
    }

    /// The error code of an active request, unless it is not over soon.
    #[inline(always)]
    unsafe fn wait_briefly(&self, mut request: MPI_Request) -> Option<c_int> {
        let (mut over, status) = (0, self.status);
        let code = errors::reported_on(self.arguments.comm, || {
            // SAFETY: the request is active until a test says otherwise.
            let test = |_| unsafe { (real::test(&mut request, &mut over, status), over) };
            let last = (0..QUICK_SPINS)
                .map(test)
                .find(|test| *test != (SUCCESS, 0));
            last.map_or(SUCCESS, |(code, _)| code)
        });
        (over != 0 || code != SUCCESS).then_some(code)
    }

    #[inline(always)]
    unsafe fn has_received(&self, receipt: &Receipt, bytes: u64) -> bool {
        // SAFETY: MPI has just filled it in. A copy of the whole would wait for those stores.
        unsafe {
            (&raw const (*self.status).MPI_SOURCE).read_unaligned() == receipt.source
                && (&raw const (*self.status).MPI_TAG).read_unaligned() == receipt.tag
                && bytes_at(self.status) == bytes
        }
    }

    #[inline(never)]
    unsafe fn in_full(self, state: Locked) -> Option<c_int> {
        let mut scope = Scope::new(state, self.arguments.function);
        // SAFETY: the user's own arguments.
        scope.enter(self.arguments.caller).then(|| unsafe {
            let transfer = scope.transfer(self.data(), self.envelope(self.arguments.peer));
            self.finish(&mut scope, transfer, Reached::Start)
        })
    }

    #[cold]
    #[inline(never)]
    unsafe fn take_over(
        self,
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
        let receives = self.receives();
        let exchange = Exchange {
            send: (!receives).then_some(&transfer),
            receive: receives.then_some(&transfer),
        };
        // SAFETY: the user's own arguments, and what MPI made of them.
        unsafe {
            let code = match reached {
                Reached::Start => scope.exchange(exchange, self.status, |status| self.make(status)),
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
            scope.learn(&self.arguments, transfer, &self.status.read_unaligned());
            code
        }
    }
}

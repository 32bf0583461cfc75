//! The fast path for a blocking send or receive.
//!
//! In an exchange of small messages, what we do between one's arrival and the next one's departure
//! adds to the latency, and building a call's record takes as long as MPI does. So a call that
//! repeats a [`CachedTransfer`] logs only its times and its hash. As soon as anything differs
//! from the cached call, or from what the policy expects, a [`Scope`] takes the call over where it
//! stands.
//!
//! The unsafe functions here ask that their arguments are what the standard demands of the user.

use std::ffi::c_int;
use std::rc::Rc;

use provscope_trace::calls::{Function, OpId, Span, require};

use super::arrival::{self, Arrival};
use super::exchange::{self, Exchange};
use super::receives;
use super::scope::Scope;
use super::state::Locked;
use super::waiting::QUICK_SPINS;
use crate::policy::{Policy, Repeated};
use crate::record::endings::errors::note_receive;
use crate::record::transfer::Transfer;
use crate::record::transfer_cache::{Arguments, CachedTransfer};
use crate::sys::handles::*;
use crate::sys::{errors, real};

/// How far the fast path got.
enum Reached {
    Start,
    /// In its non-blocking form. A replay's receive is from the original's source.
    Posted(MPI_Request),
    Returned(c_int),
}

/// Passed by value, so that it stays in registers until a slow path needs it.
#[derive(Clone, Copy)]
struct FastCall {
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
    let mut state = arrival::lock_for_call(arguments.function, arguments.caller)?;
    let mut spare = blank();
    let call = FastCall {
        arguments,
        buffer,
        status: status_or(status, &mut spare),
    };
    // SAFETY: the user's own arguments.
    unsafe {
        let session = state.session;
        let source = state.sites.find(arguments.caller, session);
        let source = source.filter(|source| !source.is_python);
        let cached = source.and_then(|source| state.transfer_cache.find(&arguments, source.stack));
        let Some(cached) = cached.filter(|cached| cached.suits(buffer)) else {
            std::hint::cold_path();
            return call.in_full(state);
        };
        let mut reached = Reached::Start;
        // No counters are read, because a run with counters caches no call.
        let arrival = arrival::arrive(&mut state, arguments.function, cached.site, None);
        let start = state.meter.clock.now();
        if let Some(arrival) = arrival
            && let Some(()) = call.repeat(&mut state, &cached, (arrival, start), &mut reached)
        {
            return Some(SUCCESS);
        }
        Some(call.take_over(state, cached, (arrival, start), reached))
    }
}

impl FastCall {
    /// `None` if it stopped at `reached`.
    #[inline(always)]
    unsafe fn repeat(
        &self,
        state: &mut Locked,
        cached: &CachedTransfer,
        (arrival, start): (Arrival, u64),
        reached: &mut Reached,
    ) -> Option<()> {
        let (session, thread) = (state.session, arrival.thread);
        let repeated = Repeated {
            arguments: cached.details,
            posted: cached.posted,
            matched: cached.matched,
            bytes: cached.bytes,
        };
        let receives = self.receives();
        let expected = state.policy.admit(arrival.original, repeated)?;
        require(receives == cached.matched.is_some())?;
        // SAFETY: the user's own arguments, and a source that they allow. The buffer is hashed
        // before it is sent, or once the status says that it has the cached size.
        unsafe {
            let sent = match receives {
                false => Some(expected.check(cached.hash(self.buffer))?),
                true => None,
            };
            require(thread == cached.thread)?;
            (session.log_in_place()?).announce_transfer(cached.model, start, sent)?;
            match sent {
                Some(hash) => cached.keep_values(self.buffer, hash),
                None => note_receive(
                    OpId {
                        call: state.calls,
                        slot: 0,
                    },
                    cached.transfer.capacity(),
                ),
            }
            *reached = match state.control.steers {
                true if receives => self.post(cached.status.0),
                true => self.post(self.arguments.peer),
                false => Reached::Returned(state.unlocked(|| self.make())),
            };
            if let Reached::Posted(request) = *reached {
                *reached = Reached::Returned(self.wait_briefly(request)?);
            }
            require(matches!(reached, Reached::Returned(SUCCESS)))?;
            let received = match receives {
                false => None,
                true => {
                    require(self.has_received(cached))?;
                    Some(expected.check(cached.hash(self.buffer))?)
                }
            };
            let end = state.meter.clock.now();
            (session.log_in_place()?).push_transfer(thread, Span { start, end }, received)?;
        }
        if let Some(report) = state.policy.count_repeated(repeated) {
            state.tally(&report, self.arguments.function);
            match cached.matched {
                Some(matched) => state.control.count_receipt(matched),
                None => state.control.count_send(&cached.transfer),
            }
            state.control.note_activity();
        }
        arrival::count_call(state);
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
    unsafe fn make(&self) -> c_int {
        let Arguments { function, peer, .. } = self.arguments;
        // SAFETY: the user's own arguments.
        unsafe { real::transfer(function, self.data(), self.envelope(peer), self.status) }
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

    /// The error code of an active request, if it completes soon.
    #[inline(always)]
    unsafe fn wait_briefly(&self, mut request: MPI_Request) -> Option<c_int> {
        let (mut over, status) = (0, self.status);
        let code = errors::reported_on(self.arguments.comm, || {
            // SAFETY: the request is active until a test says otherwise.
            let test = |_| unsafe { (real::test(&mut request, &mut over, status), over) };
            let last = (0..QUICK_SPINS).map(test).find(|it| *it != (SUCCESS, 0));
            last.map_or(SUCCESS, |(code, _)| code)
        });
        (over != 0 || code != SUCCESS).then_some(code)
    }

    #[inline(always)]
    unsafe fn has_received(&self, cached: &CachedTransfer) -> bool {
        // SAFETY: MPI has just filled it in. A copy of the whole would wait for those stores.
        unsafe {
            (&raw const (*self.status).MPI_SOURCE).read_unaligned() == cached.status.0
                && (&raw const (*self.status).MPI_TAG).read_unaligned() == cached.status.1
                && bytes_in(self.status) == cached.bytes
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
        cached: Rc<CachedTransfer>,
        (arrival, start): (Option<Arrival>, u64),
        reached: Reached,
    ) -> c_int {
        let mut scope = Scope::new(state, self.arguments.function);
        let mut transfer = cached.transfer.clone();
        scope.call.stack = cached.stack;
        // The reference count may change only under the lock, which the scope releases.
        drop(cached);
        transfer.data.buffer = self.buffer;
        if let Some(arrival) = arrival {
            scope.note_arrival(arrival, start);
        }
        // SAFETY: the user's own arguments.
        unsafe { self.finish(&mut scope, transfer, reached) }
    }

    unsafe fn finish(&self, scope: &mut Scope, transfer: Transfer, reached: Reached) -> c_int {
        let (receives, status) = (self.receives(), self.status);
        let exchange = Exchange {
            send: (!receives).then_some(&transfer),
            receive: receives.then_some(&transfer),
        };
        // SAFETY: the user's own arguments, and what MPI made of them.
        unsafe {
            let code = match reached {
                Reached::Start => exchange::run(scope, exchange, status, |_| self.make()),
                Reached::Posted(request) => {
                    let result = exchange::run_in_parts(scope, exchange, Some(request), status);
                    result.unwrap_or_else(|code| code)
                }
                Reached::Returned(code) => {
                    match exchange.receive {
                        // This counts the source as forced, if it was.
                        Some(receive) => _ = receives::steer(scope, receive),
                        None if code == SUCCESS => scope.state.control.count_send(&transfer),
                        None => {}
                    }
                    let identities = exchange::start(scope, exchange);
                    exchange::complete(scope, exchange, identities, status, code)
                }
            };
            scope.leave(code);
            let (state, ended) = (&mut *scope.state, (&scope.call, &status.read_unaligned()));
            (state.transfer_cache).insert(&self.arguments, transfer, ended, state.session);
            code
        }
    }
}

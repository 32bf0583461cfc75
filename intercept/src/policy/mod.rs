//! Decides what a call is to come back with. `docs/reference/replay.md` gives the rules.
//!
//! A policy only answers questions; `steer` asks them and carries the answers out. It sees plain
//! data, and never a handle or the session, so its tests need no MPI.
//!
//! ```text
//! replay     the policy that follows an original run
//! original   that run's call log, and the search for a live call's counterpart in it
//! sources    whose message each of its non-blocking receives took
//! readings   that run's clocks and random numbers
//! snapshot   what a waiting rank reports about itself
//! judge      waits until the ranks' snapshots all describe one instant
//! stall      decides from them whether the job is stalled, and what to release
//! schedule   the answers for threads, which ask without the rank's lock
//! ```

pub mod judge;
mod original;
mod readings;
mod replay;
pub mod schedule;
pub mod snapshot;
mod sources;
mod stall;
#[cfg(test)]
mod tests;

use enum_dispatch::enum_dispatch;
use provscope_trace::calls::{Call, Envelope, Function, Module, OpId, Peer, SiteId};
use smallvec::SmallVec;

pub use original::Original;
pub use readings::Readings;
pub use replay::Replay;
use snapshot::{Agreement, Snapshot};
use stall::Ruling;

pub type Few<T> = SmallVec<[T; 8]>;
/// For each request, whether it is chosen.
pub type Mask = Few<bool>;

/// The default answers leave everything to MPI.
#[enum_dispatch]
#[allow(unused_variables, reason = "the names document the questions")]
pub trait Policy {
    /// The original's call that stands for the one that begins now.
    #[inline]
    fn locate(&mut self, call: CallStart, process: &impl Process) -> Option<Counterpart> {
        None
    }

    /// The time that `MPI_Wtime` is to give.
    fn clock(&mut self, step: &Step) -> Option<f64> {
        None
    }

    /// The source for the receive that the call starts as its operation number `slot`.
    fn receive(&mut self, step: &Step, slot: u32, posted: Envelope) -> Answer<Peer> {
        Answer::Free
    }

    /// Whether an operation that is being cancelled is to end empty, or to go ahead anyway.
    fn cancel(&mut self, step: &Step, origin: OpId) -> Answer<Peer> {
        Answer::Free
    }

    /// The source that a probe is to find.
    fn probe(&mut self, step: &Step, posted: Envelope) -> Answer<Peer> {
        Answer::Free
    }

    /// Whether a poll that has no requests, such as `MPI_Win_test`, is to succeed.
    fn poll(&mut self, step: &Step) -> Answer<()> {
        Answer::Free
    }

    /// Which of its active requests a wait or test is to complete. Each is given as the original's
    /// operation. `picks` says whether the function may complete just some.
    fn complete(&mut self, step: &Step, origins: &[Option<OpId>], picks: bool) -> Answer<Mask> {
        Answer::Free
    }

    /// Checks what is known of a call before it blocks.
    #[inline]
    fn check_start(&mut self, step: &Step, call: &Call) -> Option<Report> {
        None
    }

    /// Checks a call that is about to return.
    #[inline]
    fn check_end(&mut self, step: &Step, call: &Call) -> Option<Report> {
        None
    }

    /// Whether a call may take the fast path, which skips all the above.
    #[inline]
    fn admit(&mut self, original: Option<Counterpart>, call: Repeated) -> Option<ExpectedHash> {
        Some(ExpectedHash(None))
    }

    /// Counts a call that the fast path has finished as expected.
    #[inline]
    fn count_repeated(&mut self, call: Repeated) -> Option<Report> {
        None
    }

    /// Notes that one of its answers was given up. Gives a [`Report::departure`].
    fn note_release(&mut self) -> Option<String> {
        None
    }

    fn agreement(&self) -> Agreement {
        Agreement::Unchecked
    }

    /// What to release, if these snapshots of all ranks show a stall.
    fn rule(&self, ranks: &[Snapshot]) -> Option<Ruling> {
        stall::rule(ranks)
    }
}

/// A rank's policy. It is an enum so that the fast path makes no indirect call.
#[enum_dispatch(Policy)]
#[expect(clippy::large_enum_variant, reason = "there is only one")]
pub enum AnyPolicy {
    Free,
    Replay,
}

/// The policy of a plain recording.
pub struct Free;

impl Policy for Free {}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer<T> {
    /// MPI decides.
    Free,
    /// A poll finds nothing, or a receive takes no message.
    Empty,
    Force(T),
}

/// What a policy may ask about the live process.
pub trait Process {
    /// The original's call at the block position of the live call with this index.
    fn original_by_position(&self, index: u64) -> Option<u64>;
    fn site(&self, id: SiteId) -> (&Module, u64);
    fn modules(&self) -> Vec<Module>;
}

#[derive(Clone, Copy)]
pub struct CallStart {
    pub index: u64,
    pub function: Function,
    pub site: Option<SiteId>,
    pub thread: u32,
    /// For a call in threaded work: the original's call of the same name, if it has one.
    pub by_name: Option<Option<u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counterpart {
    /// The index in the original's log.
    pub index: u64,
    /// Whether the live call comes where it did among the other calls.
    pub in_order: bool,
}

/// How a call in progress relates to the original run.
#[derive(Default)]
pub struct Step {
    pub original: Option<Counterpart>,
    /// The original's operation for each of the call's completions.
    pub completed: SmallVec<[Option<OpId>; 2]>,
    /// How many of the call's outcomes were forced.
    pub forced: u64,
}

impl Step {
    /// The original's operation for the one that this call starts as number `slot`.
    #[inline]
    pub fn origin(&self, slot: u32) -> Option<OpId> {
        let call = self.original?.index;
        Some(OpId { call, slot })
    }
}

/// What a check adds to the replay's summary.
#[derive(Debug, Default, PartialEq)]
pub struct Report {
    pub forced: u64,
    pub free: u64,
    pub payloads_matched: u64,
    pub payloads_differed: u64,
    pub payloads_unchecked: u64,
    /// How the call departs from the original, if it is the rank's first that does.
    pub departure: Option<String>,
    /// Whether the last of the original's calls has just found its counterpart.
    pub reached_end: bool,
    /// Whether the call ended as the original's did.
    pub as_recorded: bool,
}

/// A blocking send or receive that repeats an earlier one in all but its data.
#[derive(Clone, Copy)]
pub struct Repeated {
    pub arguments: Option<u64>,
    pub posted: Envelope,
    /// `None` for a send.
    pub matched: Option<Envelope>,
    pub bytes: u64,
}

/// The hash that a repeated call's data must have, if any.
#[derive(Clone, Copy)]
pub struct ExpectedHash(Option<u64>);

impl ExpectedHash {
    /// Passes `hash` on, unless another is expected.
    #[inline]
    pub fn check(self, hash: u64) -> Option<u64> {
        (self.0.unwrap_or(hash) == hash).then_some(hash)
    }
}

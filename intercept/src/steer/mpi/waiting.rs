//! The loop in which a replaying rank waits. Only there, and in free polls, is anything released:
//! the watcher thread makes no MPI calls.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use mpi_sys as sys;
use provscope_trace::calls::{CommId, Envelope, Function};

use super::scope::Scope;
use super::snapshot::{Gathering, Ledger, Release};
use super::state::{Locked, State};
use crate::record::communicators::Comm;
use crate::record::requests::Key;
use crate::record::transfer::Transfer;
use crate::sys::handles::*;
use crate::sys::real::{self, Detached};

/// Attempts before a wait is worth announcing. They outlast a small message's round trip.
pub const QUICK_SPINS: u32 = 256;
/// After this long a wait naps between attempts, to leave the core to a rank that works.
const EAGER: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(20);

pub enum Waiting {
    Requests(Vec<Key>),
    /// For what the original completed here.
    Chosen {
        chosen: Vec<Key>,
        others: Vec<Key>,
        is_poll: bool,
    },
    Probe {
        posted: Envelope,
        effective: Envelope,
        forced: bool,
        is_poll: bool,
    },
    /// Before a collective.
    Gate(Gathering),
    /// In MPI itself, for these members if they are known.
    Blind(Option<Gathering>),
}

pub struct Control {
    /// Whether any rank's original has anything to force. If not, calls go straight to MPI.
    enabled: bool,
    /// Whether calls have come from other threads than the first.
    pub threaded: bool,
    /// Whether another thread may call MPI while one waits.
    pub concurrent: bool,
    /// A copy of the world on which nothing is sent with tag 0.
    pub private: MPI_Comm,
    pub ledger: Ledger,
    pub gates: Detached<CommId>,
    /// One for each waiting thread, under the epoch at which it began.
    pub waits: Vec<(u64, Waiting)>,
    /// What free probes have looked for in vain in this epoch.
    pub polled: Vec<Envelope>,
    /// Rises whenever the rank does anything but wait.
    pub epoch: u64,
    /// Rises with each empty attempt.
    pub spins: u64,
    /// From the watcher: look at all requests.
    pub settle_all: bool,
    /// From the watcher, for this epoch.
    pub verdict: Option<Release>,
    receives: u64,
}

impl Default for Control {
    fn default() -> Self {
        Self {
            enabled: false,
            threaded: false,
            concurrent: false,
            private: comm_null(),
            ledger: Ledger::default(),
            gates: Detached::default(),
            waits: Vec::new(),
            polled: Vec::new(),
            epoch: 0,
            spins: 0,
            settle_all: false,
            verdict: None,
            receives: 0,
        }
    }
}

impl Control {
    /// # Safety
    /// MPI has just started, and all ranks call this.
    pub unsafe fn enable(&mut self) {
        self.enabled = true;
        // SAFETY: by the contract.
        unsafe {
            real::comm_dup(world(), &mut self.private);
            self.concurrent =
                output(|level| sys::PMPI_Query_thread(level)) == sys::RSMPI_THREAD_MULTIPLE;
        }
    }

    /// Posts a receive that only a cancel can end.
    pub fn endless_receive(&self) -> MPI_Request {
        let (nothing, nobody) = ((std::ptr::null_mut(), 0, byte()), (0, 0, self.private));
        // SAFETY: a receive of no bytes, on a communicator of ours.
        output(|new| unsafe { real::post(Function::Recv, nothing, nobody, new) })
    }

    pub fn disable(&mut self) {
        self.enabled = false;
    }

    #[inline]
    pub fn next_order(&mut self) -> u64 {
        self.receives += 1;
        self.receives
    }

    pub fn note_polled(&mut self, posted: Envelope) {
        if !self.polled.contains(&posted) {
            self.polled.push(posted);
        }
    }
}

impl State {
    #[inline]
    pub fn is_steered(&self) -> bool {
        self.control.enabled
    }

    #[inline]
    pub fn note_activity(&mut self) {
        self.control.epoch += 1;
        self.control.verdict = None;
        self.control.polled.clear();
    }

    #[inline]
    pub fn count_send(&mut self, send: &Transfer) {
        if self.is_steered() {
            self.control.ledger.send(send.envelope());
        }
    }

    /// For a message that was taken without a request, by a blocking receive or a matching probe.
    #[inline]
    pub fn count_receipt(&mut self, matched: Envelope) {
        if self.is_steered() {
            let order = self.control.next_order();
            self.control.ledger.receive(matched, order);
        }
    }

    pub fn count_collective(&mut self, comm: &Comm) {
        if self.is_steered() {
            self.control.ledger.enter(comm);
        }
    }

    /// Gives the id with which to end the wait.
    pub fn begin_wait(&mut self, waiting: Waiting) -> u64 {
        self.note_activity();
        self.control.waits.push((self.control.epoch, waiting));
        self.control.epoch
    }

    pub fn end_wait(&mut self, id: u64) {
        self.note_activity();
        self.control.waits.retain(|(other, _)| *other != id);
    }

    fn settle_all(&mut self) {
        let open = self
            .requests
            .iter()
            .filter(|(_, request)| request.active && !request.steering.settled);
        for key in open.map(|(key, _)| key).collect::<Vec<_>>() {
            if self.is_ready(key) && self.requests[key].steering.abandoned {
                self.free_request(key);
            }
        }
    }
}

impl Locked {
    /// Makes a blocking send or receive. A steered rank sends so only with nothing to release.
    #[inline]
    pub fn block_in_exchange(
        &mut self,
        send: Option<&Transfer>,
        real: impl FnOnce() -> c_int,
    ) -> c_int {
        let Some(to) = send.filter(|_| self.is_steered()).map(Transfer::envelope) else {
            return self.unlocked(real);
        };
        self.control.ledger.send(to);
        let code = self.block_blind(None, real);
        if code != SUCCESS {
            self.control.ledger.take_back(to);
        }
        code
    }

    #[inline]
    pub fn block_blind(
        &mut self,
        gathering: Option<Gathering>,
        real: impl FnOnce() -> c_int,
    ) -> c_int {
        let id = self.begin_wait(Waiting::Blind(gathering));
        let code = self.unlocked(real);
        self.end_wait(id);
        code
    }
}

impl Scope {
    /// Tries `over` until it holds. False if the wait was released instead.
    #[inline]
    pub fn spin(
        &mut self,
        waiting: impl FnOnce() -> Waiting,
        mut over: impl FnMut(&mut State) -> bool,
    ) -> bool {
        (0..QUICK_SPINS).any(|_| over(&mut self.state)) || self.spin_long(waiting(), &mut over)
    }

    fn spin_long(&mut self, waiting: Waiting, over: &mut dyn FnMut(&mut State) -> bool) -> bool {
        self.announce();
        let (id, began) = (self.state.begin_wait(waiting), Instant::now());
        while !over(&mut self.state) {
            self.state.control.spins += 1;
            self.attend();
            if !self
                .state
                .control
                .waits
                .iter()
                .any(|(other, _)| *other == id)
            {
                return false;
            }
            match began.elapsed() < EAGER {
                true => self.state.unlocked(std::thread::yield_now),
                false => self.state.unlocked(|| std::thread::sleep(NAP)),
            }
        }
        self.state.end_wait(id);
        true
    }

    /// Does what the watcher asks for.
    #[inline]
    pub fn attend(&mut self) {
        if std::mem::take(&mut self.state.control.settle_all) {
            self.state.settle_all();
        }
        if let Some(release) = self.state.control.verdict {
            self.release(release);
        }
    }

    #[cold]
    fn release(&mut self, release: Release) {
        self.state.note_activity();
        match release {
            Release::Gate(id) => return self.state.end_wait(id),
            Release::Wait(id) => self.state.end_wait(id),
            Release::Receive(key) => self.state.unbind(key),
            Release::Cancel(key) => {
                let request = &mut self.state.requests[key];
                request.steering.cancel_ignored = false;
                // SAFETY: nothing has happened since the snapshot, so the request is active.
                unsafe { real::cancel(&mut request.real) };
            }
        }
        let decisions = &self.state.session.decisions;
        decisions.released.fetch_add(1, Relaxed);
        let _ = (decisions.forced).fetch_update(Relaxed, Relaxed, |forced| forced.checked_sub(1));
        self.call.released = true;
        self.depart(Some("stalled, and a recorded outcome was released"));
    }
}

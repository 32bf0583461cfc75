//! What a steered rank tracks so that a stall can be detected and released.

use provscope_trace::calls::{CommId, Envelope};
use provscope_trace::matching::Traffic;

use crate::policy::snapshot::{OpenCollective, Release};
use crate::record::requests::Key;
use crate::record::transfer::Transfer;
use crate::sys::handles::*;
use crate::sys::real::Detached;

/// What a thread waits for.
pub enum Waiting {
    Requests(Vec<Key>),
    /// The requests that the policy chose, while the others are hidden from the call.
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
    /// The barrier before a collective.
    Barrier(OpenCollective),
    /// A blocking call inside MPI, where nothing can be released.
    InMpi(Option<OpenCollective>),
}

pub struct Control {
    /// Whether any rank has anything to force. If not, calls go straight to MPI.
    pub steers: bool,
    /// Whether another thread may call MPI while one waits.
    pub concurrent: bool,
    /// A copy of the world on which nothing is sent with tag 0.
    pub private: MPI_Comm,
    pub traffic: Traffic,
    /// Barriers before collectives that this rank did not wait for.
    pub barriers: Detached<CommId>,
    /// One for each waiting thread. Its id is the epoch at which it began.
    pub waits: Vec<(u64, Waiting)>,
    /// What free probes have looked for in this epoch without finding it.
    pub polled: Vec<Envelope>,
    /// Rises whenever the rank does anything but wait.
    pub epoch: u64,
    /// Rises with each empty attempt.
    pub spins: u64,
    /// Set by the watcher to make the rank check all its requests.
    pub settle_all: bool,
    /// Set by the watcher. It holds for this epoch only.
    pub verdict: Option<Release>,
    receives: u64,
}

impl Control {
    pub fn new() -> Self {
        Self {
            steers: false,
            concurrent: false,
            private: comm_null(),
            traffic: Traffic::default(),
            barriers: Detached::new(),
            waits: Vec::new(),
            polled: Vec::new(),
            epoch: 0,
            spins: 0,
            settle_all: false,
            verdict: None,
            receives: 0,
        }
    }

    /// Numbers the rank's receives in the program's order.
    #[inline]
    pub fn next_order(&mut self) -> u64 {
        self.receives += 1;
        self.receives
    }

    #[inline]
    pub fn note_activity(&mut self) {
        self.epoch += 1;
        self.verdict = None;
        self.polled.clear();
    }

    #[inline]
    pub fn count_send(&mut self, send: &Transfer) {
        if self.steers {
            self.traffic.send(send.envelope());
        }
    }

    /// Counts a message that a blocking receive or a matching probe took without a request.
    #[inline]
    pub fn count_receipt(&mut self, matched: Envelope) {
        if self.steers {
            let order = self.next_order();
            self.traffic.receive(matched, order);
        }
    }

    /// Gives the id with which to end the wait.
    pub fn begin_wait(&mut self, waiting: Waiting) -> u64 {
        self.note_activity();
        self.waits.push((self.epoch, waiting));
        self.epoch
    }

    pub fn end_wait(&mut self, id: u64) {
        self.note_activity();
        self.waits.retain(|(other, _)| *other != id);
    }

    /// Whether all the waiting threads are blocked inside MPI.
    pub fn is_in_mpi(&self) -> bool {
        let in_mpi = |(_, wait): &(_, _)| matches!(wait, Waiting::InMpi(_));
        !self.waits.is_empty() && self.waits.iter().all(in_mpi)
    }
}

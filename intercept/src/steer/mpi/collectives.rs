//! A rank in a blocking collective can release nothing, yet another member may be stuck in a send
//! that its narrowed receive refuses. The non-blocking collective is no way out, as it may sum in
//! another order. So all members post a barrier first, the gate, and one that has open requests
//! waits for that in our own loop.

use std::ffi::c_int;

use super::scope::Scope;
use super::snapshot::Gathering;
use super::waiting::Waiting;
use crate::record::communicators::Comm;
use crate::record::requests::Work;
use crate::sys::handles::*;
use crate::sys::real;

impl Scope {
    /// Makes the blocking collective with this number on `comm`.
    #[inline]
    pub fn block_in_collective(
        &mut self,
        comm: &Comm,
        sequence: u64,
        real: impl FnOnce() -> c_int,
    ) -> c_int {
        if !self.state.is_steered() || comm.size() == 0 {
            return self.block(real);
        }
        if comm.has_outsiders {
            return self.block_with_others(real);
        }
        self.announce();
        let gathering = Gathering::new(comm, sequence, self.call.function);
        let has_open_requests = self.state.requests.iter().any(|(_, request)| {
            request.active && !request.steering.settled && !matches!(request.work, Work::Send(_))
        });
        self.pass_gate(comm.handle, gathering, has_open_requests);
        self.block_blind(Some(gathering), real)
    }

    /// Makes a blocking call with other processes, which will not come to a gate.
    pub fn block_with_others(&mut self, real: impl FnOnce() -> c_int) -> c_int {
        self.block_blind(None, real)
    }

    fn block_blind(&mut self, gathering: Option<Gathering>, real: impl FnOnce() -> c_int) -> c_int {
        self.announce();
        self.state.block_blind(gathering, real)
    }

    fn pass_gate(&mut self, comm: MPI_Comm, gathering: Gathering, waits: bool) {
        // SAFETY: every member posts this barrier at the same point, and the request is ours.
        unsafe {
            let mut gate = output(|gate| real::ibarrier(comm, gate));
            let is_open =
                |_: &mut _| output(|open| real::test(&mut gate, open, status_ignore())) != 0;
            if !(waits && self.spin(|| Waiting::Gate(gathering), is_open)) {
                self.state.control.gates.add(gate, gathering.comm);
            }
        }
    }

    /// To be called before a communicator is freed, after which nothing can be posted on it.
    ///
    /// # Safety
    /// `handle` is null or a communicator.
    pub unsafe fn stop_steering_on(&mut self, handle: MPI_Comm) {
        if !self.state.is_steered() {
            return;
        }
        // SAFETY: by the contract.
        let id = unsafe { self.comm(handle) }.id();
        let on_it = self.state.requests.iter().filter(|(_, request)| {
            (request.open_receive()).is_some_and(|receive| receive.comm.id() == id)
        });
        let keys: Vec<_> = on_it.map(|(key, _)| key).collect();
        self.state.post_held(keys.iter().copied());
        for key in keys {
            self.state.requests[key].make_reserve();
        }
        let waiting = || Waiting::Requests(Vec::new());
        self.spin(waiting, |state| {
            state.control.gates.remaining().all(|other| *other != id)
        });
    }

    /// Waits for all ranks before `MPI_Finalize`, since the judge and the releases are needed until then.
    pub fn finish_replay(&mut self) {
        if !self.state.is_steered() {
            return;
        }
        // SAFETY: the world is a communicator.
        let size = unsafe { self.comm(world()) }.size();
        let gathering = Gathering::last(size);
        self.state.control.ledger.enter_last();
        self.pass_gate(self.state.control.private, gathering, true);
        self.state.control.gates.sweep();
        let abandoned = self
            .state
            .requests
            .iter()
            .filter(|(_, request)| request.steering.abandoned);
        for key in abandoned.map(|(key, _)| key).collect::<Vec<_>>() {
            self.state.free_request(key);
        }
        // SAFETY: the communicator is ours, and no longer used.
        unsafe { real::comm_free(&mut self.state.control.private) };
        self.state.control.disable();
        super::watcher::clean_up(self.state.session);
    }
}

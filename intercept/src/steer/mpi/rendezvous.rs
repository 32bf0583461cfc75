//! The gate before a call whose members share no communicator to post a barrier on.
//!
//! Each member tells its leader that it has come, the leaders tell one another, and then each lets
//! its members go. No member can leave such a call before all have come, so all may wait here.

use std::ffi::c_int;

use provscope_trace::calls::{Function, Group};

use super::scope::Scope;
use super::waiting::Waiting;
use crate::record::communicators::in_world;
use crate::sys::handles::*;
use crate::sys::real;

/// The least `MPI_TAG_UB` that the standard allows.
const TAGS: u64 = 32767;

impl Scope {
    /// # Safety
    /// The arguments are what the standard demands of `MPI_Comm_create_group`.
    pub unsafe fn meet_group(&mut self, group: mpi_sys::MPI_Group, tag: c_int) {
        if self.state.is_steered() {
            // SAFETY: by the contract.
            let members = unsafe { in_world(group) };
            self.meet(&members, 0, tag as u64, |_| {});
        }
    }

    /// # Safety
    /// The arguments are what the standard demands of `MPI_Intercomm_create`.
    pub unsafe fn meet_both_groups(
        &mut self,
        (local, leader): (MPI_Comm, c_int),
        (bridge, remote_leader, tag): (MPI_Comm, c_int, c_int),
    ) {
        if !self.state.is_steered() {
            return;
        }
        // SAFETY: by the contract, under which the bridge is valid at the leader.
        unsafe {
            let local = self.comm(local);
            self.meet(&local.description.members, leader, local.id().0, |scope| {
                if let Some(other) = scope.comm(bridge).peer(remote_leader).rank() {
                    scope.signal(&[other], &[other], tag as u64);
                }
            });
        }
    }

    /// `confer` runs in the leader once its members have come. Those in other jobs take no part.
    fn meet(&mut self, members: &Group, leader: c_int, topic: u64, confer: impl FnOnce(&mut Self)) {
        let own = self.state.session.rank();
        let is_ours = |member: &u32| *member != Group::OUTSIDER;
        let leader = members.get(leader as u32).filter(is_ours);
        let Some(leader) = leader.filter(|_| members.position(own).is_some()) else {
            return;
        };
        if own != leader {
            return self.signal(&[leader], &[leader], topic);
        }
        let others = members.iter().filter(|member| *member != own);
        let others: Vec<_> = others.filter(is_ours).collect();
        self.signal(&[], &others, topic);
        confer(self);
        self.signal(&others, &[], topic);
    }

    /// Sends and receives empty messages. `topic` keeps the meetings of several threads apart.
    fn signal(&mut self, to: &[u32], from: &[u32], topic: u64) {
        let (tag, private) = (1 + (topic % TAGS) as c_int, self.state.control.private);
        let post = |function, peer: &u32| {
            let (nothing, envelope) = (
                (std::ptr::null_mut(), 0, byte()),
                (*peer as c_int, tag, private),
            );
            // SAFETY: no bytes, on a communicator of ours.
            output(|new| unsafe { real::post(function, nothing, envelope, new) })
        };
        let mut open = real::Detached::default();
        let sends = to.iter().map(|peer| post(Function::Send, peer));
        for request in sends.chain(from.iter().map(|peer| post(Function::Recv, peer))) {
            // SAFETY: the request has just been posted.
            unsafe { open.add(request, ()) };
        }
        self.spin(
            || Waiting::Requests(Vec::new()),
            |_| open.remaining().next().is_none(),
        );
    }
}

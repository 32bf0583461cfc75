//! A barrier of our own messages, for a call whose members share no communicator.
//!
//! Each member tells its leader that it has come, the leaders tell one another, and then each lets
//! its members go. No member can leave such a call before all have come, so all may wait here.

use std::ffi::c_int;

use provscope_trace::calls::{Function, Group};

use super::control::Waiting;
use super::scope::Scope;
use super::waiting::{block_in_mpi, spin};
use crate::record::communicators::{Comm, in_world};
use crate::sys::handles::*;
use crate::sys::real;

/// The least `MPI_TAG_UB` that the standard allows.
const TAGS: u64 = 32767;

/// Makes the call itself, after any rendezvous.
pub fn block(scope: &mut Scope, real: impl FnOnce() -> c_int) -> c_int {
    scope.announce();
    block_in_mpi(&mut scope.state, None, real)
}

/// For a call that is collective over a file or a window, whose communicator may be gone.
pub fn of_members(scope: &mut Scope, comm: &Comm) {
    meet(scope, &comm.description.members, 0, comm.id().0, None);
}

/// # Safety
/// The arguments are what the standard demands of `MPI_Intercomm_create_from_groups`.
#[cfg(mpi4)]
pub unsafe fn of_groups(scope: &mut Scope, groups: [(mpi_sys::MPI_Group, c_int); 2]) {
    if scope.state.control.steers {
        let [(local, leader), (remote, remote_leader)] = groups;
        // SAFETY: by the contract, under which the remote group is valid at the leader.
        unsafe {
            let members = in_world(local);
            let leads = members.get(leader as u32) == Some(scope.state.session.rank());
            let remote = leads.then(|| in_world(remote).get(remote_leader as u32));
            let remote = remote.flatten().filter(|rank| *rank != Group::OUTSIDER);
            meet(scope, &members, leader, 0, remote.map(|rank| (rank, 0)));
        }
    }
}

/// # Safety
/// The arguments are what the standard demands of `MPI_Comm_create_group`.
pub unsafe fn of_group(scope: &mut Scope, group: mpi_sys::MPI_Group, tag: c_int) {
    if scope.state.control.steers {
        // SAFETY: by the contract.
        meet(scope, &unsafe { in_world(group) }, 0, tag as u64, None);
    }
}

/// # Safety
/// The arguments are what the standard demands of `MPI_Intercomm_create`.
pub unsafe fn of_two_groups(
    scope: &mut Scope,
    (local, leader): (MPI_Comm, c_int),
    (bridge, remote_leader, tag): (MPI_Comm, c_int, c_int),
) {
    if scope.state.control.steers {
        // SAFETY: by the contract, under which the bridge is valid at the leader.
        unsafe {
            let local = scope.comm(local);
            let remote = (local.rank == leader).then(|| scope.comm(bridge).peer(remote_leader));
            let remote = remote.and_then(|peer| Some((peer.rank()?, tag as u64)));
            let (members, topic) = (&local.description.members, local.id().0);
            meet(scope, members, leader, topic, remote);
        }
    }
}

/// `remote` is the other group's leader, and their topic. Members in other jobs take no part.
fn meet(scope: &mut Scope, members: &Group, leader: c_int, topic: u64, remote: Option<(u32, u64)>) {
    let own = scope.state.session.rank();
    let is_ours = |member: &u32| *member != Group::OUTSIDER;
    let leader = members.get(leader as u32).filter(is_ours);
    let Some(leader) = leader.filter(|_| members.position(own).is_some()) else {
        return;
    };
    if own != leader {
        return signal(scope, &[leader], &[leader], topic);
    }
    let others: Vec<_> = (members.iter().filter(|it| *it != own && is_ours(it))).collect();
    signal(scope, &[], &others, topic);
    if let Some((other, topic)) = remote {
        signal(scope, &[other], &[other], topic);
    }
    signal(scope, &others, &[], topic);
}

/// Sends and receives empty messages. `topic` keeps the rendezvous of several threads apart.
fn signal(scope: &mut Scope, to: &[u32], from: &[u32], topic: u64) {
    let (tag, private) = (1 + (topic % TAGS) as c_int, scope.state.control.private);
    let mut open = real::Detached::new();
    for (function, peers) in [(Function::Send, to), (Function::Recv, from)] {
        for &peer in peers {
            let envelope = (peer as c_int, tag, private);
            // SAFETY: the communicator is ours, and so is the new request.
            unsafe { open.add(real::post_empty(function, envelope), ()) };
        }
    }
    let waiting = || Waiting::Requests(Vec::new());
    spin(scope, waiting, |_| open.remaining().next().is_none());
}

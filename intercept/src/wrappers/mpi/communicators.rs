//! The table of functions that make and free communicators.

use std::ffi::{c_int, c_void};

use mpi_sys::{MPI_Group, MPI_Info};
use provscope_trace::calls::{CommId, Function};
use provscope_trace::notes::Handle;

use crate::record::contributions::Share;
use crate::record::datatypes::digest_of;
use crate::steer::mpi::scope::Scope;
use crate::steer::mpi::state::Locked;
use crate::steer::mpi::{collectives, rendezvous};
use crate::sys::handles::*;

type Array = *const c_void;

/// Functions that are collective over their first argument, and give a communicator in their last.
macro_rules! from_parent {
    ($($function:ident $name:literal ($($arg:ident: $type:ty),*);)*) => {$(
        recorded!($function $name, (comm: MPI_Comm, $($arg: $type,)* new: *mut MPI_Comm), |scope, real| {
            let share = &mut Share::new(scope.comm(comm));
            let code = collectives::run(scope, share, real);
            made(scope, code, new, Some(share.comm.id()))
        });
    )*};
}

from_parent! {
    CommDup "Comm_dup" ();
    CommDupWithInfo "Comm_dup_with_info" (info: MPI_Info);
    CommSplit "Comm_split" (color: c_int, key: c_int);
    CommSplitType "Comm_split_type" (kind: c_int, key: c_int, info: MPI_Info);
    CommCreate "Comm_create" (group: MPI_Group);
    CartCreate "Cart_create" (dimensions: c_int, sizes: Array, periods: Array, reorder: c_int);
    CartSub "Cart_sub" (remain: Array);
    GraphCreate "Graph_create" (nodes: c_int, index: Array, edges: Array, reorder: c_int);
    DistGraphCreate "Dist_graph_create"
        (n: c_int, sources: Array, degrees: Array, destinations: Array, weights: Array, info: MPI_Info, reorder: c_int);
    DistGraphCreateAdjacent "Dist_graph_create_adjacent"
        (ins: c_int, sources: Array, in_weights: Array, outs: c_int, destinations: Array, out_weights: Array,
         info: MPI_Info, reorder: c_int);
    IntercommMerge "Intercomm_merge" (high: c_int);
}

/// Functions whose participants share no communicator of just themselves.
macro_rules! from_groups {
    ($($function:ident $name:literal ($($arg:ident: $type:ty),*) => $before:expr;)*) => {$(
        recorded!($function $name, ($($arg: $type,)* new: *mut MPI_Comm), |scope, real| {
            $before(&mut *scope);
            let code = rendezvous::block(scope, real);
            made(scope, code, new, None)
        });
    )*};
}

from_groups! {
    CommCreateGroup "Comm_create_group" (comm: MPI_Comm, group: MPI_Group, tag: c_int)
        => |scope| rendezvous::of_group(scope, group, tag);
    IntercommCreate "Intercomm_create"
        (local: MPI_Comm, leader: c_int, bridge: MPI_Comm, remote_leader: c_int, tag: c_int)
        => |scope| rendezvous::of_two_groups(scope, (local, leader), (bridge, remote_leader, tag));
}

#[cfg(mpi4)]
from_groups! {
    CommCreateFromGroup "Comm_create_from_group"
        (group: MPI_Group, tag: Array, info: MPI_Info, handler: mpi_sys::MPI_Errhandler)
        => |scope| {
            crate::sys::errors::note_handler();
            rendezvous::of_group(scope, group, 0)
        };
    IntercommCreateFromGroups "Intercomm_create_from_groups"
        (local: MPI_Group, leader: c_int, remote: MPI_Group, remote_leader: c_int, tag: Array,
         info: MPI_Info, handler: mpi_sys::MPI_Errhandler)
        => |scope| {
            crate::sys::errors::note_handler();
            rendezvous::of_groups(scope, [(local, leader), (remote, remote_leader)])
        };
}

macro_rules! duplicate_later {
    ($function:ident $name:literal ($($arg:ident: $type:ty),*)) => {
        recorded!($function $name, (comm: MPI_Comm, $($arg: $type,)* new: *mut MPI_Comm, request: *mut MPI_Request),
        |scope, real| {
            let parent = scope.comm(comm);
            let code = collectives::post(scope, Share::new(parent.clone()), request, real);
            if code == SUCCESS {
                let session = scope.state.session;
                scope.state.communicators.add_copy(*new, &parent, session);
                scope.count_handle(Handle::Communicator, (*new).0 as usize);
            }
            code
        });
    };
}

duplicate_later!(CommIdup "Comm_idup" ());
#[cfg(mpi4)]
duplicate_later!(CommIdupWithInfo "Comm_idup_with_info" (info: MPI_Info));

// Recorded before it is made, so that the calls of attribute callbacks are recorded after it.
macro_rules! free {
    ($($name:literal),*) => {$(
        export!($name, (comm: *mut MPI_Comm) -> c_int, |caller, next| {
            let Some(handle) = comm.as_ref().copied() else { return next(comm) };
            in_scope!(Function::CommFree, caller, |scope| {
                collectives::before_free(scope, handle);
                scope.leave(SUCCESS);
            });
            let code = next(comm);
            if let Some(mut state) = Locked::if_running().filter(|_| handle != world()) {
                state.communicators.remove(handle);
                state.leaks.freed(Handle::Communicator, handle.0 as usize);
            }
            code
        });
    )*};
}

free!("Comm_free", "Comm_disconnect");

/// Adds the communicator that a call made, unless it failed or left this process out.
unsafe fn made(scope: &mut Scope, code: c_int, new: *mut MPI_Comm, of: Option<CommId>) -> c_int {
    let session = scope.state.session;
    // SAFETY: MPI has just written a communicator or null there.
    unsafe {
        if code == SUCCESS && *new != comm_null() {
            scope.state.communicators.add(*new, of, session);
            scope.count_handle(Handle::Communicator, (*new).0 as usize);
            // The members show in the id of every later call, but the neighbours do not.
            let made = &scope.comm(*new).description;
            scope.call.result = Some(digest_of((&made.sources, &made.destinations)));
        }
    }
    code
}

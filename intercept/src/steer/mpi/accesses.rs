//! Calls on files and windows. A replay checks them, and forces nothing.
//!
//! The unsafe functions here ask that their arguments are what the standard demands of the user.

use std::ffi::c_int;
use std::hash::Hash;

use provscope_trace::calls::Function;
use provscope_trace::notes::{Handle, What};

use super::rendezvous;
use super::scope::Scope;
use super::waiting::{block_in_mpi, block_unsteered};
use crate::record::accesses::{self, Arriving, Awaits};
use crate::record::data::Data;
use crate::record::notes;
use crate::sys::handles::*;

pub type Buffered = (Buffer, i64, MPI_Datatype);

pub fn note(scope: &mut Scope, arguments: impl Hash) {
    scope.state.datatypes.note(arguments);
}

/// Notes a count and a datatype among the arguments.
pub unsafe fn data(scope: &mut Scope, (buffer, count, datatype): Buffered) -> Data {
    note(scope, count);
    // SAFETY: the user's own datatype.
    unsafe { scope.state.datatypes.data(buffer, count, datatype) }
}

/// Notes which file or window the call works on. False if it has no number.
pub fn names(scope: &mut Scope, handle: usize) -> bool {
    let known = scope.state.handles.get(handle);
    note(scope, known.as_ref().map(|(number, _)| *number));
    scope.members =
        (known.clone()).and_then(|(_, comm)| is_collective(scope.call.function).then_some(comm));
    known.is_some()
}

fn is_collective(function: Function) -> bool {
    use Function::*;
    matches!(
        function,
        FileClose | FileSetSize | FileSetView | FileSeekShared | WinFree | WinFence
    ) || matches!(function, FileWriteAll | FileWriteAtAll | FileWriteOrdered)
        || matches!(
            function,
            FileWriteAllBegin | FileWriteAtAllBegin | FileWriteOrderedBegin
        )
        || matches!(function, FileReadAll | FileReadAtAll | FileReadOrdered)
        || matches!(
            function,
            FileReadAllBegin | FileReadAtAllBegin | FileReadOrderedBegin
        )
}

/// Whether it may wait for one rank to post, complete or unlock.
fn waits_for_peer(function: Function) -> bool {
    use Function::*;
    matches!(
        function,
        WinStart | WinComplete | WinWait | WinLock | WinLockAll | WinUnlock
    ) || matches!(function, WinUnlockAll | WinFlush | WinFlushLocal)
        || matches!(function, WinFlushAll | WinFlushLocalAll)
}

/// Notes a datatype that lies in a file or a window, where no offset is an address.
pub unsafe fn pattern(scope: &mut Scope, count: i64, datatype: MPI_Datatype) {
    // SAFETY: the user's own datatype.
    let offsets = unsafe { data(scope, (std::ptr::null_mut(), count, datatype)) }
        .datatype
        .offsets;
    note(scope, offsets);
}

/// Makes a call that gives a new file or window.
pub unsafe fn open(
    scope: &mut Scope,
    comm: MPI_Comm,
    handle: impl FnOnce() -> usize,
    real: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the user's own communicator.
    let comm = unsafe { scope.comm(comm) };
    scope.members = Some(comm.clone());
    let code = make(scope, real);
    if code == SUCCESS {
        let handle = handle();
        scope.state.handles.add(handle, comm);
        scope.count_handle(Handle::Storage, handle);
    }
    code
}

pub fn close(scope: &mut Scope, handle: Option<usize>, real: impl FnOnce() -> c_int) -> c_int {
    if let Some(handle) = handle {
        names(scope, handle);
        scope.state.handles.remove(handle);
        scope.state.leaks.freed(Handle::Storage, handle);
    }
    make(scope, real)
}

/// Notes the data itself too.
pub unsafe fn gives(scope: &mut Scope, given: Buffered) -> Data {
    // SAFETY: MPI is about to read this data.
    unsafe {
        let data = data(scope, given);
        gives_data(scope, &data);
        data
    }
}

/// False if the data could not be hashed.
pub unsafe fn gives_data(scope: &mut Scope, data: &Data) -> bool {
    // SAFETY: MPI is about to read this data.
    let hash = unsafe { accesses::hash(data, None) };
    match hash {
        Some(hash) => note(scope, hash),
        // A digest without the hash would differ from one with it.
        None => _ = scope.state.datatypes.take_arguments(),
    }
    hash.is_some()
}

/// Makes a call that may wait for other ranks.
pub fn make(scope: &mut Scope, real: impl FnOnce() -> c_int) -> c_int {
    if let Some(comm) = scope.members.as_ref().filter(|_| scope.state.recorded) {
        notes::add(None, What::Joined(comm.id()));
    }
    scope.announce();
    if !scope.state.control.steers {
        return scope.state.unlocked(real);
    }
    if let Some(members) = scope.members.take() {
        rendezvous::of_members(scope, &members);
    }
    match waits_for_peer(scope.call.function) {
        true => block_unsteered(&mut scope.state, real),
        false => block_in_mpi(&mut scope.state, None, real),
    }
}

/// Makes a call that starts to fetch data, which `awaits` will complete.
pub fn fetch(
    scope: &mut Scope,
    arriving: Arriving,
    awaits: impl FnOnce() -> Awaits,
    real: impl FnOnce() -> c_int,
) -> c_int {
    let code = make(scope, real);
    if code == SUCCESS {
        scope.state.pending.add(awaits(), arriving);
    }
    code
}

/// Makes a call that completes the fetches which wait for it.
pub unsafe fn complete(scope: &mut Scope, awaits: Awaits, real: impl FnOnce() -> c_int) -> c_int {
    let code = make(scope, real);
    if code == SUCCESS {
        // SAFETY: MPI has just completed them.
        scope.call.result = unsafe { scope.state.pending.arrived(awaits, None) };
    }
    code
}

/// Makes a call that gives a status, and lets `hash` see it even if the user ignores it.
pub unsafe fn with_status(
    scope: &mut Scope,
    given: *mut MPI_Status,
    real: impl FnOnce(*mut MPI_Status) -> c_int,
    hash: impl FnOnce(&mut Scope, &MPI_Status) -> Option<u64>,
) -> c_int {
    let mut own = blank();
    let status = if given == status_ignore() {
        &raw mut own
    } else {
        given
    };
    let code = make(scope, || real(status));
    if code == SUCCESS {
        // SAFETY: MPI has just written the status.
        scope.call.result = hash(scope, unsafe { &*status });
    }
    code
}

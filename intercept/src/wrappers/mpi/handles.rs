//! Functions that make and free local objects. They stay out of the log, and only leaks are counted.

use std::ffi::{c_int, c_void};

use mpi_sys::{MPI_Group, MPI_Op};
use provscope_trace::notes::Handle;

use crate::steer::mpi::state::Locked;
use crate::sys::handles::*;

type Array = *const c_void;

pub(super) fn made(
    kind: Handle,
    caller: usize,
    code: c_int,
    handle: impl FnOnce() -> Option<usize>,
) -> c_int {
    if code == SUCCESS
        && let Some(mut state) = Locked::if_running()
        && let Some(handle) = handle()
    {
        let session = state.session;
        if let Some(source) = state.sites.find(caller, session) {
            state.leaks.made(kind, handle, source.stack);
        }
    }
    code
}

fn freed(kind: Handle, handle: Option<usize>) {
    if let Some((handle, mut state)) = handle.zip(Locked::if_running()) {
        state.leaks.freed(kind, handle);
    }
}

// A datatype that is never committed is only a part of others, and is left out.
export!("Type_commit", (datatype: *mut MPI_Datatype) -> c_int, |caller, next| {
    made(Handle::Datatype, caller, next(datatype), || Some((*datatype).0 as usize))
});

macro_rules! group_makers {
    ($($name:literal ($($arg:ident: $type:ty),*);)*) => {$(
        export!($name, ($($arg: $type,)* new: *mut MPI_Group) -> c_int, |caller, next| {
            let handle = || (*new != mpi_sys::RSMPI_GROUP_EMPTY).then_some((*new).0 as usize);
            made(Handle::Group, caller, next($($arg,)* new), handle)
        });
    )*};
}

group_makers! {
    "Comm_group" (comm: MPI_Comm);
    "Group_incl" (group: MPI_Group, count: c_int, ranks: Array);
    "Group_excl" (group: MPI_Group, count: c_int, ranks: Array);
    "Group_range_incl" (group: MPI_Group, count: c_int, ranges: Array);
    "Group_range_excl" (group: MPI_Group, count: c_int, ranges: Array);
    "Group_union" (first: MPI_Group, second: MPI_Group);
    "Group_intersection" (first: MPI_Group, second: MPI_Group);
    "Group_difference" (first: MPI_Group, second: MPI_Group);
}

export!("Group_free", (group: *mut MPI_Group) -> c_int, |_, next| {
    freed(Handle::Group, group.as_ref().map(|it| it.0 as usize));
    next(group)
});

export!("Op_free", (op: *mut MPI_Op) -> c_int, |_, next| {
    freed(Handle::Operator, op.as_ref().map(|it| it.0 as usize));
    next(op)
});

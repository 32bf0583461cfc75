//! The table of partitioned transfers. The program holds MPI's own requests for them.

use std::ffi::c_int;

use mpi_sys::{MPI_Count, MPI_Info};
use provscope_trace::calls::Function;

use crate::record::accesses::{Partitions, hash};
use crate::record::data::Data;
use crate::record::requests::{Work, key_of};
use crate::steer::mpi::accesses::{data, gives_data, make, note};
use crate::steer::mpi::completion::{Flag, poll};
use crate::steer::mpi::scope::Scope;
use crate::steer::mpi::transfers::persist;
use crate::sys::handles::*;

macro_rules! makers {
    ($($function:ident $name:literal)*) => {$(
        recorded!($function $name,
        (buffer: Buffer, partitions: c_int, count: MPI_Count, datatype: MPI_Datatype, peer: c_int, tag: c_int,
         comm: MPI_Comm, info: MPI_Info, request: *mut MPI_Request),
        |scope, real| {
            let envelope = scope.comm(comm).envelope(peer, tag);
            note(scope, (envelope, partitions));
            let used = if peer == PROC_NULL { 0 } else { i64::from(partitions) };
            let work = Work::Partitioned(Partitions {
                all: data(scope, (buffer, count.saturating_mul(used), datatype)),
                count: used,
                receives: Function::$function == Function::PrecvInit,
            });
            let code = make(scope, real);
            persist(scope, work, code, request)
        });
    )*};
}

makers!(PsendInit "Psend_init" PrecvInit "Precv_init");

fn partition(scope: &Scope, request: MPI_Request, index: c_int) -> Option<Data> {
    match &scope.state.requests.get(key_of(request))?.work {
        Work::Partitioned(partitions) => partitions.get(index),
        _ => None,
    }
}

unsafe fn ready(
    scope: &mut Scope,
    request: MPI_Request,
    indices: impl IntoIterator<Item = c_int>,
    real: impl FnOnce() -> c_int,
) -> c_int {
    for index in indices {
        note(scope, index);
        // SAFETY: MPI is about to read this partition.
        if !partition(scope, request, index).is_some_and(|data| unsafe { gives_data(scope, &data) })
        {
            break;
        }
    }
    make(scope, real)
}

recorded!(Pready "Pready", (index: c_int, request: MPI_Request), |scope, real| {
    ready(scope, request, [index], real)
});

recorded!(PreadyRange "Pready_range", (first: c_int, last: c_int, request: MPI_Request), |scope, real| {
    ready(scope, request, first..=last, real)
});

recorded!(PreadyList "Pready_list", (len: c_int, list: *const c_int, request: MPI_Request), |scope, real| {
    let len = if list.is_null() { 0 } else { len.max(0) as usize };
    ready(scope, request, (0..len).map(|at| *list.add(at)), real)
});

// The program may use a partition, and overwrite it, as soon as it has arrived.
recorded!(Parrived "Parrived", (request: MPI_Request, index: c_int, flag: Flag), |scope, real| {
    note(scope, index);
    let code = poll(scope, flag, real);
    if !scope.call.completed.is_empty() {
        scope.call.result = partition(scope, request, index).and_then(|data| hash(&data, None));
    }
    code
});

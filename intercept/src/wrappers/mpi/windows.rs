//! The table of one-sided communication.

use std::ffi::{c_int, c_void};

use mpi_sys::{MPI_Aint, MPI_Group, MPI_Info, MPI_Op, MPI_Win};

use crate::record::accesses::{Arriving, Awaits};
use crate::record::data::Data;
use crate::record::requests::key_of;
use crate::steer::mpi::accesses::{
    Buffered, close, complete, data, fetch, gives, make, names, note, open, pattern,
};
use crate::steer::mpi::completion::{Flag, poll};
use crate::steer::mpi::scope::Scope;
use crate::sys::handles::*;

type Any = *mut c_void;
type Type = MPI_Datatype;

unsafe extern "C" {
    safe fn provscope_overwrites(op: MPI_Op) -> bool;
    safe fn provscope_reads_only(op: MPI_Op) -> bool;
}

/// A target reads its window with plain loads, so no call shows which of two updates came last.
fn note_race(scope: &Scope) {
    (scope.state.session).uncontrolled("the order of one-sided updates");
}

fn awaits(window: MPI_Win, target: Option<c_int>) -> Awaits {
    Awaits::Window(window.0 as usize, target)
}

macro_rules! synchronisations {
    ($($function:ident $name:literal ($($arg:ident: $type:ty),*) $target:expr;)*) => {$(
        recorded!($function $name, ($($arg: $type,)* window: MPI_Win), |scope, real| {
            names(scope, window.0 as usize);
            note(scope, $target);
            complete(scope, awaits(window, $target), real)
        });
    )*};
}

const ALL: Option<c_int> = None;

synchronisations! {
    WinFence "Win_fence" (hints: c_int) ALL;
    WinComplete "Win_complete" () ALL;
    WinUnlock "Win_unlock" (target: c_int) Some(target);
    WinUnlockAll "Win_unlock_all" () ALL;
    WinFlush "Win_flush" (target: c_int) Some(target);
    WinFlushLocal "Win_flush_local" (target: c_int) Some(target);
    WinFlushAll "Win_flush_all" () ALL;
    WinFlushLocalAll "Win_flush_local_all" () ALL;
}

recorded!(WinFree "Win_free", (window: *mut MPI_Win), |scope, real| {
    close(scope, window.as_ref().map(|window| window.0 as usize), real)
});
recorded!(WinWait "Win_wait", (window: MPI_Win), |scope, real| make(scope, real));
recorded!(WinTest "Win_test", (window: MPI_Win, flag: Flag), |scope, real| poll(scope, flag, real));
recorded!(WinStart "Win_start", (group: MPI_Group, hints: c_int, window: MPI_Win), |scope, real| make(scope, real));
recorded!(WinLock "Win_lock", (kind: c_int, target: c_int, hints: c_int, window: MPI_Win), |scope, real| {
    note(scope, target);
    note_race(scope);
    make(scope, real)
});
recorded!(WinLockAll "Win_lock_all", (hints: c_int, window: MPI_Win), |scope, real| {
    note_race(scope);
    make(scope, real)
});

/// Notes where in which target's window the data goes. False if there is no target.
unsafe fn aims(
    scope: &mut Scope,
    (window, target, at): (MPI_Win, c_int, MPI_Aint),
    count: i64,
    datatype: Type,
) -> bool {
    // A window with no number may be dynamic, and its displacements are then addresses.
    if target != PROC_NULL && names(scope, window.0 as usize) {
        note(scope, (target, at));
        // SAFETY: the user's own datatype.
        unsafe { pattern(scope, count, datatype) };
    }
    target != PROC_NULL
}

unsafe fn combines(scope: &mut Scope, from: Buffered, op: MPI_Op) {
    let (overwrites, reads_only) = (provscope_overwrites(op), provscope_reads_only(op));
    note(scope, (operator(op) as u8, overwrites, reads_only));
    // SAFETY: MPI reads this data, unless the operator says otherwise.
    if !reads_only && (unsafe { gives(scope, from) }.datatype.has_floats || overwrites) {
        note_race(scope);
    }
}

unsafe fn gets(
    scope: &mut Scope,
    data: Data,
    (window, target, request): (MPI_Win, c_int, Option<*mut MPI_Request>),
    real: impl FnOnce() -> c_int,
) -> c_int {
    let awaited = || match request {
        // SAFETY: MPI has just written the request.
        Some(request) => Awaits::Request(key_of(unsafe { *request })),
        None => awaits(window, Some(target)),
    };
    let from = Some((window.0 as usize, target));
    fetch(scope, Arriving { data, from }, awaited, real)
}

/// The four transfers, with or without a request. `n` and `t` are counts and datatypes.
macro_rules! transfers {
    ($suffix:literal; $put:ident $put_name:literal $get:ident $get_name:literal $add:ident $add_name:literal
     $swap:ident $swap_name:literal $($request:ident)?) => {
        recorded!($put concat!($put_name, $suffix),
        (from: Buffer, n: Count, t: Type, target: c_int, at: MPI_Aint, tn: Count, tt: Type, window: MPI_Win
         $(, $request: Any)?),
        |scope, real| {
            if aims(scope, (window, target, at), tn as _, tt) {
                gives(scope, (from, n as _, t));
            }
            make(scope, real)
        });
        recorded!($add concat!($add_name, $suffix),
        (from: Buffer, n: Count, t: Type, target: c_int, at: MPI_Aint, tn: Count, tt: Type, op: MPI_Op,
         window: MPI_Win $(, $request: Any)?),
        |scope, real| {
            if aims(scope, (window, target, at), tn as _, tt) {
                combines(scope, (from, n as _, t), op);
            }
            make(scope, real)
        });
        recorded!($get concat!($get_name, $suffix),
        (to: Buffer, n: Count, t: Type, target: c_int, at: MPI_Aint, tn: Count, tt: Type, window: MPI_Win
         $(, $request: *mut MPI_Request)?),
        |scope, real| match aims(scope, (window, target, at), tn as _, tt) {
            true => {
                let data = data(scope, (to, n as _, t));
                gets(scope, data, (window, target, [$(Some($request),)? None][0]), real)
            }
            false => make(scope, real),
        });
        recorded!($swap concat!($swap_name, $suffix),
        (from: Buffer, n: Count, t: Type, to: Buffer, rn: Count, rt: Type, target: c_int, at: MPI_Aint,
         tn: Count, tt: Type, op: MPI_Op, window: MPI_Win $(, $request: *mut MPI_Request)?),
        |scope, real| match aims(scope, (window, target, at), tn as _, tt) {
            true => {
                let data = data(scope, (to, rn as _, rt));
                combines(scope, (from, n as _, t), op);
                gets(scope, data, (window, target, [$(Some($request),)? None][0]), real)
            }
            false => make(scope, real),
        });
    };
}

macro_rules! table {
    ($suffix:literal) => {
        transfers!($suffix; Put "Put" Get "Get" Accumulate "Accumulate" GetAccumulate "Get_accumulate");
        transfers!($suffix; Rput "Rput" Rget "Rget" Raccumulate "Raccumulate"
                   RgetAccumulate "Rget_accumulate" request);
        recorded!(WinCreate concat!("Win_create", $suffix),
        (base: Any, size: MPI_Aint, unit: Displacement, info: MPI_Info, comm: MPI_Comm, window: *mut MPI_Win),
        |scope, real| {
            note(scope, (size, unit as i64));
            open(scope, comm, || (*window).0 as usize, real)
        });
        recorded!(WinAllocate concat!("Win_allocate", $suffix),
        (size: MPI_Aint, unit: Displacement, info: MPI_Info, comm: MPI_Comm, base: Any, window: *mut MPI_Win),
        |scope, real| {
            note(scope, (size, unit as i64));
            open(scope, comm, || (*window).0 as usize, real)
        });
    };
}
in_both_widths!(table, Displacement);

recorded!(FetchAndOp "Fetch_and_op",
(from: Buffer, to: Buffer, t: Type, target: c_int, at: MPI_Aint, op: MPI_Op, window: MPI_Win),
|scope, real| match aims(scope, (window, target, at), 1, t) {
    true => {
        let data = data(scope, (to, 1, t));
        combines(scope, (from, 1, t), op);
        gets(scope, data, (window, target, None), real)
    }
    false => make(scope, real),
});

recorded!(CompareAndSwap "Compare_and_swap",
(from: Buffer, expected: Buffer, to: Buffer, t: Type, target: c_int, at: MPI_Aint, window: MPI_Win),
|scope, real| match aims(scope, (window, target, at), 1, t) {
    true => {
        let data = data(scope, (to, 1, t));
        gives(scope, (from, 1, t));
        gives(scope, (expected, 1, t));
        gets(scope, data, (window, target, None), real)
    }
    false => make(scope, real),
});

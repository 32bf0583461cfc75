//! The start and the end of MPI, its clock, and what is watched but not recorded.

use std::ffi::{c_int, c_void};

use provscope_trace::calls::Function;
use provscope_trace::notes::Handle;
use provscope_trace::rank::End;

use crate::record::endings;
use crate::steer::mpi::state::Locked;
use crate::steer::mpi::{clock, lifecycle};
use crate::sys::handles::*;
use crate::sys::{errors, real};

export!("Init", (argc: *mut c_int, argv: *mut c_void) -> c_int, |caller, next| {
    init(Function::Init, caller, || next(argc, argv))
});

export!("Init_thread", (argc: *mut c_int, argv: *mut c_void, required: c_int, provided: *mut c_int) -> c_int,
|caller, next| init(Function::InitThread, caller, || next(argc, argv, required, provided)));

#[cfg(mpi4)]
export!("Session_init", (info: mpi_sys::MPI_Info, handler: mpi_sys::MPI_Errhandler, new: *mut c_void) -> c_int,
|caller, next| init(Function::SessionInit, caller, || next(info, handler, new)));

fn init(function: Function, caller: usize, real: impl FnOnce() -> c_int) -> c_int {
    lifecycle::prepare();
    in_scope!(function, caller, |scope| {
        let code = lifecycle::init(scope, real);
        return scope.leave(code);
    });
    real()
}

recorded!(Finalize "Finalize", (), |scope, real| lifecycle::finalize(scope, real));

#[cfg(mpi4)]
recorded!(SessionFinalize "Session_finalize", (session: *mut c_void), |scope, real| {
    lifecycle::finalize(scope, real)
});

recorded!(Abort "Abort", (comm: MPI_Comm, code: c_int), |scope, real| {
    scope.state.session.update(|info| info.end = End::Aborted(code));
    endings::note_exit(code);
    scope.block(real)
});

export!("Wtime", () -> f64, |caller, next| {
    in_scope!(Function::Wtime, caller, |scope| {
        let time = clock::wtime(scope, next());
        scope.leave(SUCCESS);
        return time;
    });
    clock::read(next(), None)
});

export!("Comm_set_errhandler", (comm: MPI_Comm, handler: mpi_sys::MPI_Errhandler) -> c_int, |_, next| {
    errors::note_handler();
    next(comm, handler)
});

// A request may still have to hash or post with the datatype, which is then freed later.
export!("Type_free", (datatype: *mut MPI_Datatype) -> c_int, |_, next| {
    let Some(mut state) = Locked::if_running().filter(|_| !datatype.is_null()) else {
        return next(datatype);
    };
    state.leaks.freed(Handle::Datatype, (*datatype).0 as usize);
    let (unused, is_deferred) = (state.datatypes.take_unused(), state.datatypes.defer_free(*datatype));
    drop(state);
    for mut handle in unused {
        real::type_free(&mut handle);
    }
    if is_deferred {
        *datatype = datatype_null();
        return SUCCESS;
    }
    next(datatype)
});

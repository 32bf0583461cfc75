//! The start and the end of MPI, and its clock.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fmt::Display;

use mpi_sys as sys;
use provscope_trace::calls::Function;
use provscope_trace::manifest::env;
use provscope_trace::rank::End;

use crate::record::sites::each_loaded;
use crate::session::{self, say};
use crate::steer::mpi::clock;
use crate::steer::mpi::scope::Scope;
use crate::steer::mpi::state::State;
use crate::sys::handles::*;

/// The exit status of a job that is refused.
pub const REFUSED: c_int = 2;

export!("Init", (argc: *mut c_int, argv: *mut c_void) -> c_int, |caller, next| {
    init(Function::Init, caller, || next(argc, argv))
});

export!("Init_thread", (argc: *mut c_int, argv: *mut c_void, required: c_int, provided: *mut c_int) -> c_int,
|caller, next| init(Function::InitThread, caller, || next(argc, argv, required, provided)));

recorded!(Finalize "Finalize", (), |scope, real| {
    scope.announce();
    scope.finish_replay();
    while scope.state.copies.remaining().next().is_some() {
        scope.state.unlocked(std::thread::yield_now);
    }
    scope.state.requests.free_spares();
    let code = scope.state.unlocked(real);
    State::stop();
    scope.state.session.update(|info| info.finalized = true);
    code
});

recorded!(Abort "Abort", (comm: MPI_Comm, code: c_int), |scope, real| {
    scope.state.session.update(|info| info.end = End::Aborted(code));
    scope.block(real)
});

export!("Wtime", () -> f64, |caller, next| {
    in_scope!(Function::Wtime, caller, |scope| {
        let time = clock::read(next(), scope.recorded_time());
        scope.call.clock = Some(time);
        scope.leave(SUCCESS);
        return time;
    });
    clock::read(next(), None)
});

fn init(function: Function, caller: usize, real: impl FnOnce() -> c_int) -> c_int {
    if std::env::var_os(env::RECORD).is_some() {
        refuse_two_mpis();
    }
    let Some(session) = session::start() else {
        if std::env::var_os(env::RECORD)
            .and(std::env::var_os(env::REPLAY))
            .is_some()
        {
            refuse("a replay that cannot write its run cannot go on");
        }
        return real();
    };
    if State::start(session) {
        in_scope!(function, caller, |scope| {
            return start(scope, real);
        });
    }
    real()
}

fn start(scope: &mut Scope, real: impl FnOnce() -> c_int) -> c_int {
    let session = scope.state.session;
    session.give_up_guessed_rank();
    let code = scope.block(real);
    if code != SUCCESS {
        State::stop();
        return scope.leave(code);
    }
    // SAFETY: MPI has started.
    unsafe {
        if output(|parent| sys::PMPI_Comm_get_parent(parent)) != comm_null() {
            session.leave_run();
            State::stop();
            return code;
        }
        let world = scope.comm(world());
        let size = world.size() as u32;
        session.take_rank(world.rank as u32, size, library_version());
        if let Some(original) = session.original() {
            scope.begin_replay(original, size);
        }
    }
    scope.leave(code)
}

fn library_version() -> String {
    let mut text = vec![0 as c_char; sys::MPI_MAX_LIBRARY_VERSION_STRING as usize + 1];
    // SAFETY: `text` has the room that MPI asks for, and a zero after it.
    let text = unsafe {
        sys::PMPI_Get_library_version(text.as_mut_ptr(), &mut 0);
        CStr::from_ptr(text.as_ptr()).to_string_lossy()
    };
    let first = text.split([',', '\n']).next().unwrap_or_default();
    first.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The handles of one MPI would crash the other.
fn refuse_two_mpis() {
    let mut found = Vec::new();
    each_loaded(&mut |loaded| {
        let path = loaded.name.to_string_lossy();
        let name = path.rsplit('/').next().unwrap_or_default();
        if name.starts_with("libmpi.so") || name.starts_with("libmpich.so") {
            found.push(name.to_owned());
        }
    });
    if let [one, other, ..] = &found[..] {
        refuse(format_args!(
            "the program and libprovscope.so were built for different MPIs ({one} and {other}); \
             set PROVSCOPE_MPICC to the program's mpicc"
        ));
    }
}

/// Ends the process, without running the program's exit handlers.
pub fn refuse(reason: impl Display) -> ! {
    say(reason);
    // SAFETY: always allowed.
    unsafe { libc::_exit(REFUSED) }
}

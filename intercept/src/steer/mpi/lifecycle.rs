//! The start and the end of MPI, which choose the policy and turn the steering on and off.

use std::env::var_os;
use std::ffi::{CStr, c_char, c_int};
use std::path::Path;

use mpi_sys as sys;
use provscope_trace::calls::CommId;
use provscope_trace::format::RunReader;
use provscope_trace::manifest::env;
use provscope_trace::mpi_library::is_mpi_library;
use provscope_trace::rank::ReplayTally;

use super::scope::Scope;
use super::state::State;
use super::{clock, collectives, watcher};
use crate::policy::snapshot::OpenCollective;
use crate::policy::{Counterpart, Original, Replay};
use crate::sys::handles::*;
use crate::sys::loader::each_loaded;
use crate::sys::process::{exit_refused, refuse, say};
use crate::sys::real;
use crate::{blocks, session};

/// Stands for the communicator of `MPI_Finalize`.
const FINALIZE: CommId = CommId(1);

/// Starts the session and the rank's state. False if `MPI_Init` is not to be recorded.
pub fn prepare() -> bool {
    let is_asked = var_os(env::RECORD).is_some();
    if is_asked {
        refuse_two_mpis();
    }
    let session = session::start();
    if session.is_none() && is_asked && var_os(env::REPLAY).is_some() {
        refuse("a replay that cannot write its run cannot go on");
    }
    session.is_some_and(State::start)
}

/// `MPI_Init`, which `real` makes.
pub fn init(scope: &mut Scope, real: impl FnOnce() -> c_int) -> c_int {
    let session = scope.state.session;
    session.give_up_guessed_rank();
    let code = scope.block(real);
    if code != SUCCESS {
        State::stop();
        return scope.leave(code);
    }
    // SAFETY: MPI has just started.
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
            begin_replay(&mut scope.state, original, size);
            scope.step.original = Some(Counterpart {
                index: 0,
                in_order: true,
            });
        }
    }
    scope.leave(code)
}

/// Opens the original. If any rank cannot, all exit.
///
/// # Safety
/// MPI has just started, and all ranks call this.
unsafe fn begin_replay(state: &mut State, run: &Path, size: u32) {
    let session = state.session;
    let rank = session.rank() as c_int;
    let opened = open_original(run, session.rank(), size);
    let failing = if opened.is_err() { rank } else { c_int::MAX };
    let without_choices = !opened.as_ref().is_ok_and(Original::has_choices);
    let mut own = [failing, without_choices.into()];
    let mut least = own;
    let (from, to) = (own.as_mut_ptr().cast(), least.as_mut_ptr().cast());
    // SAFETY: two integers each, and every rank makes these calls.
    unsafe {
        real::allreduce(from, to, 2, sys::RSMPI_INT32_T, sys::RSMPI_MIN, world());
        let [first_failing, without_choices] = least;
        let original = match opened {
            Ok(original) if first_failing == c_int::MAX => original,
            opened => {
                if let Some(reason) = opened.err().filter(|_| first_failing == rank) {
                    say(format_args!("cannot replay {}: {reason}", run.display()));
                }
                real::finalize();
                exit_refused()
            }
        };
        let forces_clock = !session.settings.live_clock;
        if let Some(first) = original.first_clock().filter(|_| forces_clock) {
            clock::start(first, real::wtime());
        }
        let tally = ReplayTally {
            faithful: true,
            original_end: original.info.end,
            original_uncontrolled: original.info.uncontrolled.keys().cloned().collect(),
            ..ReplayTally::default()
        };
        session.update(|info| info.replay = Some(tally));
        state.records_accesses = original.info.accesses.is_some();
        state.policy = Replay::new(original, forces_clock).into();
        if without_choices == 0 {
            state.control.steers = true;
            real::comm_dup(world(), &mut state.control.private);
            let level = output(|level| sys::PMPI_Query_thread(level));
            state.control.concurrent = level == sys::RSMPI_THREAD_MULTIPLE;
            watcher::start(session, size);
        }
    }
}

/// The error says what is wrong, and the remedy.
fn open_original(run: &Path, rank: u32, size: u32) -> Result<Original, String> {
    let run = RunReader::open(run).map_err(|error| error.to_string())?;
    let again = |problem: &dyn std::fmt::Display| format!("{problem}; copy or record it again");
    let files = run.rank(rank).map_err(|error| again(&error))?;
    let info = files.info().map_err(|error| again(&error))?;
    if info.size != size {
        let recorded = info.size;
        return Err(format!(
            "it has {recorded} ranks and this job has {size}; launch {recorded}"
        ));
    }
    let log = files.calls().map_err(|error| again(&error))?;
    (files.check().and(log.ending().check())).map_err(|problem| again(&problem))?;
    let by_position = blocks::traced() && !info.modules.is_empty();
    let original = Original::new(info, &log, by_position).map_err(|problem| again(&problem))?;
    if by_position {
        blocks::follow().map_err(|problem| again(&problem))?;
    }
    Ok(original)
}

/// `MPI_Finalize`, which `real` makes.
pub fn finalize(scope: &mut Scope, real: impl FnOnce() -> c_int) -> c_int {
    scope.announce();
    if scope.state.control.steers {
        stop_steering(scope);
    }
    while scope.state.copies.remaining().next().is_some() {
        scope.state.unlocked(std::thread::yield_now);
    }
    scope.state.requests.free_spares();
    let code = scope.state.unlocked(real);
    State::stop();
    scope.state.session.update(|info| info.finalized = true);
    code
}

/// Waits for all ranks first, since any of them may still need the judge and a release.
fn stop_steering(scope: &mut Scope) {
    let last = OpenCollective {
        comm: FINALIZE,
        sequence: 0,
        // SAFETY: the world is a communicator.
        size: unsafe { scope.comm(world()) }.size(),
        needs_all: true,
    };
    scope.state.control.traffic.collectives.enter(FINALIZE, 0);
    collectives::barrier(scope, scope.state.control.private, last, true);
    let state = &mut *scope.state;
    state.control.barriers.sweep();
    for key in state.requests.keys_where(|it| it.steering.abandoned) {
        state.requests.free(key);
    }
    // SAFETY: the communicator is ours, and no longer used.
    unsafe { real::comm_free(&mut state.control.private) };
    state.control.steers = false;
    watcher::clean_up(state.session);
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
        let name = String::from_utf8_lossy(loaded.file_name());
        if is_mpi_library(&name) {
            found.push(name.into_owned());
        }
    });
    if let [one, other, ..] = &found[..] {
        refuse(format_args!(
            "the program and libprovscope.so were built for different MPIs ({one} and {other}); \
             set PROVSCOPE_MPICC to the program's mpicc"
        ));
    }
}

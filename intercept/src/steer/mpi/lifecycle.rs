//! The start and the end of MPI, which choose the policy and turn the steering on and off.

use std::env::var_os;
use std::ffi::{CStr, c_char, c_int};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mpi_sys as sys;
use provscope_trace::calls::{CommId, Function};
use provscope_trace::format::RunReader;
use provscope_trace::manifest::env;
use provscope_trace::mpi_library::is_mpi_library;
use provscope_trace::rank::ReplayTally;

use super::scope::Scope;
use super::state::{self, State};
use super::waiting::block_unsteered;
use super::{clock, collectives, watcher};
use crate::policy::snapshot::OpenCollective;
use crate::policy::{Counterpart, Original, Replay};
use crate::record::notes::children;
use crate::record::{endings, notes};
use crate::steer::readings;
use crate::sys::handles::*;
use crate::sys::loader::each_loaded;
use crate::sys::process::{exit_refused, refuse, say};
use crate::sys::{job, real};
use crate::{blocks, session};

/// Stands for the communicator of `MPI_Finalize`.
const FINALIZE: CommId = CommId(1);
const AFTER_THE_END: &str = "MPI calls in a session that outlasts or follows the first use of MPI";

/// Set once the call that ends MPI is about to be made.
static ENDING: AtomicBool = AtomicBool::new(false);

pub fn is_ending() -> bool {
    ENDING.load(Relaxed)
}

/// Starts the session and the rank's state, if this is the first call that starts MPI.
pub fn prepare() {
    if var_os(env::RECORD).is_none() {
        return;
    }
    refuse_two_mpis();
    match session::start() {
        Some(session) if is_ending() => session.uncontrolled(AFTER_THE_END),
        Some(session) => {
            notes::start();
            notes::hand_over(session);
            State::start(session);
            endings::watch();
        }
        // The other ranks would wait for this one's word on the original.
        None if var_os(env::REPLAY).is_some() => exit_refused(),
        None => {}
    }
}

/// `MPI_Init` or `MPI_Session_init`, which `real` makes.
pub fn init(scope: &mut Scope, real: impl FnOnce() -> c_int) -> c_int {
    let (session, is_first) = (scope.state.session, scope.state.openings == 0);
    let is_session = scope.call.function == Function::SessionInit;
    if is_first {
        session.give_up_guessed_rank();
    }
    let code = scope.block(|| children::excusing(real));
    if code != SUCCESS {
        if is_first {
            State::stop();
        }
        return code;
    }
    scope.state.openings += 1;
    if !is_session {
        job::set_has_world(true);
    }
    if is_first {
        // SAFETY: MPI has just started.
        unsafe { join_run(scope, is_session) };
    }
    code
}

unsafe fn join_run(scope: &mut Scope, is_session: bool) {
    let session = scope.state.session;
    // SAFETY: MPI has just started.
    unsafe {
        if is_session {
            job::open_session();
        } else if output(|parent| sys::PMPI_Comm_get_parent(parent)) != comm_null() {
            session.leave_run();
            return State::stop();
        } else {
            scope.comm(world());
        }
        let (rank, size) = job::rank_and_size();
        session.take_rank(rank, size, library_version());
        // Each session has a thread level of its own.
        let level = || output(|level| sys::PMPI_Query_thread(level));
        let is_multiple = job::has_own_session() || level() == sys::RSMPI_THREAD_MULTIPLE;
        if is_multiple {
            session.update(|info| info.is_thread_multiple = true);
        }
        endings::questions::start(session, || !state::is_running());
        if let Some(original) = session.original() {
            begin_replay(&mut scope.state, original, size, is_multiple);
            scope.step.original = Some(Counterpart {
                index: 0,
                in_order: true,
            });
        }
    }
}

/// Opens the original. If any rank cannot, all exit.
///
/// # Safety
/// MPI has just started, and all ranks call this.
unsafe fn begin_replay(state: &mut State, run: &Path, size: u32, is_multiple: bool) {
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
        let mut private = job::new_world();
        real::allreduce(from, to, 2, sys::RSMPI_INT32_T, sys::RSMPI_MIN, private);
        let [first_failing, without_choices] = least;
        let original = match opened {
            Ok(original) if first_failing == c_int::MAX => original,
            opened => {
                if let Some(reason) = opened.err().filter(|_| first_failing == rank) {
                    say(format_args!("cannot replay {}: {reason}", run.display()));
                }
                real::comm_free(&mut private);
                match job::has_own_session() {
                    true => job::close_session(),
                    false => _ = real::finalize(),
                }
                exit_refused()
            }
        };
        let forces_clock = !session.settings.live_clock;
        if let Some(first) = original.first_clock().filter(|_| forces_clock) {
            clock::start(first, real::wtime());
        }
        if forces_clock {
            readings::follow(run, session.rank(), |_| true);
        }
        let tally = ReplayTally {
            faithful: true,
            original_end: original.info.end,
            original_uncontrolled: original.info.uncontrolled.keys().cloned().collect(),
            ..ReplayTally::default()
        };
        session.update(|info| info.replay = Some(tally));
        state.records_accesses = original.info.accesses.is_some();
        let choices = session
            .settings
            .orders
            .choices
            .iter()
            .filter(|it| it.rank == session.rank());
        state.policy = Replay::new(original, forces_clock).but_for(choices).into();
        if without_choices == 0 {
            state.control.steers = true;
            state.control.private = private;
            state.control.concurrent = is_multiple;
            watcher::start(session, size);
        } else {
            real::comm_free(&mut private);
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
    let has_blocks = blocks::traced() && !info.modules.is_empty();
    let by_position = has_blocks && blocks::follow().map_err(|problem| again(&problem))?;
    Original::new(info, &log, by_position).map_err(|problem| again(&problem))
}

/// `MPI_Finalize` or `MPI_Session_finalize`, which `real` makes.
pub fn finalize(scope: &mut Scope, real: impl FnOnce() -> c_int) -> c_int {
    scope.announce();
    scope.state.openings = scope.state.openings.saturating_sub(1);
    let ends_world = scope.call.function == Function::Finalize;
    if scope.state.openings > 0 && (!ends_world || job::has_own_session()) {
        if ends_world {
            job::set_has_world(false);
        }
        return block_unsteered(&mut scope.state, real);
    }
    if scope.state.openings > 0 {
        scope.state.session.uncontrolled(AFTER_THE_END);
    }
    if scope.state.control.steers {
        stop_steering(scope);
    }
    while scope.state.copies.remaining().next().is_some() {
        scope.state.unlocked(std::thread::yield_now);
    }
    scope.state.requests.free_spares();
    ENDING.store(true, Relaxed);
    // SAFETY: nothing of ours is in use any more.
    unsafe { job::close_session() };
    let code = scope.state.unlocked(|| children::excusing(real));
    scope.state.leaks.finish();
    State::stop();
    scope.state.session.update(|info| info.finalized = true);
    code
}

/// Waits for all ranks first, since any of them may still need the judge and a release.
fn stop_steering(scope: &mut Scope) {
    let last = OpenCollective {
        comm: FINALIZE,
        sequence: 0,
        // SAFETY: MPI is running.
        size: unsafe { job::rank_and_size() }.1 as usize,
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

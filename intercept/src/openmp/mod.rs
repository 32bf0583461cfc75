//! Records and replays the schedule of a program's threads, and cuts their streams into strands.
//!
//! libomp's entry points and `pthread_create` are taken over, so this works on programs that were
//! not rebuilt too. Without a session each of them only passes the call on.
//!
//! ```text
//! name, strand       the pedigree of what a thread is doing
//! region, pthread    where strands begin
//! sharing, turns     chunks and `single`; critical sections, locks and reductions
//! tasks              which thread runs which task
//! log, original      this run's schedule, and the one that is forced
//! monitor            the waits that forcing needs, and their release
//! ```
//!
//! What the main thread's serial code begins is found in the original by its position. Within
//! that, things are found by name.

mod libomp;
mod log;
mod monitor;
mod name;
mod original;
mod pthread;
mod region;
mod sharing;
mod strand;
mod tasks;
mod turns;

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use provscope_trace::schedule::Event;
use provscope_trace::strands::hook;
use provscope_trace::strands::marker::{self, Share};
use provscope_trace::token;

use crate::blocks::strands;
use crate::session;
use name::Kind;

thread_local! {
    /// What a reader of the stream takes the index of its next MPI call to be. The first is for
    /// the main thread's serial stream.
    static NEXT_CALL: [Cell<u64>; 2] = const { [Cell::new(0), Cell::new(0)] };
}

/// To be called before an MPI call with this index in the log is marked in the block stream.
/// `None` in the main thread's serial code. Otherwise, the index of the same call in the original.
#[inline]
pub fn mpi_call(index: u64) -> Option<Option<u64>> {
    if strands::is_muted() {
        return Some(None);
    }
    let strand = strand::current();
    let is_serial = strand.is_none() && strand::on_main_thread();
    let expected = NEXT_CALL.with(|next| next[usize::from(!is_serial)].replace(index + 1));
    if expected != index && crate::blocks::traced() {
        strands::write(&marker::call_shift(index.wrapping_sub(expected) as i64));
    }
    if is_serial {
        return None;
    }
    Some(strand.and_then(|strand| {
        let name = strand.next(Kind::Call);
        strand.log(Event::Call {
            name: name.own,
            index,
        });
        original::get().calls.get(&name.original?).copied()
    }))
}

/// Numbers the threads that call MPI. The main thread is 0.
#[inline]
pub fn thread() -> u32 {
    static COUNT: AtomicU32 = AtomicU32::new(1);
    thread_local! {
        static NUMBER: u32 = if strand::on_main_thread() { 0 } else { COUNT.fetch_add(1, Relaxed) };
    }
    NUMBER.with(|number| *number)
}

/// Closes the schedule logs.
pub fn finish() {
    if let Some(session) = session::get() {
        log::close_all(session);
    }
}

/// [`hook::NAME`].
#[unsafe(no_mangle)]
extern "C" fn provscope_share_1(event: u64, first: u64, second: u64) {
    // A thread that is alone runs a whole loop at once, just as the map has it.
    let write = |token: &[u8]| {
        if strand::in_team().is_some_and(|(_, team)| team.shape().size > 1) {
            strands::write(token);
        }
    };
    match event {
        hook::LOOP => write(&Share::Loop.encode()),
        hook::SINGLE => write(&Share::Single.encode()),
        hook::PIECE => write(&marker::piece(first, second)),
        hook::END => write(&[token::END]),
        hook::HUSH => strands::hush(),
        _ => {
            strands::unhush();
            strands::write(&[first as u8 + 1]);
        }
    }
}

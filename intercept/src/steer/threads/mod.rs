//! Records and replays the schedule of a program's threads, and cuts their streams into strands.
//!
//! libomp's entry points and `pthread_create` are taken over, so this works on programs that were
//! not rebuilt too. Without a session each of them only passes the call on.
//!
//! ```text
//! name, strand       the pedigree of what a thread is doing
//! region, pthread    where strands begin
//! sharing, turns     chunks and `single`; critical sections, locks and reductions
//! calls, mutexes     MPI calls from threads, and their order
//! tasks              which thread runs which task
//! log, original      this run's schedule, and the one that is forced
//! monitor            the waits that forcing needs, and their release
//! ```
//!
//! What the main thread's serial code begins is found in the original by its position. Within
//! that, things are found by name.

mod calls;
mod family;
mod monitor;
mod mutexes;
mod original;
mod pthread;
mod region;
mod scheduler;
mod sharing;
mod strand;
mod task;
mod taskloop;
mod tasks;
mod turns;

use provscope_trace::strands::hook;
use provscope_trace::strands::marker::{self, Share};
use provscope_trace::token;

use crate::blocks::strands;
use crate::session;

pub use crate::record::schedule::close_logs;
pub use calls::{mpi_call, mpi_call_logged, thread};
pub use strand::is_alone;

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
        hook::UNHUSH => {
            strands::unhush();
            strands::write(&[first as u8 + 1]);
        }
        _ if session::get().is_none() => {}
        hook::LOCK => mutexes::before_lock(),
        hook::UNLOCK => mutexes::before_unlock(),
        hook::WAIT => mutexes::let_go(),
        _ => {}
    }
}

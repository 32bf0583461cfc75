//! Ties the MPI calls of all threads to the rank's one log, and to the original's.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use provscope_trace::schedule::Event;
use provscope_trace::strands::marker;

use super::strand::{self, Root};
use super::{mutexes, original};
use crate::blocks::{self, strands};
use crate::record::name::{Kind, Name};
use crate::record::schedule;
use crate::sys::process::on_main_thread;

/// The log index that a reader of the main thread's serial stream will assume for its next call.
static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The same for any other stream.
    static NEXT_INDEX: Cell<u64> = const { Cell::new(0) };
    /// The call in progress.
    static CURRENT: Cell<Option<(Root, Name)>> = const { Cell::new(None) };
}

/// To be called before an MPI call is marked in the block stream, with the log's next index. Gives
/// the index of the same call in the original, if any, or `None` if it is to be found by position.
#[inline(always)]
pub fn mpi_call(index: u64) -> Option<Option<u64>> {
    if strands::is_muted() {
        return Some(None);
    }
    if NEXT_SERIAL.load(Relaxed) == index && strand::is_alone() {
        NEXT_SERIAL.store(index + 1, Relaxed);
        return None;
    }
    call_among_threads(index)
}

fn call_among_threads(index: u64) -> Option<Option<u64>> {
    mutexes::before_mpi_call();
    CURRENT.set(strand::next_name(Kind::Call));
    shift_to(index, index + 1, marker::call_shift);
    let name = CURRENT.get().and_then(|(_, name)| name.original);
    let found = name.and_then(|name| original::get().calls.get(&name).copied());
    if is_serial() {
        return found.map(Some);
    }
    log_index(index);
    Some(found)
}

/// To be called with the index that the call got. It is higher if other threads' returned first.
#[inline(always)]
pub fn mpi_call_logged(index: u64) {
    let as_expected = NEXT_SERIAL.load(Relaxed) == index + 1 && strand::is_alone();
    if !as_expected && shift_to(index + 1, index + 1, marker::call_moved) {
        log_index(index);
    }
}

/// Numbers the threads that call MPI. The main thread is 0.
#[inline]
pub fn thread() -> u32 {
    static COUNT: AtomicU32 = AtomicU32::new(1);
    thread_local! {
        static NUMBER: u32 = if on_main_thread() { 0 } else { COUNT.fetch_add(1, Relaxed) };
    }
    NUMBER.with(|number| *number)
}

#[inline]
fn is_serial() -> bool {
    strand::current().is_none() && on_main_thread()
}

/// Writes a token that corrects a reader's count of calls to `index`, and notes that the count will
/// then be `next`. False if no correction was needed.
fn shift_to(index: u64, next: u64, token: fn(i64) -> [u8; 8]) -> bool {
    let counted = match is_serial() {
        true => NEXT_SERIAL.swap(next, Relaxed),
        false => NEXT_INDEX.replace(next),
    };
    if counted != index && blocks::traced() {
        strands::write(&token(index.wrapping_sub(counted) as i64));
    }
    counted != index
}

fn log_index(index: u64) {
    if let Some((root, Name { own: name, .. })) = CURRENT.get() {
        schedule::push(root.own, Event::Call { name, index });
    }
}

//! Ties the MPI calls of all threads to the rank's one log, and to the original's.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use provscope_trace::schedule::Event;
use provscope_trace::strands::marker;

use super::name::{Kind, Name};
use super::strand::{self, Root};
use super::{log, mutexes, original};
use crate::blocks::{self, strands};

thread_local! {
    /// What a reader of the stream takes the index of its next MPI call to be. The first is for
    /// the main thread's serial stream.
    static NEXT_INDEX: [Cell<u64>; 2] = const { [Cell::new(0), Cell::new(0)] };
    /// The call in progress, and the index that it was expected to get.
    static CURRENT: Cell<(Option<(Root, Name)>, u64)> = const { Cell::new((None, 0)) };
}

/// To be called before an MPI call is marked in the block stream, with the log's next index. Gives
/// the index of the same call in the original, if any, or `None` if the position is to tell.
#[inline]
pub fn mpi_call(index: u64) -> Option<Option<u64>> {
    if strands::is_muted() {
        return Some(None);
    }
    mutexes::before_mpi_call();
    CURRENT.set((strand::next_name(Kind::Call), index));
    shift_to(index, index + 1, marker::call_shift);
    let name = CURRENT.get().0.and_then(|(_, name)| name.original);
    let found = name.and_then(|name| original::get().calls.get(&name).copied());
    if is_serial() {
        return found.map(Some);
    }
    log_index(index);
    Some(found)
}

/// To be called with the index that the call got. It is higher if other threads' returned first.
#[inline]
pub fn mpi_call_logged(index: u64) {
    if index != CURRENT.get().1 {
        shift_to(index + 1, index + 1, marker::call_moved);
        log_index(index);
    }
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

#[inline]
fn is_serial() -> bool {
    strand::current().is_none() && strand::on_main_thread()
}

/// Brings a reader's count to `index`, and notes that it will then be `next`.
#[inline]
fn shift_to(index: u64, next: u64, token: fn(i64) -> [u8; 8]) {
    let counted = NEXT_INDEX.with(|counts| counts[usize::from(!is_serial())].replace(next));
    if counted != index && blocks::traced() {
        strands::write(&token(index.wrapping_sub(counted) as i64));
    }
}

fn log_index(index: u64) {
    if let Some((root, Name { own: name, .. })) = CURRENT.get().0 {
        log::push(root.own, Event::Call { name, index });
    }
}

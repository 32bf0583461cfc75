//! Where a thread's decisions go while it works for a team.
//!
//! The main thread has a second stream for that, so its first holds the serial code alone, and a
//! replay can follow it without knowing of threads.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use provscope_trace::strands::marker::{Begin, Role, Spawn};
use provscope_trace::{hooks, token};

use super::batch::REGION;
use super::digests::Digests;
use super::thread::{self, Parked, Thread};
use super::{lifecycle, modules};

thread_local! {
    /// While suspended: the cell to go back to, and how deeply suspensions are nested.
    static SUSPENDED: Cell<Option<(hooks::Cell, u32)>> = const { Cell::new(None) };
    /// The main thread's stream that is not in use.
    static OTHER_STREAM: Cell<Option<Parked>> = const { Cell::new(None) };
}

/// What the thread goes back to after a strand.
#[must_use]
pub struct Outer {
    is_recorded: bool,
    is_swapped: bool,
    suspensions: u32,
    team: Option<u16>,
}

/// Writes a whole token. False while muted.
pub fn write(bytes: &[u8]) -> bool {
    let mut padded = [0; 16];
    padded[..bytes.len()].copy_from_slice(bytes);
    let words = u128::from_le_bytes(padded);
    thread::with(|it| it.write_pair(bytes[0], words as u64 >> 8, (words >> 64) as u64))
}

pub fn is_muted() -> bool {
    thread::with(Thread::is_muted)
}

/// Marks that other threads are given work here. `None` if no blocks are being traced.
pub fn spawn() -> Option<Spawn> {
    if !(modules::traced() && write(&[token::SPAWN])) {
        return None;
    }
    thread::with(|it| {
        let (stream, offset) = (it.recording()?.number, thread::offset(it.cell.get()) - 1);
        if stream == 0 {
            it.values.drain(it, Digests::take_from_teams);
            REGION.store(offset, Relaxed);
        }
        Some(Spawn { stream, offset })
    })
}

/// Throws tokens away until [`resume`]. Unlike muting, it lets a task that runs meanwhile record.
pub fn suspend() {
    thread::with(|it| {
        // A thread that has no stream yet would never get one.
        if it.cell.get().cursor.is_null() {
            it.refill();
        }
        let (cell, depth) = SUSPENDED.get().unwrap_or_else(|| (it.mute(), 0));
        SUSPENDED.set(Some((cell, depth + 1)));
    });
}

pub fn resume() {
    match SUSPENDED.take() {
        Some((cell, depth @ 2..)) => SUSPENDED.set(Some((cell, depth - 1))),
        Some((cell, _)) => thread::with(|it| it.cell.set(cell)),
        None => {}
    }
}

pub fn suspended<T>(work: impl FnOnce() -> T) -> T {
    if !modules::traced() {
        return work();
    }
    suspend();
    let result = work();
    resume();
    result
}

/// Starts a strand, or suspends recording for one that has no place in the record.
pub fn begin(begin: Option<Begin>) -> Option<Outer> {
    if let Some(session) = crate::session::get() {
        session.note_thread();
    }
    let mut outer = modules::traced().then_some(Outer {
        is_recorded: begin.is_some(),
        is_swapped: false,
        suspensions: 0,
        team: None,
    })?;
    let Some(begin) = begin else {
        suspend();
        return Some(outer);
    };
    thread::with(|it| {
        if let Some((cell, depth)) = SUSPENDED.take() {
            it.cell.set(cell);
            outer.suspensions = depth;
        }
        it.values.drain(it, |_| {});
        outer.team = (it.team).replace((begin.role != Role::Thread).then_some(begin.thread));
        outer.is_swapped = it.is_serial() && swap(it);
    });
    write(&begin.encode());
    Some(outer)
}

pub fn end(outer: Outer) {
    if !outer.is_recorded {
        return resume();
    }
    write(&[token::END]);
    thread::with(|it| {
        it.values.drain(it, |_| {});
        it.team.set(outer.team);
        if outer.is_swapped {
            swap(it);
        }
        if outer.suspensions > 0 {
            SUSPENDED.set(Some((it.mute(), outer.suspensions)));
        }
    });
}

/// False if the second stream cannot be made, which stops the recording.
fn swap(thread: &Thread) -> bool {
    let open = || {
        let stream = thread.undisturbed(lifecycle::open_further_stream)?;
        let cell = stream.cell_at(0);
        Some((Arc::into_raw(stream), cell))
    };
    let other = OTHER_STREAM.get().or_else(open);
    OTHER_STREAM.set(other.map(|other| thread.exchange(other)));
    other.is_some()
}

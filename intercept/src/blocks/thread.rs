//! A thread's cell, and where it points: into a stream, or into scratch space while muted.

use std::cell::{Cell, UnsafeCell};
use std::ptr;
use std::sync::Arc;

use provscope_trace::{hooks, token};

use super::stream::Stream;
use super::values::Values;
use super::{lifecycle, modules};
use crate::sys::process::{SavedErrno, SignalGuard};

/// A stream that is not in use, from [`Arc::into_raw`], and the cell with which it goes on.
pub type Parked = (*const Stream, hooks::Cell);

pub struct Thread {
    pub cell: Cell<hooks::Cell>,
    pub values: Values,
    /// Its number, while it works for a team.
    pub team: Cell<Option<u16>>,
    /// Null, or from [`Arc::into_raw`].
    stream: Cell<*const Stream>,
    scratch: UnsafeCell<[u8; hooks::SCRATCH + hooks::SLACK]>,
}

thread_local! {
    /// It has no destructor: instrumented code keeps the cell's address to the thread's very end.
    static THREAD: Thread = const {
        Thread {
            cell: Cell::new(hooks::Cell {
                cursor: ptr::null_mut(),
                limit: ptr::null_mut(),
                base: 0,
            }),
            values: Values::new(),
            team: Cell::new(None),
            stream: Cell::new(ptr::null()),
            scratch: UnsafeCell::new([0; _]),
        }
    };
}

#[inline]
pub fn with<T>(work: impl FnOnce(&Thread) -> T) -> T {
    THREAD.with(work)
}

impl Thread {
    #[inline]
    pub(super) fn stream(&self) -> Option<&Stream> {
        // SAFETY: the pointer holds a count, which only `detach` gives up, and that never runs
        // beneath another of these methods.
        unsafe { self.stream.get().as_ref() }
    }

    /// The stream, unless the thread is muted.
    #[inline]
    pub fn recording(&self) -> Option<&Stream> {
        (self.stream()).filter(|stream| stream.limit() == self.cell.get().limit)
    }

    /// Whether it is the main thread, recording outside any parallel region.
    #[inline]
    pub fn is_serial(&self) -> bool {
        self.recording().is_some_and(|stream| stream.number == 0)
    }

    pub fn is_muted(&self) -> bool {
        self.stream().is_some() && self.recording().is_none()
    }

    /// Sends tokens to the scratch space, and gives the cell to put back afterwards.
    pub fn mute(&self) -> hooks::Cell {
        let cursor = self.scratch.get().cast::<u8>();
        self.cell.replace(hooks::Cell {
            cursor,
            limit: cursor.wrapping_add(hooks::SCRATCH),
            ..self.cell.get()
        })
    }

    /// Runs our own `work` unrecorded, with `errno` saved and the program's signals blocked.
    pub fn undisturbed<T>(&self, work: impl FnOnce() -> T) -> T {
        let _errno = SavedErrno::now();
        // A signal or a cancellation could leave one of our locks held for ever.
        let _signals = SignalGuard::block_all();
        let cell = self.mute();
        let result = work();
        self.cell.set(cell);
        result
    }

    /// Brings the cursor below the limit.
    #[cold]
    pub fn refill(&self) {
        let cell = self.cell.get();
        match self.recording() {
            None if cell.cursor.is_null() => self.attach(),
            None => _ = self.mute(),
            Some(_) if cell.cursor < cell.limit => {}
            Some(stream) => {
                self.values.drain(self, |_| {});
                let emptied = self.undisturbed(|| stream.flush(cell.cursor));
                self.cell.set(emptied);
            }
        }
    }

    fn attach(&self) {
        self.mute();
        let open = || modules::may_record().then(lifecycle::open_stream)?;
        if let Some(stream) = self.undisturbed(open) {
            let cell = stream.cell_at(0);
            self.stream.set(Arc::into_raw(stream));
            self.cell.set(cell);
        }
    }

    /// Switches to another stream, and gives the one in use.
    pub fn exchange(&self, (stream, cell): Parked) -> Parked {
        (self.stream.replace(stream), self.cell.replace(cell))
    }

    /// Takes the stream away for good.
    pub fn detach(&self) -> Option<Arc<Stream>> {
        self.mute();
        let stream = self.stream.replace(ptr::null());
        // SAFETY: it came from `into_raw`, and is gone from the field.
        (!stream.is_null()).then(|| unsafe { Arc::from_raw(stream) })
    }

    /// After a `longjmp` or exception to a frame that began with this `limit`, finds the cursor that
    /// the skipped frames held. Gives its stream offset, unless that frame is muted.
    pub fn recover(&self, limit: *mut u8) -> Option<u64> {
        let stale = self.mute();
        let stream = self.stream().filter(|stream| stream.limit() == limit)?;
        let cell = stream.cell_after_last_token(stale.cursor);
        self.cell.set(cell);
        Some(offset(cell))
    }

    /// Writes a token of at most 8 bytes. False while muted.
    #[inline]
    pub fn write(&self, tag: u8, value: u64) -> bool {
        self.write_pair(tag, value, 0)
    }

    /// Writes a token whose second word, if it has one, is `second`. False while muted.
    #[inline]
    pub fn write_pair(&self, tag: u8, value: u64, second: u64) -> bool {
        if self.cell.get().cursor >= self.cell.get().limit {
            self.refill();
        }
        if self.recording().is_none() {
            return false;
        }
        let mut cell = self.cell.get();
        let words = cell.cursor.cast::<u64>();
        // SAFETY: the cursor is below the limit, which has slack behind it.
        unsafe {
            // The tag goes last, so that a kill leaves all of the token or none.
            words.add(1).write_unaligned(second.to_le());
            std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
            words.write_unaligned(token::word(tag, value).to_le());
        }
        cell.cursor = cell.cursor.wrapping_add(token::len(tag));
        self.cell.set(cell);
        true
    }
}

/// Where a cell's cursor is in its stream.
pub fn offset(cell: hooks::Cell) -> u64 {
    cell.base.wrapping_add(cell.cursor as u64)
}

//! A thread's buffer of values, which is emptied whenever their place in the stream would be lost.

use std::cell::{Cell, RefCell};
use std::ptr::null_mut;

use provscope_trace::computed::Entry;
use provscope_trace::hooks::{self, VALUE_SLACK};

use super::batch::Batch;
use super::digests::Digests;
use super::thread::Thread;
use super::value_log;

/// Small enough to stay in a core's first cache.
const ENTRIES: usize = 1024;
const SLACK: usize = VALUE_SLACK.div_ceil(size_of::<Entry>());
pub const DETACHED: hooks::Cell = cell_over(null_mut(), 0);

/// Signal handlers of all threads write here, and nothing reads it.
static mut DISCARDED: [Entry; 1 + SLACK] = [Entry { bits: 0, word: 0 }; _];

pub struct Values {
    pub cell: Cell<hooks::Cell>,
    /// Null until the thread's first value, and then from [`Box::into_raw`].
    own: Cell<*mut Own>,
}

struct Own {
    entries: [Entry; ENTRIES + SLACK],
    digests: RefCell<Digests>,
}

const fn cell_over(start: *mut Entry, entries: usize) -> hooks::Cell {
    hooks::Cell {
        cursor: start.cast(),
        limit: start.wrapping_add(entries).cast(),
        base: 0,
    }
}

impl Values {
    pub const fn new() -> Self {
        Self {
            cell: Cell::new(DETACHED),
            own: Cell::new(null_mut()),
        }
    }

    /// Throws values away, and gives the cell to put back afterwards.
    pub fn mute(&self) -> hooks::Cell {
        self.cell.replace(cell_over((&raw mut DISCARDED).cast(), 1))
    }

    /// Brings the cursor below the limit.
    pub fn refill(&self, thread: &Thread) {
        let is_muted = self.cell.get().limit == cell_over((&raw mut DISCARDED).cast(), 1).limit;
        if is_muted && thread.recording().is_none() {
            self.mute();
        } else if is_muted || self.own.get().is_null() {
            self.attach(thread);
        } else {
            self.drain(thread, |_| {});
        }
    }

    #[cold]
    fn attach(&self, thread: &Thread) {
        // The program's own allocator may compute values too.
        self.mute();
        if self.own.get().is_null() {
            let own = || Own {
                entries: [Entry { bits: 0, word: 0 }; _],
                digests: RefCell::default(),
            };
            (self.own).set(thread.undisturbed(|| Box::into_raw(Box::new(own()))));
        }
        self.cell.set(self.empty());
    }

    fn empty(&self) -> hooks::Cell {
        let base = size_of::<Entry>() as u64 * u64::from(value_log::is_wanted());
        hooks::Cell {
            base,
            ..cell_over(self.start(), ENTRIES)
        }
    }

    fn start(&self) -> *mut Entry {
        let entries = std::mem::offset_of!(Own, entries);
        self.own.get().wrapping_byte_add(entries).cast()
    }

    /// Digests the buffer, and then does more with the digests.
    #[inline]
    pub fn drain(&self, thread: &Thread, then: impl FnOnce(&mut Digests)) {
        self.empty_into(thread, |digests, batch| {
            digests.take(batch);
            then(digests);
        });
    }

    #[inline]
    pub fn empty_into(&self, thread: &Thread, take: impl FnOnce(&mut Digests, Batch)) {
        if self.own.get().is_null()
            || self.cell.get().limit != cell_over(self.start(), ENTRIES).limit
        {
            return;
        }
        let cell = self.cell.replace(self.empty());
        let len = (cell.cursor as usize - self.start() as usize) / size_of::<u64>();
        // SAFETY: `own` is this thread's, whose code has written so many words and is now here.
        let (words, digests) = unsafe {
            let words =
                std::slice::from_raw_parts(self.start().cast(), len.min(2 * (ENTRIES + SLACK)));
            (words, &(*self.own.get()).digests)
        };
        if let Some((stream, mut digests)) = thread.stream().zip(digests.try_borrow_mut().ok()) {
            take(
                &mut digests,
                Batch {
                    words,
                    stream: stream.number,
                    start: stream.cell_at(0),
                    team: thread.team.get(),
                },
            );
        }
    }

    /// For a thread that ends.
    pub fn release(&self) {
        self.cell.set(DETACHED);
        let own = self.own.replace(null_mut());
        if !own.is_null() {
            // SAFETY: it came from `into_raw`, and is gone from the field.
            drop(unsafe { Box::from_raw(own) });
        }
    }
}

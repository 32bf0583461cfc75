//! One block stream: its live buffer, and the file behind it.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize, fence};

use provscope_trace::format::{Chunks, section};
use provscope_trace::orders::Moment;
use provscope_trace::stream::LiveBuffer;
use provscope_trace::{hooks, token};

use super::follow;
use crate::session::{Session, debugger};
use crate::sys::process::lock;

/// Small enough to stay in a core's cache.
const CHUNK_LEN: usize = 256 << 10;
pub const CAPACITY: usize = CHUNK_LEN + hooks::SLACK;

/// One thread writes to it. Another may close it, when the process exits.
pub struct Stream {
    pub number: u32,
    session: &'static Session,
    live: LiveBuffer,
    /// Of the buffer's first byte.
    offset: AtomicU64,
    /// Whole tokens reach at least this far into the buffer.
    scanned: AtomicUsize,
    /// Gone once the stream is closed or given up. The buffer still takes tokens then.
    out: Mutex<Option<Chunks>>,
}

// SAFETY: only the stream's own thread writes to the mapping, and `out` orders a flush and a close.
unsafe impl Sync for Stream {}

impl Stream {
    pub fn create(session: &'static Session, number: u32) -> Option<Self> {
        let (out, live) = session.write(|rank| rank.stream(section::blocks(number), CAPACITY))?;
        let stream = Self {
            number,
            session,
            live,
            offset: 0.into(),
            scanned: 0.into(),
            out: Mutex::new(Some(out)),
        };
        stream.stop_if_asked();
        Some(stream)
    }

    fn stop_if_asked(&self) {
        if self.number == 0 {
            let now = Moment::Buffer(self.offset.load(Relaxed));
            debugger::stop_if_asked(self.session, now, self.live.start());
        }
    }

    #[inline]
    pub fn limit(&self) -> *mut u8 {
        self.live.start().wrapping_add(CHUNK_LEN)
    }

    /// The cell whose cursor is `used` bytes into the buffer.
    pub fn cell_at(&self, used: usize) -> hooks::Cell {
        let buffer = self.live.start();
        hooks::Cell {
            cursor: buffer.wrapping_add(used),
            limit: self.limit(),
            base: self.offset.load(Relaxed).wrapping_sub(buffer as u64),
        }
    }

    /// Looks for the end of the tokens, which is no earlier than `stale` if that is in the buffer.
    pub fn cell_after_last_token(&self, stale: *mut u8) -> hooks::Cell {
        let hint = Some(self.used(stale)).filter(|&used| used < CAPACITY);
        let from = self.scanned.load(Relaxed).max(hint.unwrap_or(0));
        let used = from + token::whole_prefix(&self.bytes(CAPACITY)[from..]);
        self.scanned.store(used, Relaxed);
        let cell = self.cell_at(used);
        // A signal may have come between two stores that the compiler had swapped.
        // SAFETY: the range is in the buffer, and this is the stream's own thread.
        unsafe { (cell.cursor).write_bytes(0, hooks::MAX_OVERRUN.min(CAPACITY - used)) };
        cell
    }

    fn used(&self, cursor: *mut u8) -> usize {
        (cursor as usize).wrapping_sub(self.live.start() as usize)
    }

    fn bytes(&self, len: usize) -> &[u8] {
        assert!(len <= CAPACITY, "the cursor has left the buffer");
        // SAFETY: the range is in the mapping. Its thread is here, or only adds to what is read.
        unsafe { std::slice::from_raw_parts(self.live.start(), len) }
    }

    /// The buffer up to `cursor`, and its offset in the stream.
    pub fn unflushed(&self, cursor: *mut u8) -> (u64, &[u8]) {
        (self.offset.load(Relaxed), self.bytes(self.used(cursor)))
    }

    /// Moves the buffer's tokens to the file, and gives the cell that starts it afresh.
    pub fn flush(&self, cursor: *mut u8) -> hooks::Cell {
        let (offset, bytes) = self.unflushed(cursor);
        follow::before_flush(self.number, offset, bytes);
        let mut out = lock(&self.out);
        self.append(&mut out, bytes);
        let offset = offset + bytes.len() as u64;
        // SAFETY: `bytes` checked the length, and the lock keeps a close away.
        unsafe { self.live.restart(bytes.len(), offset, 0) };
        self.offset.store(offset, Relaxed);
        self.scanned.store(0, Relaxed);
        self.stop_if_asked();
        self.cell_at(0)
    }

    /// `is_own` says that the caller is the stream's thread, so that no token is half written.
    pub fn close(&self, is_own: bool) {
        let mut out = lock(&self.out);
        let buffer = self.bytes(CAPACITY);
        // Found first, so that all before it is written, but for stores that the compiler swapped.
        let last_written = last_nonzero(buffer);
        let unsettled = if is_own { 0 } else { hooks::MAX_OVERRUN };
        fence(Acquire);
        let whole = token::whole_prefix(buffer);
        // After a stray write, a reader must find damage, and not a run that ended there.
        let stray = buffer.get(whole).is_some_and(|&tag| match tag {
            0 => last_written.is_some_and(|last| last > whole + unsettled),
            _ => token::len(tag) == 0,
        });
        self.append(&mut out, &buffer[..whole + usize::from(stray)]);
        if let Some(out) = out.take() {
            self.session.check(out.close());
        }
    }

    fn append(&self, out: &mut Option<Chunks>, bytes: &[u8]) {
        let Some(writer) = out else { return };
        if !self.session.stopped() {
            self.session.check(writer.append(bytes, 0));
        }
        // Without a closing chunk, a reader knows that the rest is lost.
        if self.session.stopped() {
            *out = None;
        }
    }

    /// In a forked child: keeps the buffer's address good, but away from the parent's file.
    pub fn unshare(&self) {
        self.live.unshare();
    }
}

/// A short thread leaves nearly all of its buffer empty, so this goes by whole lines.
fn last_nonzero(bytes: &[u8]) -> Option<usize> {
    let lines = bytes.as_rchunks::<256>().1.iter().rev();
    let empty = lines.take_while(|line| line.iter().fold(0, |all, byte| all | byte) == 0);
    bytes[..bytes.len() - 256 * empty.count()]
        .iter()
        .rposition(|&byte| byte != 0)
}

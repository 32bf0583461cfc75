//! Gathers what the program prints into lines, each with the stack that ended it.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use provscope_trace::calls::FrameId;
use provscope_trace::notes::{MAX_TEXT, What};
use xxhash_rust::xxh3::Xxh3Default;

use crate::record::stacks;
use crate::sys::loader::in_signal_handler;
use crate::sys::process::on_main_thread;

/// Of more than this, a rank keeps only a hash.
const MAX_BYTES: usize = 16 << 20;
/// So many threads may be in the middle of a line. The room is fixed, since a signal handler may
/// print, and must not allocate.
const MAX_OPEN: usize = 64;

static OUTPUT: Mutex<Output> = Mutex::new(Output {
    kept: 0,
    more: Xxh3Default::new(),
});
/// Apart from the rest, so that it takes no room in the library's file.
static LINES: Mutex<[Line; MAX_OPEN]> = Mutex::new([Line::EMPTY; _]);

unsafe extern "C" {
    pub static mut stdout: *mut libc::FILE;
    pub static mut stderr: *mut libc::FILE;
    fn fwide(stream: *mut libc::FILE, mode: c_int) -> c_int;
}

struct Output {
    kept: usize,
    more: Xxh3Default,
}

struct Line {
    /// A thread, and whether it prints to standard error.
    owner: (libc::pthread_t, bool),
    text: [u8; MAX_TEXT],
    len: usize,
}

impl Line {
    const EMPTY: Self = Self {
        owner: (0, false),
        text: [0; _],
        len: 0,
    };
}

pub fn add(caller: usize, to_stderr: bool, mut text: &[u8]) {
    // The stack comes before the lock, since the unwinder may wait for the loader's.
    let wants_stack = text.contains(&b'\n') && !in_signal_handler();
    let stack = wants_stack.then(|| stacks::of_caller(caller)).flatten();
    // SAFETY: it has no conditions.
    let owner = (unsafe { libc::pthread_self() }, to_stderr);
    let (mut output, mut lines) = (OUTPUT.lock(), LINES.lock());
    let own = lines.iter().position(|it| it.owner == owner);
    let at = own.or_else(|| lines.iter().position(|it| it.len == 0));
    let line = &mut lines[at.unwrap_or(0)];
    line.owner = owner;
    while !text.is_empty() && output.kept <= MAX_BYTES {
        let fits = &text[..text.len().min(MAX_TEXT - line.len)];
        let end = fits.iter().position(|byte| *byte == b'\n');
        let piece = &fits[..end.unwrap_or(fits.len())];
        line.text[line.len..][..piece.len()].copy_from_slice(piece);
        line.len += piece.len();
        text = &text[piece.len() + usize::from(end.is_some())..];
        if end.is_some() || line.len == MAX_TEXT {
            output.end_line(line, stack);
        }
    }
    output.more.update(text);
}

pub(super) fn finish() {
    let (mut output, mut lines) = (OUTPUT.lock(), LINES.lock());
    for line in lines.iter_mut().filter(|line| line.len > 0) {
        output.end_line(line, None);
    }
    if output.kept > MAX_BYTES {
        super::add(None, What::PrintedMore(output.more.digest()));
    }
    // SAFETY: the C library keeps both streams, and a mode of 0 only asks.
    if unsafe { fwide(stdout, 0) > 0 || fwide(stderr, 0) > 0 } {
        super::HAS_LOST.store(true, Relaxed);
    }
}

impl Output {
    fn end_line(&mut self, line: &mut Line, stack: Option<FrameId>) {
        let text = &line.text[..std::mem::take(&mut line.len)];
        self.kept += text.len() + 1;
        let printed = What::Printed {
            to_stderr: line.owner.1,
            by_main_thread: on_main_thread(),
            text,
        };
        super::add(stack, printed);
    }
}

//! Tells which of the files that the program opens it really reads.
//!
//! A file that is opened for reading counts as read, since a read through a mapping cannot be seen.
//! We must not stand in for `mmap`: Open MPI 5 writes a jump over the first definition that it finds.
//! The exceptions are a stream that is closed unused, and what the `WATCHED` libraries open.

use std::ffi::c_int;
use std::fs::File;
use std::io::Seek;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use parking_lot::Mutex;
use provscope_trace::notes::Access;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::inputs::{self, Found};
use crate::sys::loader::{in_signal_handler, is_in};

/// These open even an output for reading too, and read only by calls that we see. A static copy
/// does not count, since its calls cannot be told from those of the code that it is linked with.
const WATCHED: [&[u8]; 2] = [b"libgfortran", b"libhdf5"];

const UNREAD: u8 = 1;
const UNWRITTEN: u8 = 2;
/// The first write was at the start, so a truncation leaves nothing old.
const OVERWRITTEN: u8 = 4;
/// A stream's `Read` was noted before any was seen.
const PRESUMED: u8 = 8;

/// By descriptor. A file past these has no note of a write, and so counts as an input.
static FLAGS: [AtomicU8; 4096] = [const { AtomicU8::new(0) }; 4096];
static AS_OPENED: Mutex<FxHashMap<c_int, Found>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

pub fn link(descriptor: c_int) -> PathBuf {
    format!("/proc/self/fd/{descriptor}").into()
}

/// Notes what the code at `caller` has just opened as `descriptor`.
pub fn opened(caller: usize, descriptor: c_int, name: &[u8], access: Access, is_stream: bool) {
    let flags = FLAGS.get(descriptor as usize);
    flags.inspect(|it| it.store(0, Relaxed));
    let Some(found) = inputs::find(name, &link(descriptor)) else {
        return;
    };
    let (mut awaited, is_presumed) = match access {
        Access::ReadOrWrite if found.size > 0 => {
            (UNREAD | UNWRITTEN, is_stream || !is_watched(caller))
        }
        Access::Read => (0, is_stream),
        _ => (0, false),
    };
    if (access, is_presumed) != (Access::Read, true) {
        found.note_once(name, access);
    }
    if is_presumed && !found.is_noted(Access::Read) {
        found.note(name, Access::Read);
        awaited |= UNREAD | if is_stream { PRESUMED } else { 0 };
    }
    if let Some(flags) = flags.filter(|_| awaited != 0) {
        AS_OPENED.lock().insert(descriptor, found);
        flags.store(awaited, Relaxed);
    }
}

fn is_watched(caller: usize) -> bool {
    is_in(caller, |path| {
        let name = path.rsplit(|it| *it == b'/').next().unwrap_or(path);
        WATCHED.iter().any(|it| name.starts_with(it))
    })
}

/// `is_used` says whether the C library has read or written through the stream.
pub fn closing_stream(caller: usize, descriptor: c_int, is_used: bool) {
    let access = if is_used {
        Access::Read
    } else {
        Access::Unread
    };
    if flags_with(descriptor, PRESUMED).is_some() {
        first(caller, descriptor, UNREAD, |_, _| access);
    }
}

#[inline]
pub fn reading(caller: usize, descriptor: c_int) {
    first(caller, descriptor, UNREAD, |_, _| Access::Read);
}

/// `offset` is that of a write that does not use the file's own position.
#[inline]
pub fn writing(caller: usize, descriptor: c_int, offset: Option<u64>) {
    first(caller, descriptor, UNWRITTEN, |found, flags| {
        // SAFETY: the descriptor is open, and stays so.
        let (mut file, status) = unsafe {
            let file = ManuallyDrop::new(File::from_raw_fd(descriptor));
            (file, libc::fcntl(descriptor, libc::F_GETFL))
        };
        let offset = offset.or_else(|| file.stream_position().ok());
        if status & libc::O_APPEND != 0 || offset == Some(found.size) {
            return Access::Append;
        }
        if offset == Some(0) {
            flags.fetch_or(OVERWRITTEN, Relaxed);
        }
        Access::Write
    });
}

/// What the program reads back after it has replaced everything is its own.
pub fn truncating(caller: usize, descriptor: c_int, len: u64) {
    if len == 0 {
        writing(caller, descriptor, Some(0));
    }
    if let Some(flags) = FLAGS.get(descriptor as usize)
        && (len == 0 || flags.load(Relaxed) & OVERWRITTEN != 0)
    {
        flags.store(0, Relaxed);
    }
}

#[inline]
fn flags_with(descriptor: c_int, flag: u8) -> Option<&'static AtomicU8> {
    (FLAGS.get(descriptor as usize)).filter(|it| it.load(Relaxed) & flag != 0)
}

/// Notes the first use of this kind, with the size and time that the file was opened with.
#[inline]
fn first(caller: usize, descriptor: c_int, kind: u8, access: impl Fn(&Found, &AtomicU8) -> Access) {
    let Some(flags) = flags_with(descriptor, kind) else {
        return;
    };
    super::by_program(caller, || {
        if in_signal_handler() {
            return;
        }
        flags.fetch_and(!kind, Relaxed);
        // The descriptor may have been closed, and given to something else.
        let is_open = |it: &&Found| link(descriptor).read_link().is_ok_and(|now| now == it.path);
        if let Some(found) = AS_OPENED.lock().get(&descriptor).filter(is_open) {
            let name = found.path.as_os_str().as_bytes();
            match access(found, flags) {
                Access::Unread => found.note(name, Access::Unread),
                access => found.note_once(name, access),
            }
        }
    });
}

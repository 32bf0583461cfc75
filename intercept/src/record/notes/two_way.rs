//! Files that are open for both reading and writing, as Fortran opens them by default.
//!
//! Only what the program then does tells an input that it rewrites from an old output.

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
use crate::sys::loader::in_signal_handler;

const UNREAD: u8 = 1;
const UNWRITTEN: u8 = 2;
/// The first write was at the start, so a truncation leaves nothing old.
const OVERWRITTEN: u8 = 4;

/// By descriptor. A file past these has no note of a write, and so counts as an input.
static FLAGS: [AtomicU8; 4096] = [const { AtomicU8::new(0) }; 4096];
static AS_OPENED: Mutex<FxHashMap<c_int, Found>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

pub fn link(descriptor: c_int) -> PathBuf {
    format!("/proc/self/fd/{descriptor}").into()
}

/// Notes what the program has just opened as `descriptor`.
pub fn opened(descriptor: c_int, name: &[u8], access: Access) {
    let found = inputs::file(name, &link(descriptor), access);
    let Some(flags) = FLAGS.get(descriptor as usize) else {
        return;
    };
    flags.store(0, Relaxed);
    if let Some(found) = found.filter(|it| access == Access::ReadOrWrite && it.size > 0) {
        AS_OPENED.lock().insert(descriptor, found);
        flags.store(UNREAD | UNWRITTEN, Relaxed);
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

/// Notes the first use of this kind, with the size and time that the file was opened with.
#[inline]
fn first(caller: usize, descriptor: c_int, kind: u8, access: impl Fn(&Found, &AtomicU8) -> Access) {
    let is_awaited = |it: &&AtomicU8| it.load(Relaxed) & kind != 0;
    let Some(flags) = FLAGS.get(descriptor as usize).filter(is_awaited) else {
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
            found.note(found.path.as_os_str().as_bytes(), access(found, flags));
        }
    });
}

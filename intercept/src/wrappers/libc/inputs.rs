//! The files that the program opens, and the variables that it reads.

use std::ffi::{OsStr, c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libc::FILE;
use provscope_trace::notes::Access;

use super::{bytes_of, notes};
use crate::record::notes::descriptors;
use crate::sys::process::SavedErrno;

type Text = *const c_char;

unsafe extern "C" {
    /// It is 0 until the stream is first used.
    fn __fbufsize(stream: *mut FILE) -> usize;
}

fn access(flags: c_int) -> Access {
    match flags & libc::O_ACCMODE {
        libc::O_RDONLY => Access::Read,
        libc::O_RDWR if flags & libc::O_TRUNC == 0 => Access::ReadOrWrite,
        _ if flags & libc::O_APPEND != 0 => Access::Append,
        _ => Access::Write,
    }
}

/// Passes the result of an `open` on.
///
/// # Safety
/// `name` is what it was given.
unsafe fn opened(caller: usize, name: Text, flags: c_int, descriptor: c_int) -> c_int {
    if descriptor >= 0 {
        // SAFETY: the kernel has just read it.
        let name = unsafe { bytes_of(name) };
        notes::by_program(caller, || {
            descriptors::opened(caller, descriptor, name, access(flags), false)
        });
    }
    descriptor
}

/// The same for an `fopen`.
unsafe fn streamed(caller: usize, name: Text, mode: Text, stream: *mut FILE) -> *mut FILE {
    // SAFETY: the C library has just read both texts, and made the stream.
    unsafe {
        let flags = match bytes_of(mode) {
            _ if stream.is_null() => return stream,
            [b'w', ..] => libc::O_WRONLY,
            mode if mode.contains(&b'+') => libc::O_RDWR,
            [b'a', ..] => libc::O_WRONLY | libc::O_APPEND,
            _ => libc::O_RDONLY,
        };
        let (descriptor, name) = (libc::fileno(stream), bytes_of(name));
        notes::by_program(caller, || {
            descriptors::opened(caller, descriptor, name, access(flags), true)
        });
    }
    stream
}

/// Gives `note` the program's `name` for something in `directory`, and a path to that.
unsafe fn at(caller: usize, directory: c_int, name: Text, note: impl FnOnce(&[u8], &Path)) {
    notes::by_program(caller, || {
        // SAFETY: the caller gives it to the kernel.
        let name = unsafe { bytes_of(name) };
        let base = match directory {
            libc::AT_FDCWD => PathBuf::new(),
            _ => descriptors::link(directory),
        };
        note(name, &base.join(OsStr::from_bytes(name)));
    });
}

/// Notes a regular file that is not open.
unsafe fn used(caller: usize, directory: c_int, name: Text, access: Access) {
    let note = |name: &[u8], link: &Path| {
        notes::inputs::find(name, link).inspect(|it| it.note_once(name, access));
    };
    // SAFETY: as for the caller.
    unsafe { at(caller, directory, name, note) }
}

/// Passes on the result of a call that makes or removes `name`.
unsafe fn named(caller: usize, directory: c_int, name: Text, failure: c_int) -> c_int {
    let note = |name: &[u8], link: &Path| _ = notes::inputs::named(name, link);
    if failure == 0 {
        // SAFETY: the kernel has just read it.
        unsafe { at(caller, directory, name, note) }
    }
    failure
}

/// The same for a call that gives a second name. A file under that name counts as written.
unsafe fn linked(caller: usize, directory: c_int, name: Text, failure: c_int) -> c_int {
    // SAFETY: the kernel has just read it.
    unsafe {
        if failure == 0 {
            used(caller, directory, name, Access::Write);
        }
        named(caller, directory, name, failure)
    }
}

unsafe fn renamed(
    caller: usize,
    [from, to]: [(c_int, Text); 2],
    rename: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the caller gives both names to the kernel.
    unsafe {
        used(caller, from.0, from.1, Access::Removed);
        linked(caller, to.0, to.1, named(caller, from.0, from.1, rename()))
    }
}

stand_in! {
    ["open" "open64" "__open_2" "__open64_2"] (name: Text, flags: c_int, mode: c_uint) -> c_int, |caller, real| {
        opened(caller, name, flags, real(name, flags, mode))
    }
    ["openat" "openat64"] (directory: c_int, name: Text, flags: c_int, mode: c_uint) -> c_int, |caller, real| {
        opened(caller, name, flags, real(directory, name, flags, mode))
    }
    ["creat" "creat64"] (name: Text, mode: c_uint) -> c_int, |caller, real| {
        opened(caller, name, libc::O_WRONLY, real(name, mode))
    }
    ["fopen" "fopen64"] (name: Text, mode: Text) -> *mut FILE, |caller, real| {
        streamed(caller, name, mode, real(name, mode))
    }
    ["freopen" "freopen64"] (name: Text, mode: Text, stream: *mut FILE) -> *mut FILE, |caller, real| {
        streamed(caller, name, mode, real(name, mode, stream))
    }
    // The program may map it.
    ["fileno" "fileno_unlocked"] (stream: *mut FILE) -> c_int, |caller, real| {
        let descriptor = real(stream);
        descriptors::reading(caller, descriptor);
        descriptor
    }
    ["fclose"] (stream: *mut FILE) -> c_int, |caller, real| {
        if notes::wants_data(caller) {
            // A stream in memory has no descriptor, which is an error.
            let _errno = SavedErrno::now();
            descriptors::closing_stream(caller, libc::fileno(stream), __fbufsize(stream) > 0);
        }
        real(stream)
    }
    ["mkstemp" "mkstemp64" "mkostemp" "mkostemp64" "mkstemps" "mkostemps"] (name: Text, first: c_int, second: c_int) -> c_int, |caller, real| {
        opened(caller, name, libc::O_WRONLY, real(name, first, second))
    }
    // No form has more than five arguments, and each passes them in registers.
    ["read" "__read_chk" "readv" "pread" "pread64" "__pread_chk" "__pread64_chk" "preadv" "preadv64" "preadv2" "preadv64v2"]
    (from: c_int, to: *mut c_void, third: usize, fourth: usize, fifth: usize) -> isize, |caller, real| {
        descriptors::reading(caller, from);
        real(from, to, third, fourth, fifth)
    }
    ["pwrite" "pwrite64"] (to: c_int, from: *const c_void, len: usize, offset: u64) -> isize, |caller, real| {
        descriptors::writing(caller, to, Some(offset));
        real(to, from, len, offset)
    }
    ["ftruncate" "ftruncate64"] (descriptor: c_int, len: u64) -> c_int, |caller, real| {
        descriptors::truncating(caller, descriptor, len);
        real(descriptor, len)
    }
    ["unlink" "remove"] (name: Text) -> c_int, |caller, real| {
        used(caller, libc::AT_FDCWD, name, Access::Removed);
        named(caller, libc::AT_FDCWD, name, real(name))
    }
    ["unlinkat"] (directory: c_int, name: Text, flags: c_int) -> c_int, |caller, real| {
        used(caller, directory, name, Access::Removed);
        named(caller, directory, name, real(directory, name, flags))
    }
    ["mkdir" "rmdir"] (name: Text, mode: c_uint) -> c_int, |caller, real| {
        named(caller, libc::AT_FDCWD, name, real(name, mode))
    }
    ["mkdirat"] (directory: c_int, name: Text, mode: c_uint) -> c_int, |caller, real| {
        named(caller, directory, name, real(directory, name, mode))
    }
    ["mkdtemp"] (name: Text) -> Text, |caller, real| {
        let made = real(name);
        named(caller, libc::AT_FDCWD, name, made.is_null().into());
        made
    }
    ["link"] (target: Text, name: Text) -> c_int, |caller, real| {
        linked(caller, libc::AT_FDCWD, name, real(target, name))
    }
    ["symlink"] (target: Text, name: Text) -> c_int, |caller, real| {
        named(caller, libc::AT_FDCWD, name, real(target, name))
    }
    ["symlinkat"] (target: Text, directory: c_int, name: Text) -> c_int, |caller, real| {
        named(caller, directory, name, real(target, directory, name))
    }
    ["linkat"] (old: c_int, target: Text, new: c_int, name: Text, flags: c_int) -> c_int, |caller, real| {
        linked(caller, new, name, real(old, target, new, name, flags))
    }
    ["rename"] (from: Text, to: Text) -> c_int, |caller, real| {
        renamed(caller, [(libc::AT_FDCWD, from), (libc::AT_FDCWD, to)], || real(from, to))
    }
    ["renameat" "renameat2"] (old: c_int, from: Text, new: c_int, to: Text, flags: c_uint) -> c_int, |caller, real| {
        renamed(caller, [(old, from), (new, to)], || real(old, from, new, to, flags))
    }
    ["getenv" "secure_getenv"] (name: Text) -> *mut c_char, |caller, real| {
        let value = real(name);
        let text = || (!value.is_null()).then(|| bytes_of(value));
        notes::by_program(caller, || notes::inputs::variable(bytes_of(name), text()));
        value
    }
}

//! What the program writes to standard output and standard error.

use std::ffi::{c_char, c_int, c_void};
use std::slice::from_raw_parts;
use std::sync::atomic::Ordering::Relaxed;

use libc::FILE;

use super::{bytes_of, notes};
use crate::record::endings::errors;
use crate::session;
use crate::sys::loader::is_in_mpi;
use crate::sys::process::SavedErrno;
use notes::output::stdout;

unsafe extern "C" {
    fn provscope_format(
        caller: usize,
        stream: *mut FILE,
        descriptor: c_int,
        flag: c_int,
        format: Text,
        arguments: Arguments,
        result: &mut c_int,
    ) -> bool;
}

type Text = *const c_char;
/// A `va_list` is passed by its address.
type Arguments = *mut c_void;

/// # Safety
/// The stream is open.
#[unsafe(export_name = "provscope_descriptor")]
unsafe extern "C" fn descriptor(stream: *mut FILE) -> c_int {
    unsafe extern "C" {
        fn fileno_unlocked(stream: *mut FILE) -> c_int;
    }
    let _errno = SavedErrno::now();
    // SAFETY: by the contract.
    unsafe { fileno_unlocked(stream) }
}

/// `None` if the C library is still to print it.
///
/// # Safety
/// As for `vfprintf`.
unsafe fn formatted(
    caller: usize,
    to: *mut FILE,
    flag: c_int,
    format: Text,
    arguments: Arguments,
) -> Option<c_int> {
    let mut result = 0;
    // SAFETY: by the contract.
    unsafe { provscope_format(caller, to, -1, flag, format, arguments, &mut result) }
        .then_some(result)
}

#[inline]
fn print(caller: usize, descriptor: c_int, pieces: impl FnOnce(&mut dyn FnMut(&[u8]))) {
    if is_mpis_complaint(caller, descriptor) {
        let _errno = SavedErrno::now();
        pieces(&mut errors::note_printed);
    } else if matches!(descriptor, 1 | 2) {
        notes::by_program(caller, || {
            pieces(&mut |text| notes::output::add(caller, descriptor == 2, text))
        });
    }
}

fn is_mpis_complaint(caller: usize, descriptor: c_int) -> bool {
    descriptor == 2 && session::get().is_some() && is_in_mpi(caller)
}

#[unsafe(no_mangle)]
extern "C" fn provscope_is_printing(caller: usize, descriptor: c_int) -> bool {
    (matches!(descriptor, 1 | 2) && notes::wants_data(caller))
        || is_mpis_complaint(caller, descriptor)
}

/// # Safety
/// `text` points to `len` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn provscope_print(
    caller: usize,
    descriptor: c_int,
    text: *const u8,
    len: usize,
) {
    print(caller, descriptor, |add| {
        // SAFETY: by the contract.
        add(unsafe { from_raw_parts(text, len) })
    });
}

/// Exports the functions of `printing.c`, which a Rust library would keep to itself.
macro_rules! variadic {
    ($($name:literal $own:ident)*) => {$(
        const _: () = {
            unsafe extern "C" {
                fn $own();
            }
            #[unsafe(naked)]
            #[unsafe(export_name = $name)]
            extern "C" fn entry() {
                std::arch::naked_asm!(jump!(), sym $own)
            }
        };
    )*};
}

variadic! {
    "printf" provscope_printf
    "fprintf" provscope_fprintf
    "dprintf" provscope_dprintf
    "__dprintf_chk" provscope_dprintf_chk
    "__printf_chk" provscope_printf_chk
    "__fprintf_chk" provscope_fprintf_chk
}

stand_in! {
    ["vprintf"] (format: Text, arguments: Arguments) -> c_int, |caller, real| {
        formatted(caller, stdout, 0, format, arguments).unwrap_or_else(|| real(format, arguments))
    }
    ["vfprintf"] (stream: *mut FILE, format: Text, arguments: Arguments) -> c_int, |caller, real| {
        formatted(caller, stream, 0, format, arguments).unwrap_or_else(|| real(stream, format, arguments))
    }
    ["__vprintf_chk"] (flag: c_int, format: Text, arguments: Arguments) -> c_int, |caller, real| {
        formatted(caller, stdout, flag, format, arguments).unwrap_or_else(|| real(flag, format, arguments))
    }
    ["__vfprintf_chk"] (stream: *mut FILE, flag: c_int, format: Text, arguments: Arguments) -> c_int, |caller, real| {
        formatted(caller, stream, flag, format, arguments).unwrap_or_else(|| real(stream, flag, format, arguments))
    }
    // An inlined `putchar_unlocked` writes straight into the buffer, and calls this when there is none.
    ["__overflow"] (stream: *mut FILE, byte: c_int) -> c_int, |caller, real| {
        print(caller, descriptor(stream), |_| notes::HAS_LOST.store(true, Relaxed));
        real(stream, byte)
    }
    ["perror"] (text: Text) -> (), |caller, real| {
        let (code, lead) = (*libc::__errno_location(), bytes_of(text));
        let colon = &b": "[..if lead.is_empty() { 0 } else { 2 }];
        print(caller, 2, |add| [lead, colon, bytes_of(libc::strerror(code)), b"\n"].into_iter().for_each(add));
        real(text)
    }
    ["puts"] (text: Text) -> c_int, |caller, real| {
        print(caller, 1, |add| [bytes_of(text), b"\n"].into_iter().for_each(add));
        real(text)
    }
    ["fputs" "fputs_unlocked"] (text: Text, stream: *mut FILE) -> c_int, |caller, real| {
        print(caller, descriptor(stream), |add| add(bytes_of(text)));
        real(text, stream)
    }
    ["putchar" "putchar_unlocked"] (byte: c_int) -> c_int, |caller, real| {
        print(caller, 1, |add| add(&[byte as u8]));
        real(byte)
    }
    ["fputc" "putc" "_IO_putc" "fputc_unlocked" "putc_unlocked"] (byte: c_int, stream: *mut FILE) -> c_int, |caller, real| {
        print(caller, descriptor(stream), |add| add(&[byte as u8]));
        real(byte, stream)
    }
    ["fwrite" "fwrite_unlocked"] (from: *const u8, size: usize, count: usize, stream: *mut FILE) -> usize, |caller, real| {
        let written = real(from, size, count, stream);
        if written > 0 {
            print(caller, descriptor(stream), |add| add(from_raw_parts(from, size * written)));
        }
        written
    }
    ["write"] (to: c_int, from: *const u8, len: usize) -> isize, |caller, real| {
        notes::descriptors::writing(caller, to, None);
        let written = real(to, from, len);
        if written > 0 {
            print(caller, to, |add| add(from_raw_parts(from, written as usize)));
        }
        written
    }
    ["writev"] (to: c_int, parts: *const libc::iovec, count: c_int) -> isize, |caller, real| {
        notes::descriptors::writing(caller, to, None);
        let written = real(to, parts, count);
        if written > 0 {
            print(caller, to, |add| {
                let mut left = written as usize;
                for part in from_raw_parts(parts, count as usize).iter().filter(|it| it.iov_len > 0) {
                    let len = part.iov_len.min(left);
                    add(from_raw_parts(part.iov_base.cast(), len));
                    left -= len;
                }
            });
        }
        written
    }
}

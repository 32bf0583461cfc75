//! `mmap`, through which a program can read a file.

use std::ffi::{c_int, c_void};
use std::mem::transmute;

use crate::record::notes::descriptors;
use crate::sys::next::{Next, refuse_missing};

type Address = *mut c_void;

/// Allocators call it as they start and while they hold their locks, when `dlsym` could deadlock.
/// So it is looked up once, at load time.
static REAL: Next = Next::new("mmap\0", refuse_missing);

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn find() {
        REAL.address();
    }
    find
};

unsafe extern "C-unwind" fn map(
    caller: f64,
    at: Address,
    len: usize,
    protection: c_int,
    flags: c_int,
    descriptor: c_int,
    offset: i64,
) -> Address {
    type Real = unsafe extern "C-unwind" fn(Address, usize, c_int, c_int, c_int, i64) -> Address;
    if flags & libc::MAP_ANONYMOUS == 0 {
        descriptors::reading(caller.to_bits() as usize, descriptor);
    }
    // SAFETY: the real function has this signature, and its contract binds the caller.
    unsafe {
        match REAL.known() {
            Some(real) => {
                transmute::<Address, Real>(real)(at, len, protection, flags, descriptor, offset)
            }
            None => {
                let [protection, flags, descriptor] =
                    [protection, flags, descriptor].map(i64::from);
                libc::syscall(
                    libc::SYS_mmap,
                    at,
                    len,
                    protection,
                    flags,
                    descriptor,
                    offset,
                ) as Address
            }
        }
    }
}

export_with_caller!("mmap", map);
export_with_caller!("mmap64", map);

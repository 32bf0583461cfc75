//! Whether the CPU can read a buffer. One that is on a GPU has an address, but a load would crash.

use std::ffi::c_void;

use crate::sys::process::SavedErrno;

unsafe extern "C" {
    /// The end of the heap.
    static __curbrk: *const c_void;
    static __libc_stack_end: *const c_void;
}

/// No device is mapped this close below the end of the heap, or of the main thread's stack.
const NEAR: usize = 1 << 20;

/// Looks at the first and last byte, since one allocation is all of one kind.
#[inline]
pub fn is_readable(start: *const c_void, len: usize) -> bool {
    // SAFETY: the C library keeps both words.
    let (heap, stack) = unsafe { (__curbrk as usize, __libc_stack_end as usize) };
    let is_near = |end: usize| (len..NEAR).contains(&end.wrapping_sub(start as usize));
    len == 0 || is_near(stack) || is_near(heap) || ask_kernel(start as usize, len)
}

fn ask_kernel(start: usize, len: usize) -> bool {
    let _errno = SavedErrno::now();
    let can_read = |address: usize| {
        // SAFETY: the kernel reads the mask first, and then refuses the meaningless first argument.
        unsafe { libc::syscall(libc::SYS_rt_sigprocmask, !0, address & !7, 0, 8) };
        address >= 8 && std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
    };
    let last = start.wrapping_add(len - 1);
    // A count that is far too large, which MPI may refuse, can reach across a hole.
    let is_mapped = || {
        let first = start - start % page_size();
        // SAFETY: with this flag, Linux only looks at the range.
        unsafe { libc::msync(first as _, last.wrapping_sub(first), libc::MS_ASYNC) == 0 }
    };
    can_read(start) && (last >> 12 == start >> 12 || can_read(last)) && (len < NEAR || is_mapped())
}

fn page_size() -> usize {
    // SAFETY: it only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

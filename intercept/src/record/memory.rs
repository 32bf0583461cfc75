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
    len == 0 || is_near_an_end(start as usize, len) || ask_kernel(start as usize, len)
}

#[inline]
fn is_near_an_end(start: usize, len: usize) -> bool {
    // SAFETY: the C library keeps both words.
    let (heap, stack) = unsafe { (__curbrk as usize, __libc_stack_end as usize) };
    let is_near = |end: usize| (len..NEAR).contains(&end.wrapping_sub(start));
    is_near(stack) || is_near(heap)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_near_the_heaps_or_stacks_end_are_readable_without_asking_the_kernel() {
        // SAFETY: the heap only grows, and the C library keeps the other word.
        let ends = unsafe {
            let heap = libc::sbrk(2 * NEAR as isize) as usize + 2 * NEAR;
            [heap, __libc_stack_end as usize]
        };
        let mut random = fastrand::Rng::with_seed(1);
        for (end, depth) in ends.into_iter().zip([NEAR, 1 << 16]) {
            for _ in 0..1000 {
                let below = random.usize(1..depth);
                let (start, len) = (end - below, random.usize(1..=below));
                assert!(is_near_an_end(start, len) && ask_kernel(start, len));
                assert!(!is_near_an_end(start, below + 1));
                assert!(!is_near_an_end(start - NEAR, len));
            }
        }
        assert!(!is_readable((ends[0] - 8) as _, NEAR));
    }
}

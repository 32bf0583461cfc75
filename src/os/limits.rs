//! Living within `ulimit`. A login node often has 128 cores and allows each process a gigabyte of
//! address space, of which a thread's stack and its malloc arena reserve 66 MiB before any work.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::num::NonZeroU64;
use std::sync::{Once, OnceLock};

use anyhow::{Context, Result};
use provscope_trace::strands::OPEN_STREAMS;

use crate::os::TROUBLE;

/// What a thread may need for one rank of each run.
const BYTES_PER_THREAD: u64 = 256 << 20;
const FILES_PER_THREAD: u64 = OPEN_STREAMS as u64 + 8;

/// Starts as many worker threads as the cores and the limits allow. Call it before any other thread.
pub fn fit_to_limits() -> Result<()> {
    let mut files = limit(libc::RLIMIT_NOFILE as _)?;
    files.rlim_cur = files.rlim_max;
    // SAFETY: the pointer is to a live value.
    unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &files) };
    let by_files = limit(libc::RLIMIT_NOFILE as _)?.rlim_cur / FILES_PER_THREAD;
    let by_memory = limit(libc::RLIMIT_AS as _)?.rlim_cur / BYTES_PER_THREAD;
    #[cfg(target_env = "gnu")]
    if let Ok(arenas) = i32::try_from(by_memory / 2) {
        // SAFETY: it takes no pointer.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas.max(1)) };
    }
    keep_freed_memory();
    let threads = wanted_threads().min(by_files).min(by_memory).max(1);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads as usize);
    pool.build_global()
        .with_context(|| format!("cannot start {threads} threads (set RAYON_NUM_THREADS to fewer)"))
}

/// glibc would hand each rank's buffers back to the kernel, and fault them in again for the next.
/// Freeing one large block raises both of its thresholds, and unlike `mallopt` lets them rise on.
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(2 << 20)));
}

fn wanted_threads() -> u64 {
    let asked = std::env::var("RAYON_NUM_THREADS").ok();
    let asked = asked.and_then(|number| number.parse().ok());
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    asked.map_or(cores, NonZeroU64::get)
}

fn limit(resource: libc::c_int) -> io::Result<libc::rlimit> {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the pointer is to a live value.
    match unsafe { libc::getrlimit(resource as _, &mut limit) } {
        0 => Ok(limit),
        _ => Err(io::Error::last_os_error()),
    }
}

static CLEAN_UP: OnceLock<fn()> = OnceLock::new();

/// Has `clean_up` run if memory runs out. It must not allocate.
pub fn before_giving_up(clean_up: fn()) {
    CLEAN_UP.get_or_init(|| clean_up);
}

/// The system's allocator, except that running out is trouble with a remedy, and no abort with a
/// core file. Stable Rust has no other hook for that.
struct Explaining;

#[global_allocator]
static ALLOCATOR: Explaining = Explaining;

// SAFETY: every call goes to `System` unchanged, and nothing unwinds.
unsafe impl GlobalAlloc for Explaining {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        or_give_up(unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        or_give_up(unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        or_give_up(unsafe { System.realloc(old, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(old, layout) }
    }
}

#[inline]
fn or_give_up(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        give_up();
    }
    memory
}

#[cold]
fn give_up() -> ! {
    const MESSAGE: &[u8] = b"provscope: out of memory; raise `ulimit -v`, or set \
        RAYON_NUM_THREADS=1 to read one rank at a time\n";
    static FIRST: Once = Once::new();
    FIRST.call_once(|| {
        CLEAN_UP.get().inspect(|clean_up| clean_up());
        _ = io::stderr().write_all(MESSAGE);
    });
    // SAFETY: it takes no pointer. Exit handlers are passed over, since they may allocate.
    unsafe { libc::_exit(TROUBLE.into()) }
}

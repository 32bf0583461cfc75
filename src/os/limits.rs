//! Fits the worker threads to `ulimit`. A login node often has 128 cores and allows each process a
//! gigabyte of address space, of which a thread's stack and malloc arena reserve 66 MiB.

use std::num::NonZeroU64;

use anyhow::{Context, Result};
use provscope_trace::strands::OPEN_STREAMS;
use rustix::process::{Resource, getrlimit, setrlimit};

/// What a thread may need for one rank of each run.
const BYTES_PER_THREAD: u64 = 256 << 20;
const FILES_PER_THREAD: u64 = OPEN_STREAMS as u64 + 8;

/// Starts as many worker threads as the cores and the limits allow. Call it before any other thread.
pub fn fit_to_limits() -> Result<()> {
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.maximum;
    _ = setrlimit(Resource::Nofile, files);
    let limit = |resource| getrlimit(resource).current.unwrap_or(u64::MAX);
    let by_files = limit(Resource::Nofile) / FILES_PER_THREAD;
    let by_memory = limit(Resource::As) / BYTES_PER_THREAD;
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
/// Freeing one large block raises both of its thresholds. `mallopt` would fix them for good.
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(2 << 20)));
}

fn wanted_threads() -> u64 {
    let asked = std::env::var("RAYON_NUM_THREADS").ok();
    let asked = asked.and_then(|number| number.parse().ok());
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    asked.map_or(cores, NonZeroU64::get)
}

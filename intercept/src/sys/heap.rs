//! A heap of our own. In the program's, our blocks would lie between its blocks, and spread them
//! over more pages. An MPI that registers only so many pages then fails.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dlmalloc::Dlmalloc;

/// The crate's own global allocator cannot be used while its lock is held for a fork.
static HEAP: Mutex<Dlmalloc> = Mutex::new(Dlmalloc::new());

thread_local! {
    /// The lock, while this thread forks. Other libraries' fork handlers may call us meanwhile.
    static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, Dlmalloc>>>> = const { Cell::new(None) };
}

fn lock() -> MutexGuard<'static, Dlmalloc> {
    HEAP.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with_heap<T>(work: impl FnOnce(&mut Dlmalloc) -> T) -> T {
    let Some(mut held) = HELD.take() else {
        return work(&mut lock());
    };
    let result = work(&mut held);
    HELD.set(Some(held));
    result
}

/// Keeps a child from inheriting the lock of a thread that it does not have.
pub fn guard_forks() {
    extern "C" fn before() {
        HELD.set(Some(ManuallyDrop::new(lock())));
    }
    extern "C" fn after() {
        drop(HELD.take().map(ManuallyDrop::into_inner));
    }
    // SAFETY: the handlers last as long as the library.
    unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) };
}

struct Heap;

#[global_allocator]
static ALLOCATOR: Heap = Heap;

// SAFETY: each method passes its caller's promises on, under the lock.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        with_heap(|heap| unsafe { heap.malloc(layout.size(), layout.align()) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        with_heap(|heap| unsafe { heap.free(block, layout.size(), layout.align()) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        with_heap(|heap| unsafe { heap.realloc(block, layout.size(), layout.align(), size) })
    }
}

#[test]
fn a_child_can_allocate_though_another_thread_did_so_at_the_fork() {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    static IS_HELD: AtomicBool = AtomicBool::new(false);
    guard_forks();
    std::thread::spawn(|| {
        with_heap(|_| {
            IS_HELD.store(true, SeqCst);
            std::thread::sleep(std::time::Duration::from_millis(200));
        })
    });
    while !IS_HELD.load(SeqCst) {
        std::thread::yield_now();
    }
    let mut status = -1;
    // SAFETY: the child only allocates and ends. The alarm ends it if it waits for the lock.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(10);
                libc::_exit(*std::hint::black_box(Box::new(0)));
            }
            child => libc::waitpid(child, &mut status, 0),
        }
    };
    assert_eq!(status, 0);
}

//! A heap of our own. In the program's, our blocks would lie between its blocks, and spread them
//! over more pages. An MPI that registers only so many pages then fails.
//!
//! Nobody waits for an arena, but takes the next one. Its holder may be the thread that a signal
//! has interrupted, or one that a forked child does not have. Holding a lock across `fork` would
//! not do, since other libraries' fork handlers wait for threads that call us.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, MutexGuard};

use dlmalloc::Dlmalloc;

static ARENAS: [Arena; 64] = [const { Arena::new() }; _];

struct Arena {
    blocks: Mutex<Dlmalloc>,
    /// The blocks that were freed while it was held. Each starts with the address of the next.
    returned: AtomicPtr<u8>,
}

impl Arena {
    const fn new() -> Self {
        Self {
            blocks: Mutex::new(Dlmalloc::new()),
            returned: AtomicPtr::new(null_mut()),
        }
    }

    fn try_hold(&self) -> Option<MutexGuard<'_, Dlmalloc>> {
        let mut blocks = self.blocks.try_lock().ok()?;
        if !self.returned.load(Relaxed).is_null() {
            let mut block = self.returned.swap(null_mut(), Acquire);
            while !block.is_null() {
                // SAFETY: `free` has linked these blocks, and nobody else has them now.
                unsafe {
                    let next = block.cast::<*mut u8>().read();
                    blocks.c_free(block);
                    block = next;
                }
            }
        }
        Some(blocks)
    }

    /// # Safety
    /// `block` is this arena's, and is not used again.
    unsafe fn free(&self, block: *mut u8) {
        match self.try_hold() {
            // SAFETY: by the contract.
            Some(mut blocks) => unsafe { blocks.c_free(block) },
            None => {
                _ = self.returned.fetch_update(Release, Relaxed, |next| {
                    // SAFETY: dlmalloc's smallest block has the room and the alignment for it.
                    unsafe { block.cast::<*mut u8>().write(next) };
                    Some(block)
                });
            }
        }
    }
}

/// The byte after a block's `size` names its arena.
///
/// # Safety
/// `block` is null, or has that byte.
unsafe fn mark(block: *mut u8, size: usize, arena: u8) -> *mut u8 {
    if !block.is_null() {
        // SAFETY: by the contract.
        unsafe { block.add(size).write(arena) };
    }
    block
}

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: each method passes its caller's promises on, to the arena that the block is from.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let size = layout.size();
        loop {
            let mut arenas = (0..).zip(&ARENAS);
            match arenas.find_map(|(arena, it)| Some((arena, it.try_hold()?))) {
                Some((arena, mut blocks)) => {
                    // SAFETY: as above.
                    return unsafe { mark(blocks.malloc(size + 1, layout.align()), size, arena) };
                }
                None => std::thread::yield_now(),
            }
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { ARENAS[usize::from(*block.add(layout.size()))].free(block) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let (old, align) = (layout.size(), layout.align());
        // SAFETY: as above.
        unsafe {
            let arena = *block.add(old);
            if let Some(mut blocks) = ARENAS[usize::from(arena)].try_hold() {
                return mark(blocks.realloc(block, old + 1, align, size + 1), size, arena);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, align));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, old.min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[test]
fn blocks_grow_and_are_freed_while_their_arena_is_held() {
    let mut bytes = vec![7_u8; 3];
    // SAFETY: the block has its mark there.
    let arena = &ARENAS[usize::from(unsafe { *bytes.as_ptr().add(bytes.capacity()) })];
    let held = std::iter::repeat_with(|| arena.try_hold()).flatten().next();
    bytes.resize(100_000, 1);
    assert_eq!(bytes[..4], [7, 7, 7, 1]);
    assert!(!arena.returned.load(Relaxed).is_null());
    drop(held);
}

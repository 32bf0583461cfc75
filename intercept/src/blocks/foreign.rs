//! Names for untraced functions that are called through pointers.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::Mutex;

use rustc_hash::{FxBuildHasher, FxHashMap};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::thread::Thread;
use crate::sys::process::lock;

const RECENT_TARGETS: usize = 251;

/// Ids by address. They are cached because `dladdr` searches a whole symbol table.
static NAMED: Mutex<FxHashMap<usize, u64>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

thread_local! {
    static RECENT: [Cell<(usize, u64)>; RECENT_TARGETS] =
        const { [const { Cell::new((0, 0)) }; _] };
}

/// The 56-bit id of the code at `target`, which is the same wherever that is loaded.
pub fn id(thread: &Thread, target: *const c_void) -> u64 {
    let address = target as usize;
    RECENT.with(|recent| {
        let entry = &recent[address % RECENT_TARGETS];
        if entry.get().0 != address {
            entry.set((address, thread.undisturbed(|| look_up(target))));
        }
        entry.get().1
    })
}

/// The lock is not held across `dladdr`, which takes the loader's.
fn look_up(target: *const c_void) -> u64 {
    let known = lock(&NAMED).get(&(target as usize)).copied();
    known.unwrap_or_else(|| {
        let id = hash_of_name(target) >> 8;
        lock(&NAMED).insert(target as usize, id);
        id
    })
}

/// Hashes the symbol or, where there is none, the offset in its file. Generated code has neither.
fn hash_of_name(target: *const c_void) -> u64 {
    let mut found = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: all zeros is a valid `Dl_info`, which the call may then fill.
    let found = unsafe {
        libc::dladdr(target, found.as_mut_ptr());
        found.assume_init()
    };
    // SAFETY: the loader's strings end with NUL, and the code that they name has just run.
    let bytes = |text: *const c_char| unsafe { CStr::from_ptr(text) }.to_bytes();
    if found.dli_saddr == target.cast_mut() && !found.dli_sname.is_null() {
        return xxh3_64(bytes(found.dli_sname));
    }
    if found.dli_fname.is_null() {
        return 0;
    }
    // Only a library's name counts, because an executable can be started under any name.
    let name = bytes(found.dli_fname).rsplit(|&byte| byte == b'/').next();
    let library = name.filter(|name| name.windows(3).any(|part| part == b".so"));
    let offset = target as u64 - found.dli_fbase as u64;
    xxh3_64_with_seed(library.unwrap_or_default(), offset)
}

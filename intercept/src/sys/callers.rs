//! Tells the program's code from that of the runtimes under it.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::loader::{each_loaded, is_mpi};

/// How the names of the libraries start whose clocks, files and messages are their own affair:
/// ours, MPI's, OpenMP's, and those whose random numbers are keys.
const RUNTIMES: [&str; 25] = [
    "libprovscope",
    "libopen-",
    "libprrte",
    "libpmi",
    "libevent",
    "libhwloc",
    "libucs",
    "libuct",
    "libucp",
    "libucm",
    "libfabric",
    "libpsm",
    "libibverbs",
    "libslurm",
    "mca_",
    "libomp",
    "libiomp",
    "libgomp",
    "libcuda",
    "libcrypto",
    "libssl",
    "libgnutls",
    "libgcrypt",
    "libsodium",
    "libmunge",
];
const SLOT_BITS: u32 = 8;
const IS_RUNTIME: usize = 1 << 63;

/// Addresses that were asked about, each with the answer in its top bit.
static KNOWN: [AtomicUsize; 1 << SLOT_BITS] = [const { AtomicUsize::new(0) }; _];

/// The address of `malloc`'s code.
static ALLOCATOR: AtomicUsize = AtomicUsize::new(0);

/// An executable that is not position-independent has a stub for each function whose address it
/// takes, and that stub is then the function's address for all.
pub fn find_allocator() {
    const RTLD_DL_SYMENT: c_int = 1;
    let mut address = libc::malloc as *const c_void;
    let mut symbol: *const libc::Elf64_Sym = std::ptr::null();
    // SAFETY: the loader fills in both, and the symbol lives as long as its module.
    unsafe {
        let mut info = std::mem::zeroed();
        libc::dladdr1(address, &mut info, (&raw mut symbol).cast(), RTLD_DL_SYMENT);
        if symbol.as_ref().is_none_or(|symbol| symbol.st_shndx == 0) {
            address = libc::dlsym(libc::RTLD_NEXT, c"malloc".as_ptr());
        }
    }
    ALLOCATOR.store(address as usize, Relaxed);
}

/// Whether the executable has a `malloc` of its own, so that all its code counts as a runtime's.
pub fn is_program_a_runtime() -> bool {
    // SAFETY: it has no conditions.
    is_runtime(unsafe { libc::getauxval(libc::AT_ENTRY) } as usize + 1)
}

/// It allocates nothing, since a signal handler or an allocator may ask.
#[inline]
pub fn is_runtime(address: usize) -> bool {
    let slot = &KNOWN[address.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - SLOT_BITS)];
    let mut known = slot.load(Relaxed);
    if known & !IS_RUNTIME != address {
        known = address | if look_up(address) { IS_RUNTIME } else { 0 };
        slot.store(known, Relaxed);
    }
    known & IS_RUNTIME != 0
}

#[cold]
fn look_up(address: usize) -> bool {
    let mut found = false;
    each_loaded(&mut |loaded| {
        let has = |address: usize| loaded.offset_of(address).is_some();
        let is_named = |start: &&str| loaded.file_name().starts_with(start.as_bytes());
        // An allocator may hold its lock, which a note would take again.
        found |= has(address - 1)
            && (is_mpi(loaded.path())
                || RUNTIMES.iter().any(is_named)
                || has(ALLOCATOR.load(Relaxed)));
    });
    found
}

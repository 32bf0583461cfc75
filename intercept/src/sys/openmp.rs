//! The real OpenMP runtime, behind the entry points that this library exports.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::ControlFlow;
use std::sync::OnceLock;

use super::loader::{each_loaded, walk_frames};
use super::process::{SavedErrno, say};

/// libomp's `ident_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Location {
    reserved: i32,
    pub flags: i32,
    more_reserved: [i32; 2],
    source: *const u8,
}

pub type Loc = *const Location;
pub type Pointer = *mut c_void;

/// The runtime's function of this name and type.
macro_rules! real {
    ($name:ident: fn($($parameter:tt)*) $(-> $result:ty)?) => {
        $crate::sys::next::next!(
            stringify!($name),
            unsafe extern "C" fn($($parameter)*) $(-> $result)?,
            $crate::sys::openmp::find_in_private_library
        )
    };
}
pub(crate) use real;

/// A runtime that came with a plug-in, such as a Python module, is not in the global scope. There
/// may be several, and LLVM's is the one to steer if it is among them.
pub fn find_in_private_library(name: &CStr) -> Pointer {
    let mut paths = Vec::new();
    each_loaded(&mut |loaded| paths.push(loaded.name.to_owned()));
    let is_llvms = |path: &&CString| seen_from(path, c"kmp_get_stacksize").is_some();
    let mut libraries = paths.iter().filter(is_llvms).chain(&paths);
    (libraries.find_map(|path| seen_from(path, name))).unwrap_or_else(|| {
        say(format_args!("no library that defines {name:?} is loaded"));
        std::process::abort()
    })
}

/// The definition in a library or in one that it needs, unless it is ours.
fn seen_from(library: &CStr, name: &CStr) -> Option<Pointer> {
    // SAFETY: all names are terminated, and `RTLD_NOLOAD` runs no code.
    unsafe {
        let own = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        let library = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        let found = (!library.is_null()).then(|| libc::dlsym(library, name.as_ptr()))?;
        (!found.is_null() && found != own).then_some(found)
    }
}

static IS_GLOBAL: OnceLock<bool> = OnceLock::new();

/// Every runtime has the lock functions, and a lock works only with the one that made it. So where
/// none is global, this gives the function of the runtime that the caller was linked with.
/// `name` ends with a zero byte.
pub fn of_caller(name: &str) -> Option<Pointer> {
    let name = CStr::from_bytes_with_nul(name.as_bytes()).ok()?;
    // SAFETY: the name is terminated.
    if *IS_GLOBAL.get_or_init(|| !unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }.is_null())
    {
        return None;
    }
    let mut found = None;
    walk_frames(&mut |frame| {
        let mut library = None;
        each_loaded(&mut |loaded| {
            if loaded.offset_of(frame.address - 1).is_some() {
                library = Some(loaded.name.to_owned());
            }
        });
        found = library.and_then(|library| seen_from(&library, name));
        found.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
    });
    found
}

pub fn is_libgomp(path: &[u8]) -> bool {
    let name = path.rsplit(|byte| *byte == b'/').next();
    name.is_some_and(|name| name.starts_with(b"libgomp"))
}

/// Where a thread's last call to one of libgomp's functions came from, and where it went.
pub struct Route(Cell<(u64, Pointer, bool)>);

impl Route {
    pub const fn new() -> Self {
        Self(Cell::new((0, std::ptr::null_mut(), false)))
    }

    /// The caller's function, and whether its runtime is steered. `first` is what `real!` finds.
    pub fn find(&self, name: &str, first: Pointer, caller: u64) -> (Pointer, bool) {
        let (known, address, is_steered) = self.0.get();
        if known == caller || !address.is_null() && IS_GLOBAL.get() == Some(&true) {
            return (address, is_steered);
        }
        let _errno = SavedErrno::now();
        let address = of_caller(name).unwrap_or(first);
        // SAFETY: the function is not called.
        let asked = unsafe { real!(omp_get_level: fn() -> c_int) } as usize;
        let mut is_steered = false;
        each_loaded(&mut |loaded| {
            let has = |address| loaded.offset_of(address).is_some();
            is_steered |= is_libgomp(loaded.path()) && has(asked) && has(address as usize);
        });
        self.0.set((caller, address, is_steered));
        (address, is_steered)
    }
}

macro_rules! queries {
    ($($short:ident = $name:ident),*) => {$(
        pub fn $short() -> u32 {
            // SAFETY: it takes nothing and gives an `int`.
            unsafe { real!($name: fn() -> c_int)() as u32 }
        }
    )*};
}

queries!(
    thread_number = omp_get_thread_num,
    team_size = omp_get_num_threads,
    level = omp_get_level,
    in_final = omp_in_final,
    cancellation = omp_get_cancellation
);

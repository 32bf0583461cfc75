//! The real runtime, behind the entry points that this library takes over.

use std::ffi::{CStr, c_int, c_void};

use crate::session::{self, KeptErrno};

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

/// The next definition of a symbol, as a function of the given type.
macro_rules! real {
    ($name:ident: fn($($parameter:tt)*) $(-> $result:ty)?) => {{
        type Function = unsafe extern "C" fn($($parameter)*) $(-> $result)?;
        static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let find = || $crate::sys::libomp::find(concat!(stringify!($name), "\0"));
        std::mem::transmute::<usize, Function>(*ADDRESS.get_or_init(find))
    }};
}
pub(crate) use real;

/// Defines entry points. In each body, the identifier after `with` is the real function.
macro_rules! interpose {
    ($(fn $name:ident($($argument:ident: $kind:ty),* $(,)?) $(-> $result:ty)?, with $real:ident $body:block)*) => {$(
        /// # Safety
        /// The caller keeps the contract of the function that this one stands in for.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $kind),*) $(-> $result)? {
            // SAFETY: the real function has this signature, and gets the caller's own arguments.
            unsafe {
                let $real = $crate::sys::libomp::real!($name: fn($($kind),*) $(-> $result)?);
                $body
            }
        }
    )*};
}
pub(crate) use interpose;

/// `name` ends in a zero byte.
#[cold]
pub fn find(name: &str) -> usize {
    let _errno = KeptErrno::now();
    let name = CStr::from_bytes_with_nul(name.as_bytes()).unwrap_or_default();
    // SAFETY: the name is terminated.
    let next = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) };
    let found = Some(next as usize).filter(|&address| address != 0);
    found
        .or_else(|| find_in_private_library(name))
        .unwrap_or_else(|| {
            session::say(format_args!(
                "no OpenMP runtime that defines {name:?} is loaded"
            ));
            std::process::abort()
        })
}

/// A runtime that came with a plug-in, such as a Python module, is not in the global scope.
fn find_in_private_library(name: &CStr) -> Option<usize> {
    unsafe extern "C" fn list(library: *mut libc::dl_phdr_info, _: usize, paths: Pointer) -> c_int {
        // SAFETY: the loader passes a valid entry, and `paths` is the vector below.
        unsafe {
            let path = CStr::from_ptr((*library).dlpi_name).to_owned();
            (*paths.cast::<Vec<_>>()).push(path);
        }
        0
    }
    let mut paths = Vec::<std::ffi::CString>::new();
    // SAFETY: all names are terminated, and `RTLD_NOLOAD` runs no code.
    unsafe {
        libc::dl_iterate_phdr(Some(list), (&raw mut paths).cast());
        let own = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        paths.iter().find_map(|path| {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let found = (!library.is_null()).then(|| libc::dlsym(library, name.as_ptr()))?;
            (!found.is_null() && found != own).then_some(found as usize)
        })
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

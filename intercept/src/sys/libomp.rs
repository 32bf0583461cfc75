//! The real OpenMP runtime, behind the entry points that this library exports.

use std::ffi::{CStr, c_int, c_void};

use super::loader::each_loaded;
use super::process::say;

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
            $crate::sys::libomp::find_in_private_library
        )
    };
}
pub(crate) use real;

/// A runtime that came with a plug-in, such as a Python module, is not in the global scope.
pub fn find_in_private_library(name: &CStr) -> Pointer {
    let mut paths = Vec::new();
    each_loaded(&mut |loaded| paths.push(loaded.name.to_owned()));
    // SAFETY: all names are terminated, and `RTLD_NOLOAD` runs no code.
    let found = unsafe {
        let own = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        paths.iter().find_map(|path| {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let found = (!library.is_null()).then(|| libc::dlsym(library, name.as_ptr()))?;
            (!found.is_null() && found != own).then_some(found)
        })
    };
    found.unwrap_or_else(|| {
        say(format_args!(
            "no OpenMP runtime that defines {name:?} is loaded"
        ));
        std::process::abort()
    })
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

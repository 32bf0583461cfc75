//! Finds the definition of a symbol that this library's own one hides.

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::process::{SavedErrno, refuse};

/// The next definition of `$name`, as a function of this type. `$fallback` is asked if none follows.
macro_rules! next {
    ($name:expr, $signature:ty) => {
        $crate::sys::next::next!($name, $signature, $crate::sys::next::refuse_missing)
    };
    ($name:expr, $signature:ty, $fallback:expr) => {{
        static NEXT: $crate::sys::next::Next =
            $crate::sys::next::Next::new(concat!($name, "\0"), $fallback);
        std::mem::transmute::<*mut std::ffi::c_void, $signature>(NEXT.address())
    }};
}
pub(crate) use next;

/// It takes no lock of ours, so a signal handler may use it.
pub struct Next {
    name: &'static str,
    fallback: fn(&CStr) -> *mut c_void,
    address: AtomicPtr<c_void>,
}

impl Next {
    /// `name` ends with a zero byte.
    pub const fn new(name: &'static str, fallback: fn(&CStr) -> *mut c_void) -> Self {
        Self {
            name,
            fallback,
            address: AtomicPtr::new(std::ptr::null_mut()),
        }
    }

    #[inline]
    pub fn address(&self) -> *mut c_void {
        match self.address.load(Relaxed) {
            address if address.is_null() => self.find(),
            address => address,
        }
    }

    #[cold]
    fn find(&self) -> *mut c_void {
        let _errno = SavedErrno::now();
        let name = CStr::from_bytes_with_nul(self.name.as_bytes()).unwrap_or_default();
        // SAFETY: the name ends with a zero byte.
        let address = match unsafe { newest(name) } {
            address if address.is_null() => (self.fallback)(name),
            address => address,
        };
        self.address.store(address, Relaxed);
        address
    }
}

/// Before 2.36, glibc's `dlsym` gives the oldest version, which for conditions and for libgomp's
/// locks has another layout.
unsafe fn newest(name: &CStr) -> *mut c_void {
    let version = match name.to_bytes() {
        b"pthread_cond_timedwait" => Some(c"GLIBC_2.3.2"),
        name => (name.starts_with(b"omp_") && !name.starts_with(b"omp_get_")).then_some(c"OMP_3.0"),
    };
    // SAFETY: both names end with a zero byte.
    unsafe {
        let found = version.map(|it| libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), it.as_ptr()));
        (found.filter(|it| !it.is_null()))
            .unwrap_or_else(|| libc::dlsym(libc::RTLD_NEXT, name.as_ptr()))
    }
}

pub fn refuse_missing(name: &CStr) -> *mut c_void {
    let name = name.to_string_lossy();
    refuse(format_args!(
        "no library after libprovscope.so has {name}; link it before the MPI library"
    ))
}

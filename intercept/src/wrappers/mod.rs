//! The exported C symbols. Each turns its arguments into a call of a lower layer, and without a
//! session only passes the call on.

/// Exports functions of libomp or libc. In each body, the name after `with` is the real function.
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

mod hooks;
mod mpi;
mod openmp;
mod process;
mod signals;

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
                let $real = $crate::sys::openmp::real!($name: fn($($kind),*) $(-> $result)?);
                $body
            }
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp {}"
    };
    (with return address) => {
        "movq xmm0, [rsp]; jmp {}"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b {}"
    };
    (with return address) => {
        "fmov d0, x30; b {}"
    };
}

/// Exports `body`, whose first parameter is an `f64` with the bits of the return address.
///
/// Rust cannot ask for that address. So the export is two instructions that put it in the first
/// floating-point argument register, which none of these functions uses, and jump to the body.
macro_rules! export_with_caller {
    ($symbol:expr, $body:ident) => {
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            extern "C" fn entry() {
        std::arch::naked_asm!(jump!(with return address), sym $body)
            }
        };
    };
}

mod hooks;
mod libc;
mod libgomp;
mod libomp;
mod mpi;
mod process;
mod signals;
mod watches;

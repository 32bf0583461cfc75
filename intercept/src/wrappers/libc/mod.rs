//! The functions of the C library through which a program prints, opens files and reads clocks.

use crate::record::notes;

/// Exports functions of the C library. Each body gets the return address and the real function.
macro_rules! stand_in {
    ($([$($name:literal)+] $parameters:tt -> $result:ty, |$caller:pat_param, $real:ident| $body:block)*) => {
        $($(stand_in!(@one $name $parameters -> $result, |$caller, $real| $body);)+)*
    };
    (@one $name:literal ($($argument:ident: $kind:ty),*) -> $result:ty,
     |$caller:pat_param, $real:ident| $body:block) => {
        #[allow(clippy::too_many_arguments, reason = "the C library fixes them")]
        const _: () = {
            // A cancellation unwinds through it.
            unsafe extern "C-unwind" fn body(caller: f64, $($argument: $kind),*) -> $result {
                let $caller = caller.to_bits() as usize;
                // SAFETY: the real function has this signature, and its contract binds the caller.
                unsafe {
                    let $real = $crate::sys::next::next!(
                        $name,
                        unsafe extern "C-unwind" fn($($kind),*) -> $result,
                        $crate::sys::openmp::find_in_private_library
                    );
                    $body
                }
            }
            export_with_caller!($name, body);
        };
    };
}

mod clocks;
mod inputs;
mod printing;

/// # Safety
/// `text` is null or ends with a zero byte.
unsafe fn bytes_of<'a>(text: *const std::ffi::c_char) -> &'a [u8] {
    match text.is_null() {
        true => &[],
        // SAFETY: by the contract.
        false => unsafe { std::ffi::CStr::from_ptr(text) }.to_bytes(),
    }
}

//! Open MPI's own handlers of fatal errors, which send their text to the launcher and print none.

use std::ffi::{CStr, c_char, c_int, c_void};

use crate::record::endings::errors::note_fatal;
use crate::sys::next::next;
use crate::sys::openmp::find_in_private_library;

/// # Safety
/// Both pointers are null, or what Open MPI gives to a handler.
unsafe fn note(code: *const c_int, function: *const c_char) {
    let mut text = [0 as c_char; mpi_sys::MPI_MAX_ERROR_STRING as usize + 1];
    // SAFETY: by the contract; `text` has the room that MPI asks for, and a zero after it.
    unsafe {
        // Asking about a code that MPI does not know would be another error.
        if code
            .as_ref()
            .is_some_and(|code| (1..=mpi_sys::MPI_ERR_WIN as c_int).contains(code))
            && crate::steer::mpi::state::is_running()
        {
            mpi_sys::PMPI_Error_string(*code, text.as_mut_ptr(), &mut 0);
        }
        let function = if function.is_null() {
            c"MPI"
        } else {
            CStr::from_ptr(function)
        };
        let [function, text] = [function, CStr::from_ptr(text.as_ptr())].map(CStr::to_string_lossy);
        note_fatal(format!("{function}: {text}").trim_end_matches([':', ' ']));
    }
}

macro_rules! fatal_handlers {
    ($($name:ident)*) => {$(
        /// # Safety
        /// The arguments are Open MPI's: the failed function's name, and then a null pointer.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(object: *mut c_void, code: *mut c_int, function: *const c_char) {
            type Real = unsafe extern "C" fn(*mut c_void, *mut c_int, ...);
            // SAFETY: by the contract.
            unsafe {
                note(code, function);
                next!(stringify!($name), Real, find_in_private_library)(object, code, function, 0usize)
            }
        }
    )*};
}

fatal_handlers! {
    ompi_mpi_errors_are_fatal_comm_handler
    ompi_mpi_errors_are_fatal_file_handler
    ompi_mpi_errors_are_fatal_win_handler
}

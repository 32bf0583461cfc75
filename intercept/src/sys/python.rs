//! The frames of a Python program that calls MPI through mpi4py.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::LazyLock;

use provscope_trace::calls::{CallLog, Code};

type Object = *mut c_void;

/// Functions of CPython's stable interface, as of 3.9.
macro_rules! interface {
    ($($field:ident $name:literal ($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        struct Interface {
            $($field: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        static PYTHON: LazyLock<Option<Interface>> = LazyLock::new(|| {
            // SAFETY: each name is terminated, and has this signature.
            unsafe {
                Some(Interface {
                    $($field: std::mem::transmute::<Object, Option<unsafe extern "C" fn($($parameter),*) $(-> $result)?>>(
                        libc::dlsym(libc::RTLD_DEFAULT, $name.as_ptr()),
                    )?,)*
                })
            }
        });
    };
}

interface! {
    is_running c"Py_IsInitialized" () -> c_int;
    this_thread c"PyGILState_GetThisThreadState" () -> Object;
    lock c"PyGILState_Ensure" () -> c_int;
    unlock c"PyGILState_Release" (c_int);
    innermost c"PyThreadState_GetFrame" (Object) -> Object;
    caller c"PyFrame_GetBack" (Object) -> Object;
    code c"PyFrame_GetCode" (Object) -> Object;
    line c"PyFrame_GetLineNumber" (Object) -> c_int;
    attribute c"PyObject_GetAttrString" (Object, *const c_char) -> Object;
    encode c"PyUnicode_EncodeFSDefault" (Object) -> Object;
    bytes c"PyBytes_AsString" (Object) -> *const c_char;
    release c"Py_DecRef" (Object);
}

/// Innermost first. It takes the interpreter's lock, which mpi4py has only just given up, so the
/// caller must hold no lock of ours.
pub fn frames() -> Vec<Code> {
    let mut frames = Vec::new();
    let Some(python) = &*PYTHON else {
        return frames;
    };
    // SAFETY: the interpreter runs, we hold its lock, and each new reference is released.
    unsafe {
        if (python.is_running)() == 0 || (python.this_thread)().is_null() {
            return frames;
        }
        let lock = (python.lock)();
        let mut frame = (python.innermost)((python.this_thread)());
        while !frame.is_null() && frames.len() + 1 < CallLog::MAX_FRAMES {
            let code = (python.code)(frame);
            frames.push(Code::Python {
                file: python.text(code, c"co_filename"),
                function: python.text(code, c"co_name"),
                line: (python.line)(frame).max(0) as u32,
            });
            let caller = (python.caller)(frame);
            [code, frame]
                .into_iter()
                .for_each(|it| (python.release)(it));
            frame = caller;
        }
        (python.release)(frame);
        (python.unlock)(lock);
    }
    frames
}

impl Interface {
    /// # Safety
    /// `object` has this attribute, which is a string.
    unsafe fn text(&self, object: Object, name: &CStr) -> String {
        // SAFETY: by the contract. The encoding fails only when memory runs out.
        unsafe {
            let string = (self.attribute)(object, name.as_ptr());
            let bytes = (self.encode)(string);
            let text = (!bytes.is_null()).then(|| {
                CStr::from_ptr((self.bytes)(bytes))
                    .to_string_lossy()
                    .into_owned()
            });
            [string, bytes]
                .into_iter()
                .for_each(|it| (self.release)(it));
            text.unwrap_or_default()
        }
    }
}

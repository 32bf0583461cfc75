//! Runs the program's error handlers once the call that failed is in the log.
//!
//! A handler may throw, `longjmp`, exit or call MPI. None of that must happen while the recorder is
//! in the middle of a call.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Open MPI passes the name of the function that failed, and then a null pointer.
pub type Handler = unsafe extern "C-unwind" fn(*mut usize, *mut c_int, ...);

pub struct Invocation {
    pub handler: Handler,
    /// The bits of the communicator, file, window or session.
    pub object: usize,
    pub code: c_int,
    pub detail: *const c_void,
    /// Whether the thread has left the recorder, so that the handler may run.
    pub is_due: fn() -> bool,
}

/// Of all threads, so that the usual return looks at no thread-local value.
static DEFERRED_COUNT: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static DEFERRED: RefCell<Vec<Invocation>> = const { RefCell::new(Vec::new()) };
}

pub fn defer(invocation: Invocation) {
    DEFERRED_COUNT.fetch_add(1, Relaxed);
    DEFERRED.with_borrow_mut(|all| all.insert(0, invocation));
}

/// What an MPI function returns.
pub trait Returned: Sized {
    #[inline(always)]
    fn after_handlers(self) -> Self {
        self
    }
}

impl Returned for f64 {}

impl Returned for c_int {
    #[inline(always)]
    fn after_handlers(self) -> Self {
        match DEFERRED_COUNT.load(Relaxed) {
            0 => self,
            _ => run_deferred(self),
        }
    }
}

/// A handler may change the code that the call returns.
#[cold]
fn run_deferred(mut returned: c_int) -> c_int {
    while let Some(mut it) = DEFERRED.with_borrow_mut(|all| all.pop_if(|it| (it.is_due)())) {
        DEFERRED_COUNT.fetch_sub(1, Relaxed);
        let is_returned = it.code == returned;
        // SAFETY: these are the arguments that MPI gave for this handler.
        unsafe { (it.handler)(&mut it.object, &mut it.code, it.detail, 0usize) };
        returned = if is_returned { it.code } else { returned };
    }
    returned
}

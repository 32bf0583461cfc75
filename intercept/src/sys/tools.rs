//! Other PMPI tools, such as profilers, that stand between the program and MPI.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::loader::is_in_mpi;
use super::next::refuse_missing;
use super::process::SavedErrno;

const UNKNOWN: usize = 0;
const NONE: usize = 1;

static ANY: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The return address of the program's call that a tool is working on.
    static CALLER: Cell<Option<usize>> = const { Cell::new(None) };
}

/// A tool's version of one MPI function.
pub struct Tool {
    name: &'static str,
    address: AtomicUsize,
}

impl Tool {
    /// `name` ends with a zero byte.
    pub const fn new(name: &'static str) -> Self {
        let address = AtomicUsize::new(UNKNOWN);
        Self { name, address }
    }

    #[inline]
    pub fn address(&self) -> Option<usize> {
        match self.address.load(Relaxed) {
            NONE => None,
            UNKNOWN => self.find(),
            address => Some(address),
        }
    }

    #[cold]
    fn find(&self) -> Option<usize> {
        let _errno = SavedErrno::now();
        let profiling = format!("P{}", self.name);
        // SAFETY: both names end with a zero byte.
        let [own, profiling] = [self.name, &profiling]
            .map(|name| unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()) } as usize);
        // A layer that defines both names is beneath us, and is called as MPI would be.
        let tool = Some(own).filter(|own| ![0, profiling].contains(own) && !is_in_mpi(*own));
        ANY.fetch_or(tool.is_some(), Relaxed);
        self.address.store(tool.unwrap_or(NONE), Relaxed);
        tool
    }
}

/// Calls a tool. The calls that it makes count as made at the program's own site.
#[cold]
pub fn through<T>(caller: usize, tool: impl FnOnce() -> T) -> T {
    struct Restore(Option<usize>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CALLER.set(self.0);
        }
    }
    let _outer = Restore(CALLER.replace(Some(true_caller(caller))));
    tool()
}

#[inline]
pub fn true_caller(caller: usize) -> usize {
    match ANY.load(Relaxed) {
        true => (CALLER.get().filter(|_| !is_in_mpi(caller))).unwrap_or(caller),
        false => caller,
    }
}

/// An extension may lack the profiling form of its name.
pub fn without_profiling(name: &CStr) -> *mut c_void {
    // SAFETY: the name ends with a zero byte, also after its `P`.
    match unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr().add(1)) } {
        address if address.is_null() => refuse_missing(name),
        address => address,
    }
}

//! Every function of the MPI that is neither recorded nor harmless. Its calls are counted.

use std::ffi::c_int;

use provscope_trace::manifest::env;

use crate::record::requests::{Key, key_of};
use crate::session;
use crate::steer::mpi::receives;
use crate::steer::mpi::state::Locked;
use crate::steer::mpi::waiting::block_unsteered;
use crate::sys::handles::MPI_Request;

/// Each takes at most fourteen arguments, all in words. Passing on more than there are is harmless.
macro_rules! counted {
    ($($prefix:literal $name:literal)*) => {$(
        export!(@prefixed $prefix, $name,
        (a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize,
         h: usize, i: usize, j: usize, k: usize, l: usize, m: usize, n: usize) -> c_int,
        |caller, next| {
            count(concat!($prefix, $name), caller, [a, b], &|b| next(a, b, c, d, e, f, g, h, i, j, k, l, m, n))
        });
    )*};
}

// The build script makes this list from `functions.txt` and the library's symbols.
include!(concat!(env!("OUT_DIR"), "/gaps.rs"));

/// `real` makes the call, with another second argument.
fn count(
    name: &str,
    caller: usize,
    [first, second]: [usize; 2],
    real: &dyn Fn(usize) -> c_int,
) -> c_int {
    let Some(mut state) = Locked::if_running() else {
        // A program that uses sessions may never call `MPI_Init`.
        if name == "MPI_Session_init" && std::env::var_os(env::RECORD).is_some() {
            session::start().inspect(|session| session.uncontrolled(name));
        }
        return real(second);
    };
    let session = state.session;
    if state.sites.find(caller, session).is_none() {
        drop(state);
        return real(second);
    }
    session.uncontrolled(name);
    state.control.note_activity();
    let mut handles = Vec::new();
    if name.contains("_Request_get_status_") && second != 0 {
        // SAFETY: these functions take a count, and an array of so many requests.
        let given =
            unsafe { std::slice::from_raw_parts(second as _, (first as c_int).max(0) as usize) };
        handles = real_handles(&mut state, given);
    }
    let real = || {
        real(if handles.is_empty() {
            second
        } else {
            handles.as_ptr() as usize
        })
    };
    block_unsteered(&mut state, real)
}

/// MPI knows nothing of our stand-ins, and would call each of them complete.
fn real_handles(state: &mut Locked, given: &[MPI_Request]) -> Vec<MPI_Request> {
    let is_ours = |key: &Key| state.requests.get(*key).is_some();
    let ours = Vec::from_iter(given.iter().copied().map(key_of).filter(is_ours));
    receives::post_withheld(state, &ours);
    let real = |handle: &MPI_Request| {
        state
            .requests
            .get(key_of(*handle))
            .map_or(*handle, |it| it.real)
    };
    given.iter().map(real).collect()
}

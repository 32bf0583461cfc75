//! Every function of the MPI that is neither recorded nor harmless. Its calls are counted.

use std::ffi::c_int;

use crate::steer::mpi::state::Locked;
use crate::steer::mpi::waiting::block_unsteered;

/// Each takes at most fourteen arguments, all in words. Passing on more than there are is harmless.
macro_rules! counted {
    ($($prefix:literal $name:literal)*) => {$(
        export!(@prefixed $prefix, $name,
        (a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize,
         h: usize, i: usize, j: usize, k: usize, l: usize, m: usize, n: usize) -> c_int,
        |caller, next| {
            count(concat!($prefix, $name), caller, &|| next(a, b, c, d, e, f, g, h, i, j, k, l, m, n))
        });
    )*};
}

// The build script makes this list from `functions.txt` and the library's symbols.
include!(concat!(env!("OUT_DIR"), "/gaps.rs"));

fn count(name: &str, caller: usize, real: &dyn Fn() -> c_int) -> c_int {
    let Some(mut state) = Locked::if_running() else {
        return real();
    };
    let session = state.session;
    if state.sites.find(caller, session).is_none() {
        drop(state);
        return real();
    }
    session.uncontrolled(name);
    state.control.note_activity();
    block_unsteered(&mut state, real)
}

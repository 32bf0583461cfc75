//! The program's own reduction operators.
//!
//! MPI runs the operator of a non-blocking reduction inside whichever call makes progress, which no
//! replay can force. So from the first such reduction on, operators run untraced. Their results
//! are still hashed.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::blocks::{self, thread};
use crate::steer::mpi::collectives::operators_run_anywhere;

type Operator = extern "C-unwind" fn(usize, usize, usize, usize, usize);

/// The program's functions. Any more than these stay traced.
static FUNCTIONS: [AtomicUsize; 16] = [const { AtomicUsize::new(0) }; _];

/// Open MPI's C++ bindings pass a fifth argument.
extern "C-unwind" fn trampoline<const SLOT: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
) {
    // SAFETY: a trampoline is handed out only once its function is in the table.
    let function = unsafe { transmute::<usize, Operator>(FUNCTIONS[SLOT].load(SeqCst)) };
    let outer = operators_run_anywhere().then(|| thread::with(thread::Thread::mute));
    function(a, b, c, d, e);
    outer.inspect(|cell| thread::with(|thread| thread.cell.set(*cell)));
}

macro_rules! trampolines {
    ($($slot:literal)*) => { [$(trampoline::<$slot> as Operator),*] };
}

fn substitute(function: usize) -> usize {
    let takes = |slot: &AtomicUsize| {
        (slot.compare_exchange(0, function, SeqCst, SeqCst))
            .map_or_else(|held| held == function, |_| true)
    };
    let slot = (function != 0 && blocks::traced()).then(|| FUNCTIONS.iter().position(takes));
    let trampolines = trampolines!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    (slot.flatten()).map_or(function, |slot| trampolines[slot] as usize)
}

macro_rules! create {
    ($name:literal) => {
        export!($name, (function: usize, commutes: c_int, op: *mut c_void) -> c_int, |_, next| {
            next(substitute(function), commutes, op)
        });
    };
}

create!("Op_create");
#[cfg(large_counts)]
create!("Op_create_c");

//! The program's own reduction operators and error handlers, which MPI gets behind trampolines.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use provscope_trace::notes::Handle;

use crate::blocks::{self, thread};
use crate::record::sites::is_in_binding;
use crate::session;
use crate::steer::mpi::collectives::operators_run_anywhere;
use crate::steer::mpi::lifecycle::is_ending;
use crate::sys::handlers::{self, Handler, Invocation};

/// The program's functions of one kind. Any more than these go to MPI as they are.
type Slots = [AtomicUsize; 16];

static OPERATORS: Slots = [const { AtomicUsize::new(0) }; _];
static HANDLERS: Slots = [const { AtomicUsize::new(0) }; _];

/// The trampoline that stands for a function, from one for each slot.
macro_rules! substitute {
    ($function:expr, $slots:ident, $trampoline:ident) => {
        substitute!($function, $slots, $trampoline, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($function:expr, $slots:ident, $trampoline:ident, $($slot:literal)*) => {
        slot_of($function, &$slots).map_or($function, |slot| [$($trampoline::<$slot> as *const ()),*][slot] as usize)
    };
}

fn slot_of(function: usize, slots: &Slots) -> Option<usize> {
    let takes = |slot: &AtomicUsize| {
        (slot.compare_exchange(0, function, SeqCst, SeqCst))
            .map_or_else(|held| held == function, |_| true)
    };
    (function != 0).then(|| slots.iter().position(takes))?
}

/// MPI runs the operator of a non-blocking reduction inside whichever call makes progress, which no
/// replay can force. So from the first such reduction on, operators run untraced. Their results
/// are still hashed. Open MPI's C++ bindings pass a fifth argument.
extern "C-unwind" fn operator<const SLOT: usize>(a: usize, b: usize, c: usize, d: usize, e: usize) {
    type Operator = extern "C-unwind" fn(usize, usize, usize, usize, usize);
    // SAFETY: a trampoline is handed out only once its function is in the table.
    let function = unsafe { transmute::<usize, Operator>(OPERATORS[SLOT].load(SeqCst)) };
    let outer = operators_run_anywhere().then(|| thread::with(thread::Thread::mute));
    function(a, b, c, d, e);
    outer.inspect(|cell| thread::with(|thread| thread.cell.set(*cell)));
}

macro_rules! operator_makers {
    ($($name:literal)*) => {$(
        export!($name, (function: usize, commutes: c_int, op: *mut mpi_sys::MPI_Op) -> c_int, |caller, next| {
            let is_traced = blocks::traced();
            let code = next(if is_traced { substitute!(function, OPERATORS, operator) } else { function }, commutes, op);
            super::handles::made(Handle::Operator, caller, code, || Some((*op).0 as usize))
        });
    )*};
}

operator_makers!("Op_create");
#[cfg(large_counts)]
operator_makers!("Op_create_c");

/// A handler that waited until MPI had ended could no longer call it.
unsafe extern "C-unwind" fn handler<const SLOT: usize>(
    object: *mut usize,
    code: *mut c_int,
    detail: *const c_void,
) {
    // SAFETY: the function is in the table, and MPI points at a handle and a code.
    unsafe {
        let handler = transmute::<usize, Handler>(HANDLERS[SLOT].load(SeqCst));
        if !session::inside_mpi() || is_ending() || object.is_null() {
            return handler(object, code, detail, 0usize);
        }
        handlers::defer(Invocation {
            handler,
            object: object.read_unaligned(),
            code: *code,
            detail,
            is_due: || !session::inside_mpi(),
        });
    }
}

// A binding for another language may call its handlers in a way of its own.
macro_rules! handler_makers {
    ($($name:literal)*) => {$(
        export!($name, (function: usize, new: *mut c_void) -> c_int, |caller, next| {
            let is_wanted = session::get().is_some() && !is_in_binding(caller);
            next(if is_wanted { substitute!(function, HANDLERS, handler) } else { function }, new)
        });
    )*};
}

handler_makers!("Comm_create_errhandler" "File_create_errhandler" "Win_create_errhandler");

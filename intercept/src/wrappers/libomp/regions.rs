//! Parallel regions, barriers and plain threads.

use std::ffi::c_int;

use smallvec::SmallVec;

use crate::blocks::strands;
use crate::steer::threads::pthread::{self, Start};
use crate::steer::threads::region::{self, Fork, before_barrier};
use crate::sys::openmp::{Loc, Pointer, real};

/// Stable Rust cannot define a variadic function. This passes [`fork`] the addresses of the
/// arguments that came in registers, and of those on the stack.
///
/// # Safety
/// The caller keeps the contract of libomp's function.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_fork_call() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        "sub rsp, 24",
        ".cfi_adjust_cfa_offset 24",
        "mov [rsp], rcx",
        "mov [rsp + 8], r8",
        "mov [rsp + 16], r9",
        "mov rcx, rsp",
        "lea r8, [rsp + 32]",
        "call {fork}",
        "add rsp, 24",
        ".cfi_adjust_cfa_offset -24",
        "ret",
        ".cfi_endproc",
        fork = sym fork,
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        "stp x29, x30, [sp, #-64]!",
        "mov x29, sp",
        "stp x3, x4, [sp, #16]",
        "stp x5, x6, [sp, #32]",
        "str x7, [sp, #48]",
        "add x3, sp, #16",
        "add x4, sp, #64",
        "bl {fork}",
        "ldp x29, x30, [sp], #64",
        "ret",
        fork = sym fork,
    );
}

const IN_REGISTERS: usize = if cfg!(target_arch = "x86_64") { 3 } else { 5 };

/// # Safety
/// `body` takes `count` arguments, which are in the registers and then on the stack.
unsafe extern "C" fn fork(
    location: Loc,
    count: c_int,
    body: Pointer,
    in_registers: &[Pointer; IN_REGISTERS],
    on_stack: *const Pointer,
) {
    let argument = |index: usize| match index.checked_sub(IN_REGISTERS) {
        // SAFETY: the caller passed `count` arguments.
        Some(slot) => unsafe { *on_stack.add(slot) },
        None => in_registers[index],
    };
    let arguments: SmallVec<[Pointer; 32]> = (0..count as usize).map(argument).collect();
    type Body = unsafe extern "C" fn(&c_int, &c_int, &Call);
    let start = |fork: Option<&Fork>| {
        let call = Call {
            fork,
            body,
            arguments: &arguments,
        };
        // SAFETY: the members are done with `call` when this returns.
        unsafe { real!(__kmpc_fork_call: fn(Loc, c_int, Body, ...))(location, 1, member, &call) }
    };
    // libomp starts its hidden helper threads with no location.
    match location.is_null() {
        true => pthread::by_runtime(true, || start(None)),
        false => region::fork(|fork| start(Some(fork))),
    }
}

struct Call<'a> {
    fork: Option<&'a Fork>,
    body: Pointer,
    arguments: &'a [Pointer],
}

/// # Safety
/// libomp calls it on each member of the team that [`fork`] asked for.
unsafe extern "C" fn member(thread: &c_int, bound: &c_int, call: &Call) {
    let (count, arguments) = (call.arguments.len() as c_int, call.arguments.as_ptr());
    let mut frame = std::ptr::null_mut();
    // SAFETY: this is how libomp itself would have called the body.
    let mut body = || unsafe {
        real!(__kmp_invoke_microtask: fn(Pointer, c_int, c_int, c_int, *const Pointer, &mut Pointer) -> c_int)(
            call.body, *thread, *bound, count, arguments, &mut frame,
        );
    };
    match call.fork {
        Some(fork) => fork.run_member(*thread, body),
        None => body(),
    }
}

interpose! {
    fn __kmpc_barrier(location: Loc, thread: c_int), with real {
        before_barrier(thread);
        real(location, thread)
    }

    fn __kmpc_cancel_barrier(location: Loc, thread: c_int) -> c_int, with real {
        before_barrier(thread);
        real(location, thread)
    }

    fn __kmpc_copyprivate(
        location: Loc, thread: c_int, size: usize, data: Pointer, copy: Pointer, is_source: c_int,
    ), with real {
        before_barrier(thread);
        strands::suspended(|| real(location, thread, size, data, copy, is_source))
    }

    fn pthread_create(thread: Pointer, attributes: Pointer, start: Start, argument: Pointer) -> c_int, with real {
        pthread::with_room(attributes, |attributes| {
            pthread::create(start, argument, |start, argument| real(thread, attributes, start, argument))
        })
    }
}

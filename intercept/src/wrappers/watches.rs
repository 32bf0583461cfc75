//! The functions that `provscope.h` and the Fortran module look up.

use std::ffi::c_int;

use provscope_trace::notes::What;
use provscope_trace::values::Element;
use provscope_trace::watch::{MAX_NAME, Share};

use crate::record::memory::is_readable;
use crate::record::{notes, stacks};
use crate::session;

extern "C" fn step(caller: f64, step: i64) {
    notes::unless_runtime(caller.to_bits() as usize, || {
        notes::add(None, What::Step(step))
    });
}

/// `kind` is the size of an element, negated for integers.
///
/// # Safety
/// `name` has `len` bytes.
unsafe extern "C" fn watch(
    caller: f64,
    name: *const u8,
    len: usize,
    kind: c_int,
    data: *const u8,
    count: i64,
) {
    let caller = caller.to_bits() as usize;
    let element = match kind {
        8 => Element::F64,
        4 => Element::F32,
        -8 => Element::I64,
        _ => Element::I32,
    };
    notes::by_program(caller, || {
        let size = usize::try_from(count)
            .unwrap_or(0)
            .saturating_mul(element.size());
        // The plain program does not read the array, so a wrong pointer must not kill this one.
        if size > 0 && !is_readable(data.cast(), size) {
            return session::get()
                .into_iter()
                .for_each(|it| it.uncontrolled("a watched array that could not be read"));
        }
        let [name, bytes] =
            [(name, len.min(MAX_NAME)), (data, size)].map(|(start, len)| match len {
                0 => &[][..],
                // SAFETY: the name is there by the contract, and the array was just found to be.
                _ => unsafe { std::slice::from_raw_parts(start, len) },
            });
        notes::add(
            stacks::of_caller(caller),
            What::Watched(name, Share::of(element, bytes)),
        );
    });
}

export_with_caller!("provscope_step_1", step);
export_with_caller!("provscope_watch_1", watch);

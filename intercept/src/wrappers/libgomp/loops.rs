//! Dynamically scheduled loops, `ordered`, `sections` and `single`.

use std::ffi::{c_long, c_uint};

use provscope_trace::rank::GOMP_SCHEDULE;
use provscope_trace::schedule::Chunk;

use crate::session;
use crate::steer::threads::region::before_barrier;
use crate::steer::threads::sharing::{
    self, Bounds, Dispatch, choose, dispatching, enter, in_forced_loop, next,
};
use crate::steer::threads::strand::{self, Strand};
use crate::sys::openmp::{self, Pointer, real};

/// A chunk's first value, and the value past its last.
type Span = [u64; 2];

pub fn signed_bounds(start: c_long, end: c_long, step: c_long) -> Bounds {
    let has_work = if step > 0 { start < end } else { start > end };
    bounds(start as u64, end as u64, step as u64, has_work)
}

fn bounds(first: u64, end: u64, step: u64, has_work: bool) -> Bounds {
    let empty = Bounds {
        first,
        step,
        last: None,
        end,
    };
    Bounds {
        last: has_work.then(|| iterations_before(empty, end).saturating_sub(1)),
        ..empty
    }
}

fn iterations_before(bounds: Bounds, value: u64) -> u64 {
    let step = bounds.step as i64;
    let distance = if step > 0 {
        value.wrapping_sub(bounds.first)
    } else {
        bounds.first.wrapping_sub(value)
    };
    distance.div_ceil(step.unsigned_abs().max(1))
}

/// Gives the thread's first chunk. `ask` starts the construct in libgomp.
fn start(bounds: Bounds, ask: impl FnOnce() -> Option<Span>) -> Option<Span> {
    let Some((strand, team)) = strand::in_team() else {
        return ask();
    };
    if enter(strand, team, bounds) {
        // libgomp will be told that the construct ends, so it needs one.
        // SAFETY: a loop with no iterations stores no bounds.
        unsafe {
            real!(GOMP_loop_dynamic_start: fn(c_long, c_long, c_long, c_long, &mut c_long, &mut c_long) -> bool)(
                0, 0, 1, 1, &mut 0, &mut 0,
            );
        }
    }
    next_span(strand, ask)
}

/// Gives the thread's next chunk.
fn go_on(ask: impl FnOnce() -> Option<Span>) -> Option<Span> {
    if let Some(strand) = dispatching() {
        return next_span(strand, ask);
    }
    // The loop has doacross dependences or a task reduction, and began at another entry point.
    if let Some(session) = session::get().filter(|_| strand::in_team().is_some()) {
        session.uncontrolled(GOMP_SCHEDULE);
    }
    ask()
}

fn next_span(strand: &Strand, ask: impl FnOnce() -> Option<Span>) -> Option<Span> {
    let (chunk, bounds) = next(strand, |bounds| {
        let [first, end] = ask()?.map(|value| iterations_before(bounds, value));
        let last = end.saturating_sub(1);
        Some(Chunk {
            member: openmp::thread_number(),
            first,
            last,
            ends_loop: Some(last) == bounds.last,
        })
    })?;
    let value = |iteration: u64| {
        bounds
            .first
            .wrapping_add(iteration.wrapping_mul(bounds.step))
    };
    Some([
        value(chunk.first),
        if chunk.ends_loop {
            bounds.end
        } else {
            value(chunk.last + 1)
        },
    ])
}

/// Where the program wants a chunk's bounds, which are `long` or `unsigned long long`.
#[derive(Clone, Copy)]
struct Out([*mut u64; 2]);

impl Out {
    /// # Safety
    /// Both places are the program's, and libgomp has filled them if it `has_chunk`.
    unsafe fn read(self, has_chunk: bool) -> Option<Span> {
        // SAFETY: by the contract.
        has_chunk.then(|| self.0.map(|place| unsafe { *place }))
    }

    /// # Safety
    /// Both places are the program's.
    unsafe fn write(self, span: Option<Span>) -> bool {
        for (place, value) in self.0.into_iter().zip(span.into_iter().flatten()) {
            // SAFETY: by the contract.
            unsafe { *place = value };
        }
        span.is_some()
    }
}

macro_rules! loops {
    ($($kind:literal($($chunk:ident)?),)*) => {$(
        gomp! {
            fn concat!("loop_", $kind, "_start"), (
                first: c_long, end: c_long, step: c_long, $($chunk: c_long,)? from: *mut u64, to: *mut u64,
            ) -> bool, with real {
                let (out, bounds) = (Out([from, to]), signed_bounds(first, end, step));
                out.write(start(bounds, || out.read(real(first, end, step, $($chunk,)? from, to))))
            }

            fn concat!("loop_ull_", $kind, "_start"), (
                is_up: bool, first: u64, end: u64, step: u64, $($chunk: u64,)? from: *mut u64, to: *mut u64,
            ) -> bool, with real {
                let has_work = if is_up { first < end } else { first > end };
                let (out, bounds) = (Out([from, to]), bounds(first, end, step, has_work));
                out.write(start(bounds, || out.read(real(is_up, first, end, step, $($chunk,)? from, to))))
            }
        }
        next_chunk!("loop_", $kind);
        next_chunk!("loop_ull_", $kind);
    )*};
}

macro_rules! next_chunk {
    ($start:literal, $kind:literal) => {
        gomp! {
            fn concat!($start, $kind, "_next"), (from: *mut u64, to: *mut u64) -> bool, with real {
                if $kind.starts_with("ordered") {
                    in_forced_loop(Dispatch::end_chunk);
                }
                let out = Out([from, to]);
                out.write(go_on(|| out.read(real(from, to))))
            }
        }
    };
}

loops! {
    "dynamic"(chunk), "guided"(chunk), "nonmonotonic_dynamic"(chunk), "nonmonotonic_guided"(chunk),
    "runtime"(), "nonmonotonic_runtime"(), "maybe_nonmonotonic_runtime"(),
    "ordered_static"(chunk), "ordered_dynamic"(chunk), "ordered_guided"(chunk), "ordered_runtime"(),
}

/// libgomp numbers sections from 1, and gives 0 for none.
fn span_of(section: c_uint) -> Option<Span> {
    let end = u64::from(section);
    Some([end.checked_sub(1)?, end])
}

fn section_of(span: Option<Span>) -> c_uint {
    span.map_or(0, |[_, end]| end as c_uint)
}

/// libgomp is not told where the body of a `single` ends, so the construct is left at once.
fn is_chosen(is_first: impl FnOnce() -> bool) -> bool {
    let Some((strand, team)) = strand::in_team() else {
        return is_first();
    };
    choose(strand, team, is_first) && next(strand, |_| None).is_none()
}

gomp! {
    fn "ordered_start", (), with real {
        if !in_forced_loop(Dispatch::await_order) {
            real()
        }
    }

    fn "sections_start", (count: c_uint) -> c_uint, with real {
        section_of(start(signed_bounds(0, count.into(), 1), || span_of(real(count))))
    }

    fn "sections_next", () -> c_uint, with real {
        section_of(go_on(|| span_of(real())))
    }

    fn "single_start", () -> bool, with real {
        is_chosen(|| real())
    }

    // libgomp chooses the first thread that comes here, and makes the others wait at a barrier.
    fn "single_copy_start", () -> Pointer, with real {
        let Some((strand, team)) = strand::in_team() else {
            return real();
        };
        if is_chosen(|| real!(GOMP_single_start: fn() -> bool)()) {
            return sharing::lead(strand, team, || real());
        }
        sharing::await_leader(strand, team);
        before_barrier(0);
        real()
    }

    fn "single_copy_end", (data: Pointer), with real {
        before_barrier(0);
        real(data)
    }
}

//! `taskloop`, cut into ordinary tasks here. libomp would make them where they get no pedigree.
//! The cuts are libomp's own, so the program's results are too.

use std::ffi::c_int;

use super::strand::{self, Strand};
use super::task::{RawTask, Task};
use super::tasks::{__kmpc_end_taskgroup, __kmpc_omp_task, __kmpc_taskgroup};
use crate::sys::libomp::{self, Loc, interpose};

const GRAINSIZE: c_int = 1;
const NUM_TASKS: c_int = 2;
const DEFAULT_TASKS_PER_THREAD: u64 = 10;

/// Constructs a copy's private variables, and tells it whether it is the last.
type Initialise = Option<unsafe extern "C" fn(*mut RawTask, *mut RawTask, c_int)>;

struct Taskloop {
    location: Loc,
    thread: c_int,
    deferred: bool,
    grouped: bool,
    /// Both point into the pattern task.
    bounds: [*mut u64; 2],
    stride: i64,
    clause: Clause,
    initialise: Initialise,
}

#[derive(Clone, Copy)]
struct Clause {
    kind: c_int,
    value: u64,
    strict: bool,
}

impl Clause {
    /// How many of `total` iterations each task gets.
    fn sizes(self, total: u64, threads: u32) -> impl Iterator<Item = u64> {
        let value = self.value.max(1);
        let strict = self.kind == GRAINSIZE && self.strict;
        let tasks = match self.kind {
            GRAINSIZE if strict => total.div_ceil(value),
            GRAINSIZE => (total / value).max(1),
            NUM_TASKS => value,
            _ => u64::from(threads) * DEFAULT_TASKS_PER_THREAD,
        };
        (0..tasks.min(total)).map(move |task| match strict {
            true => value.min(total - task * value),
            false => total / tasks + u64::from(task < total % tasks),
        })
    }
}

impl Taskloop {
    /// # Safety
    /// The fields are the arguments of `__kmpc_taskloop`, and `pattern` is its task.
    unsafe fn run(&self, pattern: &'static Task, parent: &Strand) {
        // SAFETY: by the contract. A copy has its bounds where the pattern has.
        unsafe {
            let [mut lower, upper] = self.bounds.map(|bound| *bound);
            let distance = if self.stride < 0 {
                lower.wrapping_sub(upper)
            } else {
                upper.wrapping_sub(lower)
            };
            let total = (distance / self.stride.unsigned_abs().max(1)).wrapping_add(1);
            if self.grouped {
                __kmpc_taskgroup(self.location, self.thread);
            }
            let mut sizes = self.clause.sizes(total, libomp::team_size()).peekable();
            while let Some(size) = sizes.next() {
                let last = lower.wrapping_add((size - 1).wrapping_mul(self.stride as u64));
                let copy = pattern.duplicate(parent, self.thread);
                for (bound, value) in self.bounds.into_iter().zip([lower, last]) {
                    *copy.byte_offset(bound.byte_offset_from(pattern.raw)).cast() = value;
                }
                if let Some(initialise) = self.initialise {
                    initialise(copy, pattern.raw, sizes.peek().is_none().into());
                }
                self.start(copy, parent);
                lower = last.wrapping_add_signed(self.stride);
            }
            pattern.begin_undeferred(parent, self.thread);
            pattern.complete_undeferred(self.thread);
            if self.grouped {
                __kmpc_end_taskgroup(self.location, self.thread);
            }
        }
    }

    /// # Safety
    /// `raw` is a task that was filled in and has not begun.
    unsafe fn start(&self, raw: *mut RawTask, parent: &Strand) {
        // SAFETY: by the contract.
        unsafe {
            if let Some(task) = Task::of(raw).filter(|_| !self.deferred) {
                task.begin_undeferred(parent, self.thread);
                task.run_part(self.thread);
                task.complete_undeferred(self.thread);
            } else {
                __kmpc_omp_task(self.location, self.thread, raw);
            }
        }
    }
}

macro_rules! taskloops {
    ($($name:ident($($strict:ident)?);)*) => {$(interpose! {
        fn $name(
            location: Loc, thread: c_int, raw: *mut RawTask, deferred: c_int,
            lower: *mut u64, upper: *mut u64, stride: i64, ungrouped: c_int,
            kind: c_int, value: u64, $($strict: c_int,)? initialise: Initialise,
        ), with real {
            let Some((pattern, parent)) = Task::of(raw).zip(strand::current()) else {
                return real(
                    location, thread, raw, deferred, lower, upper, stride, ungrouped,
                    kind, value, $($strict,)? initialise,
                );
            };
            let strict = [0, $($strict)?].iter().any(|&flag| flag != 0);
            let taskloop = Taskloop {
                location,
                thread,
                deferred: deferred != 0,
                grouped: ungrouped == 0,
                bounds: [lower, upper],
                stride,
                clause: Clause { kind, value, strict },
                initialise,
            };
            taskloop.run(pattern, parent)
        }
    })*};
}

taskloops! {
    __kmpc_taskloop();
    __kmpc_taskloop_5(modifier);
}

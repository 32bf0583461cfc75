//! `taskloop`, cut into ordinary tasks here. libomp would make them where they get no name.
//! The cuts are libomp's own, so the program's results are too.

use std::ffi::c_int;

use super::strand::Strand;
use super::task::{RawTask, Task};
use super::tasks;
use crate::sys::openmp::{self, Loc, real};

const GRAINSIZE: c_int = 1;
const NUM_TASKS: c_int = 2;
const DEFAULT_TASKS_PER_THREAD: u64 = 10;

/// Constructs a copy's private variables, and tells it whether it is the last.
pub type Initialise = Option<unsafe extern "C" fn(*mut RawTask, *mut RawTask, c_int)>;

pub struct Taskloop {
    pub location: Loc,
    pub thread: c_int,
    pub deferred: bool,
    pub grouped: bool,
    /// Both point into the pattern task.
    pub bounds: [*mut u64; 2],
    pub stride: i64,
    pub clause: Clause,
    pub initialise: Initialise,
}

#[derive(Clone, Copy)]
pub struct Clause {
    pub kind: c_int,
    pub value: u64,
    pub strict: bool,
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
    pub unsafe fn run(&self, pattern: &'static Task, parent: &Strand) {
        // SAFETY: by the contract. A copy has its bounds where the pattern has.
        unsafe {
            let [mut lower, upper] = self.bounds.map(|bound| *bound);
            let distance = match self.stride {
                ..0 => lower.wrapping_sub(upper),
                _ => upper.wrapping_sub(lower),
            };
            let total = (distance / self.stride.unsigned_abs().max(1)).wrapping_add(1);
            if self.grouped {
                tasks::begin_group();
                real!(__kmpc_taskgroup: fn(Loc, c_int))(self.location, self.thread);
            }
            let mut sizes = self.clause.sizes(total, openmp::team_size()).peekable();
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
                tasks::end_group(self.thread);
                real!(__kmpc_end_taskgroup: fn(Loc, c_int))(self.location, self.thread);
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
                let defer = real!(__kmpc_omp_task: fn(Loc, c_int, *mut RawTask) -> c_int);
                Task::submit(self.thread, raw, [&[], &[]], || {
                    defer(self.location, self.thread, raw)
                });
            }
        }
    }
}

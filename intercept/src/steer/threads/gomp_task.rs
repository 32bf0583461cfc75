//! One task of libgomp's, from its creation to its end.
//!
//! The task's variables are copied here. libgomp gets only a [`Link`] to that copy, and may get it
//! much later, in a replay.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ffi::{c_int, c_long, c_uint};
use std::ptr::null_mut;

use super::family::{Dependence, Family};
use super::strand::{self, Strand};
use super::tasks::{self, Job, Origin};
use crate::sys::openmp::{Pointer, real};

const FINAL: c_uint = 1 << 1;
const DEPEND: c_uint = 1 << 3;
const DETACH: c_uint = 1 << 13;

pub type Routine = unsafe extern "C" fn(Pointer);
pub type Copier = Option<unsafe extern "C" fn(Pointer, Pointer)>;

/// The arguments of `GOMP_task`.
#[derive(Clone, Copy)]
pub struct TaskSpec {
    pub routine: Routine,
    pub data: Pointer,
    pub copier: Copier,
    pub size: c_long,
    pub alignment: c_long,
    pub is_deferred: bool,
    pub flags: c_uint,
    pub dependences: Pointer,
    pub priority: c_int,
    pub event: Pointer,
}

pub struct Task {
    spec: TaskSpec,
    pub variables: Pointer,
    layout: Layout,
    is_held: bool,
    origin: Origin,
    /// What it runs with, if it was held or is not deferred.
    family: Cell<Option<Family>>,
    inline: Cell<Option<Strand>>,
}

#[repr(C)]
struct Link {
    /// libgomp puts the event of a `detach` clause in a task's first word.
    event: usize,
    task: *const Task,
}

impl Task {
    /// # Safety
    /// `spec` is as `GOMP_task` wants it.
    pub unsafe fn new(spec: TaskSpec, parent: &Strand) -> &'static Self {
        let size = spec.size as usize;
        let layout = Layout::from_size_align(size.max(1), spec.alignment.max(1) as usize);
        let layout = layout.unwrap_or_else(|_| std::process::abort());
        // SAFETY: the layout is not empty, and the program's data has this size.
        let variables = unsafe {
            let variables = alloc::alloc(layout).cast::<std::ffi::c_void>();
            match spec.copier {
                _ if variables.is_null() => alloc::handle_alloc_error(layout),
                Some(copy) => copy(variables, spec.data),
                None if size > 0 => variables.copy_from_nonoverlapping(spec.data, size),
                None => {}
            }
            variables
        };
        Box::leak(Box::new(Self {
            spec,
            variables,
            layout,
            is_held: parent.family.borrow().is_some() && spec.flags & DETACH == 0,
            origin: Origin::default(),
            family: None.into(),
            inline: None.into(),
        }))
    }

    pub fn start(&'static self, parent: &Strand) {
        let spec = self.spec;
        // SAFETY: with this flag, the program has given a list.
        let list = (spec.flags & DEPEND != 0)
            .then(|| unsafe { Dependence::from_libgomp(spec.dependences.cast()) });
        let dependences = [list.as_deref().unwrap_or_default(), &[]];
        if spec.is_deferred {
            return tasks::submit(0, Some(self), dependences, || self.give_to_libgomp(spec));
        }
        if list.is_some() {
            tasks::await_dependences(0, dependences);
        }
        self.inline.set(Some(tasks::undeferred(parent)));
        self.give_to_libgomp(spec);
    }

    fn give_to_libgomp(&self, spec: TaskSpec) {
        let mut link = Link {
            event: 0,
            task: self,
        };
        let (size, alignment) = (size_of::<Link>() as c_long, align_of::<Link>() as c_long);
        // SAFETY: libgomp copies the link, and the rest is the program's own.
        unsafe {
            real!(GOMP_task: fn(Routine, &mut Link, Copier, c_long, c_long, bool, c_uint, Pointer, c_int, Pointer))(
                run,
                &mut link,
                None,
                size,
                alignment,
                spec.is_deferred,
                spec.flags,
                spec.dependences,
                spec.priority,
                spec.event,
            );
        }
    }
}

impl Job for Task {
    fn origin(&self) -> &Origin {
        &self.origin
    }

    fn is_steerable(&self) -> bool {
        self.spec.flags & DETACH == 0
    }

    fn is_held(&self) -> bool {
        self.is_held
    }

    fn run_held(&'static self, _: c_int, family: Family) {
        self.family.set(Some(family));
        let flags = self.spec.flags & FINAL;
        self.give_to_libgomp(TaskSpec {
            is_deferred: false,
            flags,
            dependences: null_mut(),
            ..self.spec
        });
    }
}

/// # Safety
/// `link` is a copy of one that `give_to_libgomp` made.
unsafe extern "C" fn run(link: Pointer) {
    // SAFETY: the task came from `Task::new`, and runs once. Its strand outlives its time as current.
    unsafe {
        let link = link.cast::<Link>().read();
        let task = Box::from_raw(link.task.cast_mut());
        if task.spec.flags & DETACH != 0 && task.spec.size as usize >= size_of::<usize>() {
            task.variables.cast::<usize>().write(link.event);
        }
        let work = || (task.spec.routine)(task.variables);
        match &task.inline.take() {
            Some(strand) => {
                let parent = strand::make_current(strand);
                work();
                strand::make_current(parent);
            }
            None => task.origin.run(task.family.take(), work),
        }
        alloc::dealloc(task.variables.cast(), task.layout);
    }
}

//! One task of libomp's, from its allocation to its end.
//!
//! The program's task gets [`run`] as its routine, and a link to our [`Task`] is stored just before
//! its shared variables. libomp is told that the task is tied and has no destructors. We run all its
//! parts and then its destructors in a row, so that everything that it does lies in one strand.

use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::ptr;

use super::family::{Dependence, Family};
use super::strand::{self, Strand};
use super::tasks::{self, Job, Origin};
use crate::sys::openmp::{Loc, real};

const TIED: c_int = 0x01;
const FINAL: c_int = 0x02;
const HAS_DESTRUCTORS: c_int = 0x08;
/// Proxy, detachable, and for a hidden helper thread: libomp decides when these are done.
const COMPLETED_BY_LIBOMP: c_int = 0x10 | 0x40 | 0x80;

/// A cache line or more, like libomp's own tasks.
const ALIGNMENT: usize = 128;
const LINK_LEN: usize = size_of::<*const Task>();

pub type Routine = unsafe extern "C" fn(c_int, *mut RawTask) -> c_int;

/// The start of libomp's `kmp_task_t`. The program's private variables follow.
#[repr(C)]
pub struct RawTask {
    pub shared: *mut u8,
    routine: Routine,
    part: c_int,
    destructors: Option<Routine>,
    priority: usize,
}

/// What the program asks for when it allocates a task.
#[derive(Clone, Copy)]
pub struct TaskSpec {
    pub location: Loc,
    pub flags: c_int,
    /// The sizes of the task, and of its shared variables.
    pub lens: (usize, usize),
    pub routine: Routine,
}

/// It is freed when it has run, so a reference is good until then.
pub struct Task {
    pub raw: *mut RawTask,
    spec: TaskSpec,
    /// `Some` if libomp knows nothing of it.
    own_memory: Option<Layout>,
    origin: Origin,
    is_running: Cell<bool>,
    has_more_parts: Cell<bool>,
    undeferred: RefCell<Option<Undeferred>>,
}

/// A task whose routine the program calls itself.
struct Undeferred {
    _strand: Box<Strand>,
    parent: *const Strand,
    known_to_libomp: *mut RawTask,
}

impl Task {
    /// # Safety
    /// The arguments are those of `__kmpc_omp_task_alloc`.
    pub unsafe fn allocate(parent: &Strand, thread: c_int, spec: TaskSpec) -> *mut RawTask {
        let held = parent.family.borrow().is_some() && spec.flags & COMPLETED_BY_LIBOMP == 0;
        let len = spec.lens.0.next_multiple_of(LINK_LEN);
        let shared_len = LINK_LEN + spec.lens.1;
        let own_memory = Layout::from_size_align(len + shared_len, ALIGNMENT).ok();
        let (own_memory, flags) = (own_memory.filter(|_| held), spec.flags & !HAS_DESTRUCTORS);
        // SAFETY: either way there is room for the task, the link and the shared variables.
        unsafe {
            let raw = match own_memory {
                Some(layout) => allocate_own(layout, len),
                None => allocate_in_libomp(spec.location, thread, flags, (len, shared_len)),
            };
            let task = Box::new(Self {
                raw,
                spec,
                own_memory,
                origin: Origin::default(),
                is_running: false.into(),
                has_more_parts: false.into(),
                undeferred: None.into(),
            });
            (*raw).shared.cast::<*mut Self>().write(Box::into_raw(task));
            (*raw).shared = (*raw).shared.add(LINK_LEN);
            raw
        }
    }

    /// `None` if it was not allocated here.
    ///
    /// # Safety
    /// `raw` is a task that has not ended.
    pub unsafe fn of(raw: *mut RawTask) -> Option<&'static Self> {
        // SAFETY: only `allocate` gives the program a task with this routine, and leaves the link.
        unsafe {
            let is_ours = ptr::fn_addr_eq((*raw).routine, run as Routine);
            is_ours.then(|| &**(*raw).shared.sub(LINK_LEN).cast::<*const Self>())
        }
    }

    /// A new task with the same routine and bytes.
    pub fn duplicate(&self, parent: &Strand, thread: c_int) -> *mut RawTask {
        // SAFETY: both tasks have the same sizes.
        unsafe {
            let copy = Self::allocate(parent, thread, self.spec);
            let (shared, (len, shared_len)) = ((*copy).shared, self.spec.lens);
            (copy.cast::<u8>()).copy_from_nonoverlapping(self.raw.cast(), len);
            shared.copy_from_nonoverlapping((*self.raw).shared, shared_len);
            (*copy).shared = shared;
            copy
        }
    }

    /// # Safety
    /// `raw` came from a task allocation, and was filled in.
    pub unsafe fn submit(
        thread: c_int,
        raw: *mut RawTask,
        dependences: [&[Dependence]; 2],
        defer: impl FnOnce() -> c_int,
    ) -> c_int {
        // SAFETY: by the contract.
        let task = unsafe { Self::of(raw) };
        // An untied task submits itself at the end of each part but the last.
        if let Some(task) = task.filter(|task| task.is_running.get()) {
            task.has_more_parts.set(true);
            return 0;
        }
        tasks::submit(thread, task.map(|task| task as _), dependences, defer)
    }

    pub fn begin_undeferred(&self, parent: &Strand, thread: c_int) {
        let strand = Box::new(tasks::undeferred(parent));
        self.is_running.set(true);
        self.undeferred.replace(Some(Undeferred {
            known_to_libomp: self.begin_in_libomp(thread),
            // SAFETY: the strand is kept here until its parent is current again.
            parent: unsafe { strand::make_current(&*strand) },
            _strand: strand,
        }));
    }

    pub fn complete_undeferred(&'static self, thread: c_int) {
        self.finish_parts(thread);
        if let Some(undeferred) = self.undeferred.take() {
            // SAFETY: the parent has been waiting for this task.
            unsafe { strand::make_current(undeferred.parent) };
            let location = self.spec.location;
            self.free();
            complete_in_libomp(location, thread, undeferred.known_to_libomp);
        }
    }

    /// Runs the program's routine once.
    pub fn run_part(&self, thread: c_int) {
        // SAFETY: this is the routine that the task was made for.
        unsafe { (self.spec.routine)(thread, self.raw) };
    }

    fn finish_parts(&self, thread: c_int) {
        while self.has_more_parts.take() {
            self.run_part(thread);
        }
        // SAFETY: with this flag, the program has filled in the destructors.
        unsafe {
            if self.spec.flags & HAS_DESTRUCTORS != 0
                && let Some(destructors) = (*self.raw).destructors
            {
                destructors(thread, self.raw);
            }
        }
    }

    fn run_as_strand(&'static self, thread: c_int, family: Option<Family>) {
        self.origin.run(family, || {
            self.is_running.set(true);
            self.run_part(thread);
            self.finish_parts(thread);
        });
        self.free();
    }

    /// Tells libomp that a task begins here: this one, or an empty one in its place.
    fn begin_in_libomp(&self, thread: c_int) -> *mut RawTask {
        let (location, flags) = (self.spec.location, self.spec.flags & FINAL);
        // SAFETY: the task is libomp's, and has not begun.
        unsafe {
            let raw = match self.own_memory {
                Some(_) => allocate_in_libomp(location, thread, flags, (size_of::<RawTask>(), 0)),
                None => self.raw,
            };
            real!(__kmpc_omp_task_begin_if0: fn(Loc, c_int, *mut RawTask))(location, thread, raw);
            raw
        }
    }

    fn free(&'static self) {
        // SAFETY: both came from `allocate`, and the task is over.
        unsafe {
            let task = (*self.raw).shared.sub(LINK_LEN).cast::<*mut Self>().read();
            let task = Box::from_raw(task);
            if let Some(layout) = task.own_memory {
                alloc::dealloc(task.raw.cast(), layout);
            }
        }
    }
}

impl Job for Task {
    fn origin(&self) -> &Origin {
        &self.origin
    }

    fn is_steerable(&self) -> bool {
        self.spec.flags & COMPLETED_BY_LIBOMP == 0
    }

    fn is_held(&self) -> bool {
        self.own_memory.is_some()
    }

    fn run_held(&'static self, thread: c_int, family: Family) {
        let (location, stand_in) = (self.spec.location, self.begin_in_libomp(thread));
        self.run_as_strand(thread, Some(family));
        complete_in_libomp(location, thread, stand_in);
    }
}

/// # Safety
/// `raw` is a task that libomp is starting.
unsafe extern "C" fn run(thread: c_int, raw: *mut RawTask) -> c_int {
    // SAFETY: by the contract.
    if let Some(task) = unsafe { Task::of(raw) } {
        task.run_as_strand(thread, None);
    }
    0
}

/// # Safety
/// `layout` holds a task, and more from `shared_at` on.
unsafe fn allocate_own(layout: Layout, shared_at: usize) -> *mut RawTask {
    // SAFETY: by the contract.
    unsafe {
        let raw = alloc::alloc_zeroed(layout).cast::<RawTask>();
        if raw.is_null() {
            alloc::handle_alloc_error(layout);
        }
        (&raw mut (*raw).shared).write(raw.cast::<u8>().add(shared_at));
        (&raw mut (*raw).routine).write(run);
        raw
    }
}

/// # Safety
/// `location` and `thread` are those of a call to libomp on this thread.
unsafe fn allocate_in_libomp(
    location: Loc,
    thread: c_int,
    flags: c_int,
    lens: (usize, usize),
) -> *mut RawTask {
    // SAFETY: by the contract.
    unsafe {
        let allocate = real!(__kmpc_omp_task_alloc: fn(Loc, c_int, c_int, usize, usize, Routine) -> *mut RawTask);
        allocate(location, thread, flags | TIED, lens.0, lens.1, run)
    }
}

fn complete_in_libomp(location: Loc, thread: c_int, raw: *mut RawTask) {
    // SAFETY: the task was begun on this thread by `begin_in_libomp`.
    unsafe {
        real!(__kmpc_omp_task_complete_if0: fn(Loc, c_int, *mut RawTask))(location, thread, raw)
    };
}

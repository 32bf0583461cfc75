//! Writes a sample of this thread's stack. It allocates nothing and waits for no lock of ours.

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::UNIX_EPOCH;

use provscope_trace::samples::{Address, MAX_FRAMES, Occasion, Sample, Signal};
use smallvec::SmallVec;

use crate::record::memory::is_readable;
use crate::session;
use crate::session::CALLS;
use crate::sys::context::{Context, spare_stack};
use crate::sys::loader::{each_loaded, walk_frames};

/// About three times what a walk and its sample take.
const ROOM_FOR_WALK: usize = 32 << 10;

struct Process {
    id: libc::pid_t,
    main_thread: libc::pid_t,
    executable: String,
}

static PROCESS: OnceLock<Process> = OnceLock::new();

thread_local! {
    /// The latest fault that went to a handler of the program's, and its instruction.
    static HANDLED: Cell<Option<(Signal, usize)>> = const { Cell::new(None) };
}

/// False if that was done before.
pub fn prepare() -> bool {
    if PROCESS.get().is_some() {
        return false;
    }
    let executable = std::env::current_exe().unwrap_or_default();
    // SAFETY: neither call has conditions.
    let (id, main_thread) = unsafe { (libc::getpid(), libc::gettid()) };
    let executable = executable.to_string_lossy().into_owned();
    PROCESS
        .set(Process {
            id,
            main_thread,
            executable,
        })
        .is_ok()
}

/// False also in the child of a `vfork`, which shares our memory.
pub fn is_recorded_process() -> bool {
    // SAFETY: it has no conditions.
    PROCESS
        .get()
        .is_some_and(|it| it.id == unsafe { libc::getpid() })
}

/// The program may recover, so nothing is written. If it ends in the handler, or raises the signal
/// again, this instruction will be on the stack.
pub fn remember(fault: Signal, context: &Context) {
    at_instruction(context, || {
        HANDLED.set(Some((fault, context.instruction())))
    });
}

/// The stack starts where a signal has `interrupted` the thread, or else here.
pub fn record(occasion: Occasion, interrupted: Option<&Context>) {
    // A program's own stack for handlers is often small, and has its data right below it.
    let spare = spare_stack();
    let room = (&raw const spare as usize).wrapping_sub(spare.ss_sp as usize);
    if spare.ss_flags & libc::SS_ONSTACK == 0 || room >= ROOM_FOR_WALK {
        write(occasion, interrupted);
    }
}

#[inline(never)]
fn write(occasion: Occasion, interrupted: Option<&Context>) {
    let Some(process) = PROCESS.get().filter(|_| is_recorded_process()) else {
        return;
    };
    let handled = HANDLED
        .get()
        .filter(|_| !matches!(occasion, Occasion::Asked(_)));
    let (addresses, fault) = match interrupted {
        Some(context) => at_instruction(context, || walk(Some(context.instruction()), handled)),
        None => walk(None, handled),
    };
    let mut sample = bare(fault.map_or(occasion, Occasion::Signal));
    // SAFETY: it has no conditions.
    sample.by_main_thread = process.main_thread == unsafe { libc::gettid() };
    let mut room = <Sample as provscope_trace::stream::Record>::MAX_LEN / 2;
    for address in addresses {
        each_loaded(&mut |loaded| {
            let Some(offset) = loaded.offset_of(address) else {
                return;
            };
            let name = loaded.name.to_str().unwrap_or_default();
            let module = if name.is_empty() {
                &process.executable
            } else {
                name
            };
            let build_id = loaded.build_id();
            room = room.saturating_sub(module.len() + build_id.len() + 16);
            if room > 0 && !loaded.file_name().starts_with(b"libprovscope") {
                sample.frames.push(Address {
                    module,
                    build_id,
                    offset,
                });
            }
        });
    }
    session::get().inspect(|session| session.sample(&sample));
}

/// A sample with no stack.
pub fn bare(occasion: Occasion) -> Sample {
    Sample {
        occasion,
        calls: CALLS.load(Relaxed),
        time: UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64,
        by_main_thread: true,
        frames: SmallVec::new(),
    }
}

/// A call through a bad pointer has faulted at no instruction, so its caller stands for it.
fn at_instruction<T>(context: &Context, work: impl FnOnce() -> T) -> T {
    let is_there = |address: usize| is_readable(address as *const _, 1);
    match !is_there(context.instruction()) && is_there(context.stack_pointer()) {
        // SAFETY: just checked.
        true => unsafe { context.before_call(work) },
        false => work(),
    }
}

type Addresses = SmallVec<[usize; MAX_FRAMES]>;

/// Also gives the `handled` fault, if the thread is still where that happened.
fn walk(start: Option<usize>, handled: Option<(Signal, usize)>) -> (Addresses, Option<Signal>) {
    let fault_at = |address| handled.filter(|it| it.1 == address).map(|it| it.0);
    let (mut addresses, mut fault) = (Addresses::from_iter(start), start.and_then(fault_at));
    let mut has_begun = start.is_none();
    guarded(&mut || {
        walk_frames(&mut |frame| {
            let found = fault_at(frame.address).filter(|_| frame.is_interrupted);
            if found.is_some() || (frame.is_interrupted && Some(frame.address) == start) {
                addresses.clear();
                (has_begun, fault) = (true, found.or(fault));
            }
            if has_begun {
                addresses.push(frame.address - usize::from(!frame.is_interrupted));
            }
            match addresses.len() < MAX_FRAMES {
                true => ControlFlow::Continue(()),
                false => ControlFlow::Break(()),
            }
        })
    });
    (addresses, fault)
}

/// A fault ends `work` where it stands, so that must hold nothing that needs dropping.
fn guarded(mut work: &mut dyn FnMut()) {
    unsafe extern "C" {
        fn provscope_guarded(work: extern "C" fn(*mut c_void), argument: *mut c_void);
    }
    extern "C" fn call(work: *mut c_void) {
        // SAFETY: the argument from below.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() }
    }
    // SAFETY: `work` outlives the call.
    unsafe { provscope_guarded(call, (&raw mut work).cast()) }
}

//! What a rank keeps between calls, under one lock. A call may poll while it holds the lock, but
//! never blocks.

use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Mutex, MutexGuard};
use provscope_trace::calls::Function;
use provscope_trace::rank::{Departure, ReplayTally};

use super::control::Control;
use super::receives::Steering;
use crate::policy::{AnyPolicy, Free, Report};
use crate::record::accesses::{Handles, Pending};
use crate::record::communicators::Communicators;
use crate::record::datatypes::Datatypes;
use crate::record::leaks::Leaks;
use crate::record::meter::Meter;
use crate::record::requests::Requests;
use crate::record::sites::Sites;
use crate::record::transfer_cache::TransferCache;
use crate::session::{self, DEPTH, Depth, Session};
use crate::sys::process::SavedErrno;
use crate::sys::real::Detached;

static STATE: OnceLock<Mutex<State>> = OnceLock::new();
/// From the start of MPI to its end.
static RUNNING: AtomicBool = AtomicBool::new(false);
/// A thread that polls would otherwise starve the watcher of the lock.
static WATCHER_WAITS: AtomicBool = AtomicBool::new(false);

pub struct State {
    pub session: &'static Session,
    /// How many sessions are open, with `MPI_Init` as one.
    pub openings: u32,
    pub sites: Sites,
    pub communicators: Communicators,
    pub datatypes: Datatypes,
    pub handles: Handles,
    pub leaks: Leaks,
    pub pending: Pending,
    /// False in the replay of a run that holds no calls on files and windows.
    pub records_accesses: bool,
    pub has_accessed: bool,
    pub requests: Requests<Steering>,
    pub transfer_cache: TransferCache,
    /// Sends from copies of the user's data.
    pub copies: Detached<Vec<u8>>,
    pub meter: Meter,
    /// The calls that have returned, and so the index of the next.
    pub calls: u64,
    /// The threads that are in a call.
    pub callers: u32,
    pub policy: AnyPolicy,
    pub control: Control,
}

// SAFETY: the handles in it belong to no thread, and its `Rc`s are used only under the lock.
unsafe impl Send for State {}

impl State {
    /// Does nothing if MPI was started before.
    pub fn start(session: &'static Session) {
        STATE.get_or_init(|| {
            RUNNING.store(true, Relaxed);
            Mutex::new(Self::new(session))
        });
    }

    fn new(session: &'static Session) -> Self {
        Self {
            session,
            openings: 0,
            sites: Sites::default(),
            communicators: Communicators::default(),
            datatypes: Datatypes::default(),
            handles: Handles::default(),
            leaks: Leaks::default(),
            pending: Pending::default(),
            records_accesses: true,
            has_accessed: false,
            requests: Requests::default(),
            transfer_cache: TransferCache::default(),
            copies: Detached::new(),
            meter: Meter::start(session),
            calls: 0,
            callers: 0,
            policy: Free.into(),
            control: Control::new(),
        }
    }

    /// Later calls go straight to MPI.
    pub fn stop() {
        RUNNING.store(false, Relaxed);
    }

    /// Adds the policy's report on the current call to the replay's summary.
    #[inline(always)]
    pub fn tally(&self, report: &Report, function: Function) {
        let totals = &self.session.decisions;
        for (total, more) in [
            (&totals.forced, report.forced),
            (&totals.free, report.free),
            (&totals.payloads_matched, report.payloads_matched),
            (&totals.payloads_differed, report.payloads_differed),
            (&totals.payloads_unchecked, report.payloads_unchecked),
        ] {
            if more > 0 {
                total.fetch_add(more, Relaxed);
            }
        }
        if report.reached_end {
            self.update_tally(|tally| tally.reached_end = true);
        }
        if let Some(how) = &report.departure {
            self.note_departure(function, how);
        }
    }

    #[cold]
    pub fn note_departure(&self, function: Function, how: &str) {
        let (call, what) = (self.calls, format!("{function} {how}"));
        self.update_tally(|tally| tally.departure = Some(Departure { call, what }));
    }

    #[cold]
    pub fn update_tally(&self, change: impl FnOnce(&mut ReplayTally)) {
        (self.session).update(|info| _ = info.replay.as_mut().map(change));
    }
}

pub fn is_running() -> bool {
    RUNNING.load(Relaxed)
}

/// The state, held by a thread that is in MPI.
pub struct Locked {
    mutex: &'static Mutex<State>,
    guard: Option<MutexGuard<'static, State>>,
    outer: Depth,
    /// Whether the call goes into the log. One from a callback or a signal handler does not, though
    /// its requests are still tracked.
    pub recorded: bool,
    _errno: SavedErrno,
}

impl Locked {
    /// `None` also if this thread holds the lock, as when MPI calls itself.
    #[inline(always)]
    pub fn if_running() -> Option<Self> {
        if !RUNNING.load(Relaxed) || DEPTH.get() == Depth::Locked {
            return None;
        }
        let mutex = session::get().and(STATE.get())?;
        let _errno = SavedErrno::now();
        let outer = DEPTH.replace(Depth::Locked);
        let guard = Some(lock_after_watcher(mutex));
        Some(Self {
            mutex,
            guard,
            outer,
            recorded: false,
            _errno,
        })
    }

    /// Whether MPI called back into the program, which made this call.
    #[inline]
    pub fn is_nested(&self) -> bool {
        self.outer != Depth::Outside
    }

    /// Runs something that may block.
    #[inline(always)]
    pub fn unlocked<T>(&mut self, block: impl FnOnce() -> T) -> T {
        /// Takes the lock again if an error handler throws.
        struct Relock<'a>(&'a mut Locked);
        impl Drop for Relock<'_> {
            fn drop(&mut self) {
                self.0.relock();
            }
        }
        self.guard = None;
        DEPTH.replace(Depth::Inside);
        let unwinding = Relock(self);
        let result = block();
        std::mem::forget(unwinding);
        self.relock();
        result
    }

    #[inline(always)]
    fn relock(&mut self) {
        DEPTH.replace(Depth::Locked);
        self.guard = Some(lock_after_watcher(self.mutex));
    }
}

#[inline(always)]
fn lock_after_watcher(mutex: &Mutex<State>) -> MutexGuard<'_, State> {
    while WATCHER_WAITS.load(Relaxed) {
        std::thread::yield_now();
    }
    mutex.lock()
}

/// Lets the watcher thread take the lock ahead of the others. `None` once MPI is over.
pub fn lock_first() -> Option<MutexGuard<'static, State>> {
    let mutex = STATE.get().filter(|_| RUNNING.load(Relaxed))?;
    WATCHER_WAITS.store(true, Relaxed);
    let guard = mutex.lock();
    WATCHER_WAITS.store(false, Relaxed);
    Some(guard)
}

impl Drop for Locked {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(mut state) = self.guard.take() {
            state.callers -= u32::from(self.recorded);
        }
        DEPTH.replace(self.outer);
    }
}

impl Deref for Locked {
    type Target = State;

    #[inline]
    fn deref(&self) -> &State {
        self.guard.as_ref().expect("the lock is held")
    }
}

impl DerefMut for Locked {
    #[inline]
    fn deref_mut(&mut self) -> &mut State {
        self.guard.as_mut().expect("the lock is held")
    }
}

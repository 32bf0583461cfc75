//! What a thread is working on: a member of a team, a task, or a plain thread's function.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use provscope_trace::schedule::Event;
use provscope_trace::strands::marker::{Begin, Role, Spawn};
use rustc_hash::FxHashMap;

use super::family::Family;
use super::monitor::Monitor;
use super::original;
use super::sharing::Dispatch;
use crate::blocks::{self, strands};
use crate::record::name::{Kind, Name, Namer};
use crate::record::schedule;
use crate::session::Session;
use crate::sys::openmp;
use crate::sys::process::{SavedErrno, on_main_thread};

static ROOTS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static CURRENT: Cell<*const Strand> = const { Cell::new(std::ptr::null()) };
    /// On the main thread: the latest root, and the serial code since.
    static SERIAL: Cell<Option<(Root, Namer)>> = const { Cell::new(None) };
}

/// Something that the main thread's serial code began, by its number in each run.
pub type Root = Name;

/// An outermost parallel region, with all that is nested in it.
#[derive(Default)]
pub struct Region {
    /// The name of the latest turn at each lock, by address.
    pub latest_turns: Mutex<FxHashMap<usize, u64>>,
    pub monitor: Monitor,
    /// Whether threads may be made to wait, so that the monitor must see all their other waits.
    pub watched: bool,
}

pub struct Team {
    pub region: Arc<Region>,
    pub name: Name,
    /// Known once the first member starts.
    pub shape: OnceLock<Shape>,
    /// Arrivals at all barriers so far, and tasks not yet done. Only counted in a watched region.
    pub arrivals: AtomicU64,
    pub open_tasks: AtomicUsize,
}

#[derive(Clone, Copy, Default)]
pub struct Shape {
    pub size: u32,
    pub level: u32,
}

#[derive(Default)]
pub struct Strand {
    pub root: Root,
    /// `None` for a plain thread.
    pub team: Option<Arc<Team>>,
    pub name: Name,
    pub namer: Cell<Namer>,
    /// The scheduling point that it was at last.
    pub point: Cell<Name>,
    /// `Some` while its tasks are run by a replay and not by libomp.
    pub family: RefCell<Option<Family>>,
    /// For a member: how many constructs and barriers it has met, and the construct that it is in.
    pub constructs: Cell<u64>,
    pub barriers: Cell<u64>,
    pub dispatch: RefCell<Option<Dispatch>>,
}

/// Where a region, task or thread comes from.
#[derive(Clone, Copy)]
pub struct Parentage {
    pub root: Root,
    pub name: Name,
    /// `None` if no blocks are traced there.
    pub spawn: Option<Spawn>,
}

/// `None` in the main thread's serial code, and on threads that have no name.
#[inline]
pub fn current<'a>() -> Option<&'a Strand> {
    // SAFETY: a strand outlives its time as the current one, and callers are within that time.
    unsafe { CURRENT.get().as_ref() }
}

/// Whether this is the main thread, and it has never started a region or a thread.
#[inline]
pub fn is_alone() -> bool {
    ROOTS.load(Relaxed) == 0 && on_main_thread()
}

/// The current strand, if it belongs to the team that libomp would take a construct to be for.
/// A region whose `if` clause failed has no team of ours.
pub fn in_team<'a>() -> Option<(&'a Strand, &'a Arc<Team>)> {
    let strand = current()?;
    let team = strand.team.as_ref()?;
    (team.shape().level == openmp::level()).then_some((strand, team))
}

/// Gives the strand that was current.
///
/// # Safety
/// `strand` is null, or lives until another is made current.
pub unsafe fn make_current(strand: *const Strand) -> *const Strand {
    CURRENT.replace(strand)
}

/// Names a region or thread that starts here. `None` on a thread that has no name.
pub fn fork(session: &Session) -> Option<Parentage> {
    let _errno = SavedErrno::now();
    if let Some(strand) = current() {
        return Some(strand.spawn(Kind::Fork));
    }
    if !on_main_thread() {
        return None;
    }
    let (number, spawn) = (ROOTS.fetch_add(1, Relaxed), strands::spawn());
    let original = original::get();
    let root = Root {
        own: number,
        // Before `MPI_Init`, and without block traces, there is no position to go by.
        original: match spawn.and_then(|_| blocks::original_spawn()) {
            Some(found) => found.and_then(|at| original.spawns.get(&at).copied()),
            None => Some(number).filter(|&number| number < original.roots),
        },
    };
    let event = Event::Root {
        number,
        spawn: spawn.map(|spawn| spawn.offset),
        calls: session.calls_logged(),
    };
    schedule::push(number, event);
    SERIAL.set(Some((root, Namer::new(root.child(Kind::Serial, 0)))));
    let name = root.child(Kind::Fork, 0);
    Some(Parentage { root, name, spawn })
}

/// Names the next thing of this kind that the thread does, in a strand or in serial code. `None`
/// before the first root, and on a thread that has no name.
#[inline]
pub fn next_name(kind: Kind) -> Option<(Root, Name)> {
    if let Some(strand) = current() {
        return Some((strand.root, strand.next(kind)));
    }
    let (root, mut namer) = SERIAL.get()?;
    let name = namer.next(kind);
    SERIAL.set(Some((root, namer)));
    Some((root, name))
}

impl Team {
    pub fn shape(&self) -> Shape {
        self.shape.get().copied().unwrap_or_default()
    }

    /// The monitor, if all waits must go through it.
    pub fn monitor(&self) -> Option<&Monitor> {
        self.region.watched.then_some(&self.region.monitor)
    }
}

impl Strand {
    pub fn new(root: Root, team: Option<Arc<Team>>, name: Name, family: Option<Family>) -> Self {
        Self {
            root,
            team,
            name,
            namer: Namer::new(name).into(),
            point: name.into(),
            family: family.into(),
            ..Self::default()
        }
    }

    /// Names the next thing of this kind that the strand does.
    pub fn next(&self, kind: Kind) -> Name {
        let mut namer = self.namer.get();
        let name = namer.next(kind);
        self.namer.set(namer);
        name
    }

    pub fn spawn(&self, kind: Kind) -> Parentage {
        Parentage {
            root: self.root,
            name: self.next(kind),
            spawn: strands::spawn(),
        }
    }

    pub fn log(&self, event: Event) {
        schedule::push(self.root.own, event);
    }

    /// Does `work` as this strand, with its decisions between a `BEGIN` and an `END`.
    pub fn run(&self, parent: Option<Spawn>, role: Role, work: impl FnOnce()) {
        let thread = openmp::thread_number() as u16;
        let outer_stream = strands::begin(parent.map(|parent| Begin {
            parent,
            role,
            thread,
        }));
        let outer = CURRENT.replace(self);
        work();
        CURRENT.set(outer);
        if let Some(outer_stream) = outer_stream {
            strands::end(outer_stream);
        }
    }
}

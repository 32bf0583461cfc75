//! Records the main thread's clock readings and random numbers, and in a replay forces them.
//!
//! A forced clock shows the original's time. Between forced readings it runs on from the last, and
//! it never goes back. The program's other threads see the same time, but are not forced. A
//! deadline that the program gives to the kernel is put back on the real clock.

use std::cell::Cell;
use std::path::Path;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};

use libc::timespec;
use parking_lot::Mutex;
use provscope_trace::calls::FrameId;
use provscope_trace::format::{RunReader, section};
use provscope_trace::identity::base_name;
use provscope_trace::notes::{Clock, MAX_TEXT, Source, What};
use provscope_trace::rank::RankInfo;

use super::threads::pthread::is_programs_thread;
use crate::policy::Readings;
use crate::record::{notes, stacks};
use crate::sys::loader::in_signal_handler;
use crate::sys::process::on_main_thread;

/// More readings between two MPI calls are a busy wait, and are left free.
const MAX_BETWEEN_CALLS: u32 = 1 << 16;
/// So many readings get a stack, each the first after an MPI call.
const MAX_STACKS: u32 = 256;
const BILLION: i64 = 1_000_000_000;
const NO_COUNTERPART: u64 = u64::MAX;

/// How many of the original's calls lie behind the live run.
static ORIGINAL_CALLS: AtomicU64 = AtomicU64::new(0);
static STATE: Mutex<State> = Mutex::new(State {
    original: None,
    clocks: Vec::new(),
    since_call: (0, 0),
    stacks: 0,
});

thread_local! {
    /// How far ahead of the real time this thread's last reading was: of the uptime, and of the date.
    static AHEAD: Cell<[Option<i64>; 2]> = const { Cell::new([None; 2]) };
}
/// The same of the main thread, from which a thread that reads no clock gets its deadlines.
static MAIN_AHEAD: [AtomicI64; 2] = [const { AtomicI64::new(0) }; 2];

struct State {
    original: Option<Readings>,
    clocks: Vec<Shown>,
    /// A count of MPI calls, and how many readings have come after it.
    since_call: (u64, u32),
    stacks: u32,
}

/// A clock as the program sees it.
struct Shown {
    clock: Clock,
    ahead: i64,
    /// The main thread's latest reading, and that of any other thread.
    last: [i64; 2],
}

pub fn is_on() -> bool {
    notes::IS_ON.load(Relaxed)
}

/// Takes the readings of a rank of the original, if this process `is_that` one and has none yet.
pub fn follow(run: &Path, rank: u32, is_that: impl FnOnce(&str) -> bool) {
    let open = || {
        let files = RunReader::open(run).ok()?.rank(rank).ok()?;
        let RankInfo { command, .. } = files.info().ok()?;
        is_that(base_name(command.first()?)).then_some(())?;
        Readings::new(|| files.records(section::NOTES))
    };
    if STATE.lock().original.is_none() {
        STATE.lock().original = open();
    }
}

/// To be called as an MPI call begins, with the index of the original's.
#[inline]
pub fn note_call(index: u64, original: Option<u64>) {
    crate::session::CALLS.store(index + 1, Relaxed);
    // The original is opened only within the first call.
    let original = original.or((index == 0).then_some(0));
    ORIGINAL_CALLS.store(original.map_or(NO_COUNTERPART, |it| it + 1), Relaxed);
}

fn original_calls() -> Option<u64> {
    Some(ORIGINAL_CALLS.load(Relaxed)).filter(|calls| *calls != NO_COUNTERPART)
}

/// The time that the program is to see, if the real time is `now`.
#[inline]
pub fn time(caller: usize, clock: Clock, now: i64) -> i64 {
    notes::unless_runtime(caller, || read(caller, clock, now)).unwrap_or(now)
}

fn read(caller: usize, clock: Clock, now: i64) -> i64 {
    crate::blocks::note_clock();
    let is_main = on_main_thread();
    let is_own_time = clock == Clock::System(libc::CLOCK_THREAD_CPUTIME_ID as u8);
    let is_shown = is_main || clock == Clock::OpenMp || (is_programs_thread() && !is_own_time);
    let mut time = now;
    if is_shown {
        let mut state = STATE.lock();
        let kept = is_main.then(|| state.count()).flatten();
        time = state.show(clock, now, is_main);
        drop(state);
        if let Some(wants_stack) = kept {
            notes::add(stack(wants_stack, caller), What::Time(clock, time));
        }
    }
    if let Clock::System(id) = clock
        && ![
            libc::CLOCK_PROCESS_CPUTIME_ID,
            libc::CLOCK_THREAD_CPUTIME_ID,
        ]
        .contains(&id.into())
    {
        let (mut ahead, kind) = (AHEAD.get(), usize::from(is_date(now / BILLION)));
        ahead[kind] = Some(time - now);
        AHEAD.set(ahead);
        if is_main {
            MAIN_AHEAD[kind].store(time - now, Relaxed);
        }
    }
    time
}

/// Records what the system has put in `bytes`, or replaces it with what the original got.
pub fn draw(caller: usize, source: Source, bytes: &mut [u8]) {
    let is_secret = source == Source::Random && notes::NO_DATA.load(Relaxed);
    notes::unless_runtime(caller, || {
        if !on_main_thread() || is_secret || bytes.len() > MAX_TEXT {
            return;
        }
        let mut state = STATE.lock();
        let original = state.original.as_mut().zip(original_calls());
        let recorded = original.and_then(|(original, calls)| original.draw(calls, source));
        if let Some(recorded) = recorded.filter(|it| it.len() == bytes.len()) {
            bytes.copy_from_slice(&recorded);
        }
        let kept = state.count();
        drop(state);
        if let Some(wants_stack) = kept {
            notes::add(stack(wants_stack, caller), What::Drew(source, bytes));
        }
    });
}

fn stack(is_wanted: bool, caller: usize) -> Option<FrameId> {
    (is_wanted && !in_signal_handler()).then(|| stacks::of_caller(caller))?
}

/// No machine has been up for 30 years.
fn is_date(seconds: i64) -> bool {
    seconds > BILLION
}

/// `None` if the deadline is on the real clock already.
#[inline]
pub fn real_deadline<'a>(
    caller: usize,
    deadline: impl FnOnce() -> Option<&'a timespec>,
) -> Option<timespec> {
    let ahead = [0, 1].map(|kind| AHEAD.get()[kind].unwrap_or(MAIN_AHEAD[kind].load(Relaxed)));
    let deadline = (ahead != [0; 2] && notes::is_program(caller)).then(deadline)??;
    (0..BILLION).contains(&deadline.tv_nsec).then_some(())?;
    let shown = deadline
        .tv_sec
        .checked_mul(BILLION)?
        .checked_add(deadline.tv_nsec)?;
    let real = shown
        .checked_sub(ahead[usize::from(is_date(deadline.tv_sec))])?
        // A timer takes a time of zero for "off".
        .max(1);
    Some(timespec {
        tv_sec: real / BILLION,
        tv_nsec: real % BILLION,
    })
}

impl State {
    /// Counts a reading of the main thread. `None` if it is not kept, or else whether it gets a stack.
    fn count(&mut self) -> Option<bool> {
        let calls = crate::session::CALLS.load(Relaxed);
        let (then, count) = self.since_call;
        let count = if then == calls { count } else { 0 };
        (count < MAX_BETWEEN_CALLS).then_some(())?;
        self.since_call = (calls, count + 1);
        let wants_stack = count == 0 && self.stacks < MAX_STACKS;
        self.stacks += u32::from(wants_stack);
        Some(wants_stack)
    }

    fn show(&mut self, clock: Clock, now: i64, is_main: bool) -> i64 {
        let known = self.clocks.iter().position(|it| it.clock == clock);
        let at = known.unwrap_or_else(|| {
            let first = self.original.as_ref().and_then(|it| it.first(clock));
            self.clocks.push(Shown {
                clock,
                ahead: first.map_or(0, |first| first.saturating_sub(now)),
                last: [i64::MIN; 2],
            });
            self.clocks.len() - 1
        });
        let shown = &mut self.clocks[at];
        let last = &mut shown.last[usize::from(!is_main)];
        let Some(original) = &mut self.original else {
            *last = now;
            return now;
        };
        let recorded =
            (original_calls().filter(|_| is_main)).and_then(|calls| original.time(calls, clock));
        // Holding the clock until the record catches up would give the program intervals of zero.
        let recorded = recorded.filter(|recorded| recorded >= last);
        *last = recorded
            .unwrap_or(now.saturating_add(shown.ahead))
            .max(*last);
        if is_main {
            shown.ahead = last.saturating_sub(now);
        }
        *last
    }
}

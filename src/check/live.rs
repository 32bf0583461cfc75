//! Watches a running job for a moment, and asks its stalled ranks where they are.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant, UNIX_EPOCH};

use provscope_trace::format;
use provscope_trace::stream::Ending;
use rayon::prelude::*;

use super::fate::Samples;
use crate::findings::{FaultKind, State};
use crate::os::progress::{Cancelled, Progress};
use crate::parse::Run;

const SHORTEST: Duration = Duration::from_secs(2);
const LONGEST: Duration = Duration::from_secs(5);
const TICK: Duration = Duration::from_millis(250);

pub struct Watched {
    /// How many calls each rank had finished at the first look.
    pub(super) calls: Vec<u64>,
    /// `None` if the ranks could not be asked.
    pub(super) question: Option<u64>,
    /// At the last look, in nanoseconds since the Unix epoch.
    pub(super) time: u64,
    /// Whether the job is known to be running.
    pub is_live: bool,
}

/// `None` if the run has ended. One that was preloaded by hand does not say, so it is watched too.
pub fn watch(run: &Run, progress: &Progress) -> Result<Option<Watched>, Cancelled> {
    let (is_locked, start) = (run.is_live(), Instant::now());
    let is_open = |rank| {
        let rank = run.rank_without_blocks(rank);
        rank.ending() == Ending::Killed && Samples::of(run, &rank).is_ok_and(|it| it.last.is_none())
    };
    let may_run = || {
        run.manifest().is_some_and(|it| it.outcome.is_none()) && (0..run.rank_count).all(is_open)
    };
    if !is_locked && !may_run() {
        return Ok(None);
    }
    progress.begin("watching", (LONGEST.as_millis() / TICK.as_millis()) as u64);
    let question = is_locked.then(|| format::ask(&run.path).ok()).flatten();
    let calls: Vec<_> = (0..run.rank_count)
        .into_par_iter()
        .map(|rank| finished_calls(run, rank))
        .collect();
    let has_moved = |rank: &u32| finished_calls(run, *rank) > calls[*rank as usize];
    let has_answered = |rank: &u32| {
        let rank = run.rank_without_blocks(*rank);
        rank.ending() != Ending::Killed
            || Samples::of(run, &rank).is_ok_and(|it| it.answer.map(|it| it.0) >= question)
    };
    let (mut silent, looked) = (Vec::from_iter(0..run.rank_count), Instant::now());
    while looked.elapsed() < SHORTEST || (!silent.is_empty() && start.elapsed() < LONGEST) {
        sleep(TICK);
        progress.advance(1)?;
        silent = silent
            .into_par_iter()
            .filter(|it| !has_answered(it) && !has_moved(it))
            .collect();
    }
    let is_live = is_locked || (0..run.rank_count).into_par_iter().any(|it| has_moved(&it));
    let time = now();
    Ok(Some(Watched {
        calls,
        question,
        time,
        is_live,
    })
    .filter(|it| it.is_live))
}

/// Looks at a running job now and then, without disturbing it.
#[derive(Default)]
pub struct Lookout {
    next: Option<Instant>,
    calls: Vec<u64>,
    /// In how many looks in a row there was a deadlock.
    seen: u32,
}

impl Lookout {
    /// Ranks are read one after another, and a replay frees its own stalls, so one look is no proof.
    const LOOKS: u32 = 4;

    pub fn sees_deadlock(&mut self, run: &Path) -> bool {
        let began = Instant::now();
        if began >= *self.next.get_or_insert(began + TICK) {
            self.seen = if self.look(run) == Some(true) {
                self.seen + 1
            } else {
                0
            };
            self.next = Some(Instant::now() + TICK.max(10 * began.elapsed()));
        }
        self.seen >= Self::LOOKS
    }

    fn look(&mut self, run: &Path) -> Option<bool> {
        let run = Run::open(run, &Progress::default())
            .ok()
            .filter(Run::is_live)?;
        let calls = (0..run.rank_count).map(|rank| finished_calls(&run, rank));
        let watched = Watched {
            calls: std::mem::replace(&mut self.calls, calls.collect()),
            question: None,
            time: now(),
            is_live: true,
        };
        (watched.calls.len() == self.calls.len()).then_some(())?;
        // A thread that is at work may yet send what the others wait for.
        let mut infos = (0..run.rank_count).filter_map(|rank| run.rank_without_blocks(rank).info);
        (!infos.any(|it| it.is_thread_multiple && it.has_threads)).then_some(())?;
        let checked = super::check(&run, Some(&watched), &Progress::default()).ok()?;
        Some(
            checked
                .faults
                .iter()
                .any(|it| matches!(it.kind, FaultKind::Deadlock | FaultKind::CollectiveMismatch))
                && checked.state == State::Still,
        )
    }
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64
}

fn finished_calls(run: &Run, rank: u32) -> u64 {
    let count = || {
        let log = run.rank_without_blocks(rank).calls?;
        let last = log.len().checked_sub(1)?;
        Some(last + u64::from(log.cursor().get(last).ok()??.finished))
    };
    count().unwrap_or(0)
}

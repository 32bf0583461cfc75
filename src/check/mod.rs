//! Finds what is wrong with one run, finished or not.
//!
//! `survey` reads each rank once, on all cores, and keeps little of it. The ranks meet only in two
//! shared ledgers, of messages and of collectives. A rank is read again only to tell a fault.

mod cache;
mod collectives;
mod deadlocks;
mod departure;
mod endings;
mod fate;
mod keys;
mod leaks;
pub mod live;
pub mod locate;
mod messages;
mod misuse;
pub mod moments;
mod numbers;
mod shares;
mod stacks;
pub mod statements;
mod survey;
mod waits;

use itertools::Itertools;
use provscope_trace::manifest::CutShort;
use rayon::prelude::*;

use crate::findings::{Checked, Fault, FaultKind, Gap, GapKind, Groups, RankSet, State};
use crate::os::progress::{Cancelled, Progress};
use crate::parse::Run;
pub use cache::check_once;
use fate::Fate;
pub use fate::how_it_ended;
use live::Watched;
use locate::Locator;
use survey::{Job, Ledgers, Survey};
use waits::Waits;

/// What the parts of a check have found.
#[derive(Default)]
struct Found {
    faults: Vec<Fault>,
    hints: Vec<Fault>,
}

/// Without a look at its progress in `watched`, no rank of a live run counts as stuck.
pub fn check(
    run: &Run,
    watched: Option<&Watched>,
    progress: &Progress,
) -> Result<Checked, Cancelled> {
    progress.begin("checking", run.rank_count.into());
    let ledgers = Ledgers::default();
    let survey = |rank| {
        progress
            .advance(1)
            .map(|()| Survey::of(run, rank, &ledgers))
    };
    let ranks = (0..run.rank_count)
        .into_par_iter()
        .map(survey)
        .collect::<Result<_, _>>()?;
    let job = &Job::new(run, ranks, ledgers, watched);
    let (locator, waits) = (&Locator::new(run), &Waits::of(job));
    let mut found = Found::default();
    endings::find(job, waits, locator, &mut found);
    collectives::find(job, locator, &mut found);
    deadlocks::find(job, waits, locator, &mut found);
    messages::find_unreceived(job, locator, &mut found);
    misuse::find(job, locator, &mut found);
    leaks::find(job, locator, &mut found);
    numbers::find(job, locator, &mut found);
    let (mut faults, mut hints) = (merged(found.faults), merged(found.hints));
    put_cause_first(&mut faults, job);
    faults
        .iter_mut()
        .take(Fault::IN_FULL)
        .filter(|fault| !fault.is_one_of)
        .for_each(|fault| locator.add_context(fault));
    faults
        .iter_mut()
        .chain(&mut hints)
        .for_each(|fault| locator.add_excerpt(fault));
    Ok(Checked {
        name: run.name(),
        ranks: run.rank_count,
        state: state(job),
        stacks: stacks::tree(job),
        stops: waits.stops(job),
        stopped: waits.stopped(job),
        gaps: gaps(job, &faults),
        faults,
        hints,
    })
}

/// One fault stands for all of its kind with its stack.
fn merged(faults: Vec<Fault>) -> Vec<Fault> {
    let mut alike = Groups::<_, Fault>::default();
    for fault in faults {
        let ranks = fault.ranks.clone();
        let first = alike
            .entry((fault.kind, fault.at.stack.clone()))
            .or_insert(fault);
        ranks.iter().for_each(|rank| first.ranks.insert(rank));
    }
    alike.into_values().collect()
}

/// What can have caused the failure comes before it, and all else after it.
fn put_cause_first(faults: &mut [Fault], job: &Job) {
    use FaultKind::*;
    let ran_out = job.ranks.iter().any(Survey::failed_to_make_handle);
    let faulted = job.ranks.iter().any(|it| it.fate.is_bad_access());
    let may_follow_nan = faults
        .iter()
        .any(|it| it.kind == Spin || (it.kind == Crash && !faulted));
    faults.sort_by_key(|fault| match fault.kind {
        Argument => 0,
        CollectiveMismatch => 1,
        Leak if ran_out => 2,
        Nan if may_follow_nan => 2,
        kind if kind.is_failure() => 3,
        SendBuffer => 4,
        Nan => 5,
        Unreceived => 6,
        _ => 7,
    });
}

fn state(job: &Job) -> State {
    match job.run.manifest().and_then(|it| it.cut_short) {
        _ if job.is_live && (0..job.run.rank_count).all(|rank| job.is_still(rank)) => State::Still,
        _ if job.is_live => State::Progressing,
        _ if job
            .ranks
            .iter()
            .all(|it| matches!(it.fate, Fate::Finished(_))) =>
        {
            State::Finished
        }
        Some(CutShort::Timeout) => State::TimedOut,
        Some(CutShort::Interrupt) => State::Interrupted,
        None => State::Failed,
    }
}

fn gaps(job: &Job, faults: &[Fault]) -> Vec<Gap> {
    let mut gaps = Vec::from_iter(Gap::of_run(job.run));
    let each = job.each().flat_map(|(rank, it)| {
        it.gaps
            .iter()
            .map(move |gap| (rank, (gap.kind.name(), &gap.what)))
    });
    for ((kind, what), ranks) in RankSet::group(each) {
        let what = format!("{}: {what}", ranks.named());
        gaps.extend(GapKind::named(&kind).map(|kind| Gap { kind, what }));
    }
    let mut add = |kind, what: &str| {
        gaps.push(Gap {
            kind,
            what: what.to_owned(),
        })
    };
    if job.run.manifest().is_some_and(|it| it.no_data) {
        add(
            GapKind::NoData,
            "the run holds no data, so buffers and numbers were not checked",
        );
    }
    let is_explained = faults.iter().map(|it| it.kind).any(FaultKind::is_failure)
        || faults
            .iter()
            .map(|it| it.kind)
            .contains(&FaultKind::CollectiveMismatch);
    match state(job) {
        State::Finished | State::Progressing => {}
        _ if is_explained => {}
        State::Still => add(
            GapKind::Unfinished,
            "it is too early to tell a long step from a hang; check again later",
        ),
        _ => add(
            GapKind::Unfinished,
            "the job was ended from outside, and nothing shows that it could not have gone on",
        ),
    }
    gaps
}

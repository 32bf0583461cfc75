//! Ranks that ended badly by themselves. The launcher then kills the rest, which is no news.

use itertools::Itertools;
use provscope_trace::calls::Function;
use provscope_trace::manifest::Outcome;

use super::fate::{Fate, error_stack, signal_name};
use super::locate::{self, Locator, own};
use super::survey::{Job, Survey};
use super::waits::{Waits, own_end};
use super::{Found, departure, messages};
use crate::findings::{Event, Fault, FaultKind, RankSet, words};

const MAX_TOLD: usize = 8;

pub(super) fn find(job: &Job, waits: &Waits, locator: &Locator, found: &mut Found) {
    returned_errors(job, locator, found);
    let time = |survey: &Survey| survey.moment.as_ref().map_or(u64::MAX, |it| it.time);
    let ended = job
        .each()
        .filter(|(_, it)| it.fate.is_own())
        .sorted_by_key(|(_, it)| time(it));
    let ended = ended
        .filter_map(|(rank, it)| Some((rank, (std::mem::discriminant(&it.fate), own_end(it)?.1))));
    let mut firsts = crate::findings::Groups::<_, (u32, RankSet)>::default();
    ended.for_each(|(rank, key)| {
        firsts
            .entry(key)
            .or_insert((rank, RankSet::default()))
            .1
            .insert(rank)
    });
    let told = firsts.into_values().take(MAX_TOLD).enumerate();
    found.faults.extend(
        told.filter_map(|(nth, (rank, ranks))| tell(job, waits, locator, (rank, ranks), nth == 0)),
    );
    if found.faults.is_empty() {
        killed(job, waits, found);
    }
    let statuses = job.each().filter_map(|(rank, it)| match it.fate {
        Fate::Finished(status @ 1..) => Some((rank, status)),
        _ => None,
    });
    for (status, ranks) in RankSet::group(statuses) {
        let rank = ranks.first().unwrap_or(0);
        let stack = job
            .moment(rank)
            .map(|it| it.stack.clone())
            .unwrap_or_default();
        let at = locate::link(
            rank,
            Event::End,
            stack,
            format!("exited with status {status}"),
        );
        found.hints.push(Fault {
            ranks,
            ..Fault::new(FaultKind::ExitStatus, at)
        });
    }
}

fn tell(
    job: &Job,
    waits: &Waits,
    locator: &Locator,
    (rank, ranks): (u32, RankSet),
    is_first: bool,
) -> Option<Fault> {
    let survey = job.rank(rank);
    let ((what, stack), call) = (own_end(survey)?, survey.waiting());
    let under = stack
        .iter()
        .take_while(|it| **it != own(&stack))
        .filter_map(|it| it.function_name())
        .last();
    let event = call.map_or(Event::End, |it| Event::Call(it.index));
    let mut fault = Fault {
        ranks,
        ..Fault::new(FaultKind::Crash, locate::link(rank, event, stack, what))
    };
    let arguments = call.map(|it| {
        words::call(&provscope_trace::calls::Call {
            finished: true,
            ..it.call.clone()
        })
    });
    match &survey.fate {
        Fate::MpiError(text, rooms) => {
            fault.kind = FaultKind::MpiError;
            let truncated = messages::truncated(job, waits, locator, rank, rooms)
                .filter(|_| text.to_lowercase().contains("truncat"));
            let arguments = error_stack(text)
                .next()
                .map(str::to_owned)
                .or(arguments.filter(|it| it.contains(' ')));
            fault.details.extend(
                arguments
                    .filter(|_| truncated.is_none())
                    .map(|it| format!("the call: {}", it.trim_end_matches(" failed"))),
            );
            if let Some((receive, sizes)) = truncated {
                fault.at = locator.at_call(rank, receive.op.call, fault.at.what);
                fault.details.insert(0, sizes);
                let witnesses = [rank]
                    .into_iter()
                    .chain(receive.place.map(|it| it.0.from))
                    .chain(0..job.run.rank_count);
                let witnesses = witnesses
                    .filter(|it| *it < job.run.rank_count)
                    .unique()
                    .take(MAX_TOLD)
                    .collect_vec();
                if is_first
                    && !departure::lead_with(&mut fault, job, locator, &witnesses, None)
                    && receive.place.is_some_and(|it| it.1 > 0)
                {
                    messages::lead_with_near_miss(&mut fault, job, waits, locator, rank, receive);
                }
            }
        }
        Fate::Aborted(_) => {}
        _ => fault
            .details
            .extend(arguments.or(under).map(|it| format!("inside {it}"))),
    }
    Some(fault)
}

/// A program may handle an error. One that it met last, in a job that failed, is the likely cause.
fn returned_errors(job: &Job, locator: &Locator, found: &mut Found) {
    let has_failed = job
        .ranks
        .iter()
        .any(|it| !matches!(it.fate, Fate::Finished(0)));
    // Calls also fail because a peer has died.
    let has_crash = job
        .ranks
        .iter()
        .any(|it| matches!(it.fate, Fate::Signal(_)));
    let errors = job
        .each()
        .filter_map(|(rank, it)| Some((rank, it, it.last_error?)));
    for (rank, survey, index) in errors.take(MAX_TOLD) {
        let is_told = survey.remarks.arguments.iter().any(|it| it.0 == index);
        let Some((call, _)) = locator.call(rank, index) else {
            continue;
        };
        let what = format!(
            "{} returned the error code {} to the program",
            call.function, call.error
        );
        let fault = Fault::new(FaultKind::MpiError, locator.at_call(rank, index, what));
        let only_ends = |next| matches!(next, Function::Finalize | Function::Abort);
        let next = locator.call(rank, index + 1).map(|it| it.0.function);
        match has_failed && !has_crash && !job.is_live && next.is_none_or(only_ends) {
            true => found.faults.push(fault),
            false => found.hints.extend((!is_told).then_some(fault)),
        }
    }
}

fn is_launchers(signal: i32) -> bool {
    [libc::SIGTERM, libc::SIGINT, libc::SIGHUP].contains(&signal)
}

/// The signal that a launcher's status says a rank died of. MPICH's gives the bare number.
fn signal_in(outcome: Outcome) -> Option<i32> {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV};
    match outcome {
        Outcome::Signal(signal)
        | Outcome::Exit(signal @ (SIGILL | SIGABRT | SIGBUS | SIGFPE | SIGKILL | SIGSEGV)) => {
            Some(signal)
        }
        Outcome::Exit(status @ 129..160) => Some(status - 128),
        Outcome::Exit(_) => None,
    }
    .filter(|it| !is_launchers(*it))
}

/// In a job that provscope did not tell to end: the ranks that got a signal first, or no warning.
fn killed(job: &Job, waits: &Waits, found: &mut Found) -> Option<()> {
    let manifest = job
        .run
        .manifest()
        .filter(|it| it.cut_short.is_none() && !job.is_live)?;
    let named = signal_in(manifest.outcome.filter(|it| *it != Outcome::Exit(0))?);
    let how = |(rank, it): (u32, &Survey)| match it.fate {
        Fate::Open(Some(number)) if !is_launchers(number) => Some((rank, Some(number))),
        // A launcher ends the others without warning too, mostly while they wait.
        Fate::Open(None) if waits.set_of(rank).is_none() && it.gaps.is_empty() => {
            Some((rank, None))
        }
        _ => None,
    };
    let groups = RankSet::group(job.each().filter_map(how));
    let (signal, ranks) = groups.into_iter().min_by_key(|it| it.0.is_none())?;
    let what = match (signal, named) {
        (Some(number), _) => format!("was ended from outside by {}", signal_name(number)),
        (_, Some(libc::SIGKILL)) => {
            "ended without warning, by SIGKILL, as when memory runs out".to_owned()
        }
        (_, Some(number)) => format!(
            "ended without a stack, and the launcher reports {}",
            signal_name(number)
        ),
        _ => "ended without warning, perhaps with the whole job".to_owned(),
    };
    let (rank, is_one_of) = (ranks.first()?, signal.is_none() && ranks.len() > 1);
    let last = job.rank(rank).last.as_ref().filter(|_| !is_one_of);
    let sampled = job
        .moment(rank)
        .map(|it| it.stack.clone())
        .filter(|it| !it.is_empty());
    let detail = match is_one_of {
        true => Some(
            "the launcher ended the others alike, so its output must say which was first"
                .to_owned(),
        ),
        false => last
            .filter(|_| sampled.is_none())
            .map(|it| format!("this is its last MPI call, {}", it.call.function)),
    };
    let stack = sampled
        .or(last.map(|it| it.stack.clone()))
        .unwrap_or_default();
    let fault = Fault::new(
        FaultKind::Crash,
        locate::link(rank, Event::End, stack, what),
    );
    let fault = Fault {
        ranks,
        is_one_of,
        ..fault
    }
    .with(detail);
    match signal.or(named) {
        Some(_) => found.faults.push(fault),
        None => found.hints.push(fault),
    }
    Some(())
}

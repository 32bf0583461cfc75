//! Ranks that ended badly by themselves. The launcher then kills the rest, which is no news.

use itertools::Itertools;
use provscope_trace::manifest::Outcome;

use super::fate::{Fate, error_stack, signal_name};
use super::locate::{self, Locator, own};
use super::survey::{Job, Survey};
use super::waits::{Waits, own_end};
use super::{Found, departure, messages};
use crate::findings::place::readable;
use crate::findings::{Event, Fault, FaultKind, RankSet, words};

const MAX_TOLD: usize = 8;

pub(super) fn find(job: &Job, waits: &Waits, locator: &Locator, found: &mut Found) {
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
        found.faults.extend(killed(job, waits));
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
        .filter_map(|it| it.function.as_deref())
        .last()
        .map(readable);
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

/// In a job that nobody told to end: the ranks that got a signal first, or no warning at all.
fn killed(job: &Job, waits: &Waits) -> Option<Fault> {
    let manifest = job
        .run
        .manifest()
        .filter(|it| it.cut_short.is_none() && !job.is_live)?;
    manifest.outcome.filter(|it| *it != Outcome::Exit(0))?;
    let is_launchers = |number| [libc::SIGTERM, libc::SIGINT, libc::SIGHUP].contains(&number);
    let how = |(rank, it): (u32, &Survey)| match it.fate {
        Fate::Open(Some(number)) if !is_launchers(number) => Some((
            rank,
            format!("was ended from outside by {}", signal_name(number)),
        )),
        // A launcher ends the others without warning too, mostly while they wait.
        Fate::Open(None) if waits.set_of(rank).is_none() && it.gaps.is_empty() => Some((
            rank,
            "ended without warning, as by SIGKILL when memory runs out".to_owned(),
        )),
        _ => None,
    };
    let (what, ranks) = RankSet::group(job.each().filter_map(how))
        .into_iter()
        .min_by_key(|it| it.0.starts_with("ended"))?;
    let rank = ranks.first()?;
    let last = job.rank(rank).last.as_ref();
    let sampled = job
        .moment(rank)
        .map(|it| it.stack.clone())
        .filter(|it| !it.is_empty());
    let after = last
        .filter(|_| sampled.is_none())
        .map(|it| format!("this is its last MPI call, {}", it.call.function));
    let stack = sampled
        .or(last.map(|it| it.stack.clone()))
        .unwrap_or_default();
    Some(
        Fault {
            ranks,
            ..Fault::new(
                FaultKind::Crash,
                locate::link(rank, Event::End, stack, what),
            )
        }
        .with(after),
    )
}

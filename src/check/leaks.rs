//! Places whose live handles keep growing. Handles that are made once and kept are only a hint.

use itertools::Itertools;
use provscope_trace::calls::FrameId;
use provscope_trace::notes::Handle;

use super::Found;
use super::fate::Fate;
use super::locate::{self, Locator};
use super::survey::{Job, Survey};
use crate::findings::words::counted;
use crate::findings::{Event, Fault, FaultKind, place};

const FEWEST_LEAKED: u64 = 32;
/// Ranks leak alike, and each takes a second opening.
const MAX_RANKS_TOLD: usize = 64;

struct Kept {
    noun: &'static str,
    stack: Option<FrameId>,
    live: u64,
    /// The calls at which a quarter of them, and all of them, had been made.
    span: [u64; 2],
}

pub(super) fn find(job: &Job, locator: &Locator, found: &mut Found) {
    // The handles of a rank that was cut short might still have been freed.
    let judged = job.each().filter(|(_, it)| {
        it.has_reached_finalize && matches!(it.fate, Fate::Finished(_))
            || it.failed_to_make_handle()
    });
    let keeping = judged
        .map(|(rank, it)| (rank, it, kept(it)))
        .filter(|it| !it.2.is_empty());
    let is_leak = |survey: &Survey, it: &Kept| {
        it.live >= FEWEST_LEAKED
            && it.span[1].saturating_sub(it.span[0]) >= (survey.calls / 4).max(it.live / 2)
    };
    let keeping =
        keeping.sorted_by_key(|(_, survey, all)| !all.iter().any(|it| is_leak(survey, it)));
    for (rank, survey, all) in keeping.take(MAX_RANKS_TOLD) {
        let Some(log) = locator.log(rank) else {
            continue;
        };
        let is_exact = survey.has_reached_finalize;
        for it in all.iter().sorted_by_key(|it| std::cmp::Reverse(it.live)) {
            let count = format!(
                "{}{}",
                if is_exact { "" } else { "at least " },
                counted(it.live, it.noun)
            );
            let what = format!(
                "{count} from here {} never freed",
                if it.live == 1 { "was" } else { "were" }
            );
            let stack = place::stack_of(job.run, &log, (None, it.stack));
            let fault = Fault::new(FaultKind::Leak, locate::link(rank, Event::End, stack, what));
            if is_leak(survey, it) {
                let error = survey.fate.words().map(|it| format!("the rank then {it}"));
                found.faults.push(
                    fault
                        .with(["their number grew throughout the run".to_owned()])
                        .with(error),
                );
            } else if is_exact {
                found.hints.push(fault);
            }
        }
    }
}

fn kept(survey: &Survey) -> Vec<Kept> {
    let counted = survey
        .remarks
        .handles
        .iter()
        .filter_map(|(&(kind, stack), history)| {
            let (_, live) = *history.last().filter(|it| it.1 > 0)?;
            let reached = |count: u64| history.iter().find(|it| it.1 >= count).map_or(0, |it| it.0);
            // Only the powers of two were noted as they were reached.
            let peak = 1 << live.ilog2();
            Some(Kept {
                noun: noun(kind),
                stack: Some(stack),
                live,
                span: [reached(peak / 4), reached(peak)],
            })
        });
    let requests = survey
        .open
        .iter()
        .filter(|it| it.stack.is_some())
        .into_group_map_by(|it| it.stack);
    let requests = requests
        .into_iter()
        .sorted_by_key(|it| it.0)
        .map(|(stack, all)| Kept {
            noun: "request",
            stack,
            live: all.len() as u64,
            span: [all.len() / 4, all.len() - 1].map(|at| all[at].op.call),
        });
    counted.chain(requests).collect()
}

fn noun(kind: Handle) -> &'static str {
    match kind {
        Handle::Communicator => "communicator",
        Handle::Datatype => "datatype",
        Handle::Group => "group",
        Handle::Operator => "operator",
        Handle::Request => "persistent request",
        Handle::Storage => "file or window handle",
    }
}

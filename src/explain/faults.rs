//! What the runs of a comparison show by themselves.

use provscope_trace::stream::Ending;

use super::order::Tree;
use super::points::{Points, What};
use crate::align::Alignment;
use crate::check::check_once;
use crate::findings::{Cause, Checked, Event, Fault, Origin, OriginGroup, StackRow};

/// The second run is the one in doubt. The first is checked only if it ended badly.
pub(super) fn check(alignment: &Alignment) -> [Option<Checked>; 2] {
    let has_stopped = alignment.ranks.iter().any(|it| {
        it.messages.last_states[0].is_some()
            || alignment.layout.is_some() && it.endings[0] == Ending::Killed
    });
    let [first, second] = alignment
        .runs
        .each_ref()
        .map(|run| Some(run).filter(|it| !it.is_partial()));
    [
        first.filter(|_| has_stopped).map(check_once),
        second.map(check_once),
    ]
}

/// The second run's first.
pub(super) fn list(checked: &[Option<Checked>; 2]) -> Vec<Fault> {
    let [first, second] = checked
        .each_ref()
        .map(|it| it.as_ref().map_or(&[][..], |it| &it.faults));
    let own = first.iter().filter(|fault| !second.contains(fault));
    let in_run = |(run, fault): (usize, &Fault)| {
        let mut fault = fault.clone();
        fault.at.anchor.side.run = run;
        // Such a divergence is between two ranks of the run, and none of this comparison.
        if let Event::Divergence(_) = fault.at.anchor.event {
            fault.at.anchor.event = Event::End;
        }
        fault.at.places = vec![fault.at.places[0].clone(); 2];
        fault.at.excerpts.iter_mut().for_each(|it| it.run = run);
        fault
    };
    (second.iter().map(|it| (1, it)).chain(own.map(|it| (0, it))))
        .map(in_run)
        .collect()
}

/// A run that is merely longer has no finding where the shorter one ends, if it goes on to fail.
/// `first` is the tree and the origin that would lead otherwise.
pub(super) fn of_longer_run(
    points: &Points,
    (tree, first): (&Tree, &Origin),
    faults: &[Fault],
) -> Option<(Origin, OriginGroup)> {
    let root = &points[tree.root];
    let [short, long] = points.alignment.ranks[root.rank as usize].calls?;
    let is_at_end = matches!(root.what, What::Divergence(_))
        && short.saturating_sub(root.calls_before()) <= 1 + short / 10;
    let fails = faults.iter().any(|it| it.kind.is_failure());
    (first.cause == Cause::Input
        && is_at_end
        && long > 2 * short
        && fails
        && points.checked[0].is_none())
    .then_some(())?;
    Some(leading(
        faults.first()?,
        "The runs agree for as long as the shorter one lasts.",
    ))
}

/// Runs that are compared by their results differ too if one of them fails.
pub(super) fn of_other_layout(
    alignment: &Alignment,
    faults: &[Fault],
) -> Option<(Origin, OriginGroup)> {
    alignment.layout?;
    let failure = faults.iter().find(|it| it.kind.is_failure())?;
    let mut cause = faults
        .iter()
        .find(|it| it.at.anchor.side.run == failure.at.anchor.side.run)?
        .clone();
    cause.at.anchor.side.rank = cause.at.rank().min(alignment.ranks.len() as u32 - 1);
    Some(leading(
        &cause,
        "The results agree for as long as both runs last.",
    ))
}

fn leading(fault: &Fault, advice: &str) -> (Origin, OriginGroup) {
    let mut at = fault.at.clone();
    at.anchor.event = Event::End;
    let group = OriginGroup {
        origin: 0,
        ranks: fault.ranks.clone(),
        advice: advice.to_owned(),
        last_printed: None,
    };
    (Origin::new(Cause::Stopped, at), group)
}

pub(super) fn stacks(checked: &[Option<Checked>; 2]) -> Option<(usize, Vec<StackRow>)> {
    let of = |run: usize| Some((run, checked[run].as_ref()?.stacks.clone()));
    [1, 0]
        .into_iter()
        .filter_map(of)
        .find(|(_, rows)| !rows.is_empty())
}

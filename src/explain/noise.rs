//! What is set aside only once all differences are known, and the list of all that is.

use provscope_trace::stream::Ending;

use super::blame::{Blame, Forest};
use super::ignore::Filter;
use super::outputs::Outputs;
use super::points::{Points, What};
use crate::align::messages::How;
use crate::align::{Caveat, RankAlignment};
use crate::findings::{Cause, Count, Groups, Noise, Reason};

/// Sets aside the timings that a replay has shown to be no more, and then races that change nothing.
pub(super) fn set_aside(
    points: &Points,
    forest: &mut Forest,
    outputs: &mut Outputs,
    arrays_differ: bool,
) {
    let counts = |id: &usize| forest[*id].blame.excuse().is_none();
    if points.alignment.excuses.timings
        && points.ids().filter(counts).all(|id| forest[id].is_timing)
    {
        forest.excuse_all(Reason::Timing);
        outputs.set_timings_aside();
    }
    if !arrays_differ
        && !points.alignment.excuses.shows_races
        && races_are_harmless(points, forest, outputs)
    {
        forest.excuse_all(Reason::Race);
        outputs.set_timings_aside();
    }
}

/// Whether all that differs comes of races, while the results, files, output and endings agree.
fn races_are_harmless(points: &Points, forest: &Forest, outputs: &Outputs) -> bool {
    let alignment = points.alignment;
    let is_harmless = |id| {
        let is_result = match points[id].what {
            What::Series(it) => {
                it.first.how == How::Result || it.first.leader().1.function.is_access()
            }
            What::Divergence(_) => false,
            What::Stop(..) => true,
        };
        let is_race = forest[forest[id].root].blame == Blame::Origin(Cause::MessageOrder);
        // Where a replay has agreed, all that differs comes of an order or a clock.
        let is_explained = is_race || alignment.excuses.timings;
        forest[id].blame.excuse().is_some()
            || (is_explained && !is_result)
            || (alignment.excuses.timings && forest[id].is_timing)
    };
    let is_whole = |rank: &RankAlignment| {
        rank.notes.has_output == [true; 2]
            && !rank.messages.unhashed
            && rank.endings.iter().all(|it| *it == Ending::Closed)
            && !(rank.caveats.iter())
                .any(|it| matches!(it, Caveat::ExitStatuses(_) | Caveat::Unrecorded(_)))
    };
    // A program that shows no result gives no evidence.
    let shows_result =
        |rank: &RankAlignment| rank.notes.has_lines || rank.messages.has_equal_result;
    points.ids().all(is_harmless)
        && alignment.changes.statuses.is_none()
        && outputs.written.iter().all(|it| it.excuse.is_some())
        && outputs.printed.iter().all(|it| {
            let is_measured = alignment.excuses.timings && it.is_timing && it.what.has_fractions;
            it.excuse.is_some() || is_measured
        })
        && alignment.ranks.iter().all(is_whole)
        && (alignment.changes.has_files)
            .is_some_and(|wrote| wrote || alignment.ranks.iter().any(shows_result))
}

pub(super) fn list<'a>(
    points: &Points<'a>,
    forest: &Forest,
    outputs: &Outputs,
    filter: &Filter<'a>,
) -> Vec<Noise> {
    let mut all = Groups::<_, Count>::default();
    for id in points.ids() {
        if let Some((reason, places)) = forest[id].blame.excuse().zip(points[id].place) {
            let count = all.entry((reason, &places[0])).or_default();
            match points[id].what {
                What::Divergence(site) => count.divergences += site.count,
                What::Series(series) => count.messages += series.count,
                What::Stop(..) => {}
            }
        }
    }
    for (places, count) in points
        .alignment
        .ranks
        .iter()
        .flat_map(|rank| &rank.messages.polls)
    {
        let reason = if filter.hides(places) {
            Reason::Ignored
        } else {
            Reason::Poll
        };
        all.entry((reason, &places[0])).or_default().messages += count;
    }
    let mut all: Groups<_, _> = all
        .into_iter()
        .map(|((reason, place), count)| ((reason, place.clone()), count))
        .collect();
    for (reason, place, count) in outputs.noise() {
        all.entry((reason, place)).or_default().outputs += count;
    }
    all.into_iter()
        .map(|((reason, place), count)| Noise {
            reason,
            place,
            count,
        })
        .collect()
}

//! What changed going in, where the numbers and the paths part, how far, and how the runs end.

use itertools::Itertools;
use provscope_trace::stream::Ending;

use super::blame::Forest;
use super::links::Links;
use super::outputs::Outputs;
use super::points::{Id, Points};
use crate::align::messages::{self, How};
use crate::align::{Alignment, Caveat, Kind, RankAlignment};
use crate::findings::{Change, Groups, Growth, Parting, RankSet, Story};

/// The edits come first, in their own order.
pub(super) fn changes(alignment: &Alignment) -> Vec<Change> {
    let edits = alignment.changes.edits.iter().map(|edit| &edit.change);
    let of_ranks = alignment.ranks.iter().flat_map(|rank| &rank.notes.changes);
    let others = alignment.changes.others.iter().chain(of_ranks).unique();
    edits
        .chain(others.sorted_by_key(|change| change.kind))
        .cloned()
        .collect()
}

/// `leader` is the point of the leading origin.
pub(super) fn tell(
    points: &Points,
    forest: &Forest,
    (links, outputs): (&Links, &Outputs),
    leader: Option<Id>,
    changes: Vec<Change>,
) -> Story {
    let is_timing = leader.is_some_and(|id| forest[id].is_timing);
    let counts =
        |id: &Id| forest[*id].blame.excuse().is_none() && (is_timing || !forest[*id].is_timing);
    let when = |id: &Id| {
        (
            points[*id].moment.phase,
            forest[*id].depth,
            points[*id].moment.tick,
        )
    };
    let first = |holds: &dyn Fn(Id) -> bool| {
        (leader.filter(|id| holds(*id))).or_else(|| {
            points
                .ids()
                .filter(counts)
                .filter(|id| holds(*id))
                .min_by_key(when)
        })
    };
    let how = |id: Id| points[id].series().map(|it| it.first.how);
    let is_path = |id: Id| points[id].kind().is_some_and(|kind| kind != Kind::End);
    let numbers = first(&|id| matches!(how(id), Some(How::Sent | How::Contributed | How::Result)));
    let paths = first(&is_path);
    // Such as a convergence test.
    let follows_numbers = |id: Id| {
        let mut series = points
            .all_series(points[id].rank)
            .filter(|(other, _)| counts(other));
        is_path(id)
            && series.any(|(_, it)| {
                it.first.how != How::Alone && it.moment.tick < points[id].moment.tick
            })
    };
    let later = numbers.and_then(|_| first(&follows_numbers));
    let parting = |id: Id| {
        let is_alike = |other: &Id| {
            points[*other].place == points[id].place
                && is_path(*other) == is_path(id)
                && how(*other) == how(id)
        };
        Parting {
            is_path: is_path(id),
            ranks: points
                .ids()
                .filter(counts)
                .filter(is_alike)
                .map(|it| points[it].rank)
                .collect(),
            at: links.link(id),
        }
    };
    let partings = [paths.filter(|it| !follows_numbers(*it)), numbers, later]
        .into_iter()
        .flatten();
    let partings = partings
        .unique_by(|id| (points[*id].place, is_path(*id)))
        .filter(|id| Some(*id) != leader);

    let has_growth = |id: Id| points[id].series().is_some_and(|it| it.growth.is_some());
    let measured =
        first(&|id| has_growth(id) && how(id) == Some(How::Result)).or_else(|| first(&has_growth));
    let mut drifts = Groups::<_, (Id, RankSet)>::default();
    for id in points
        .ids()
        .filter(counts)
        .filter(|id| has_growth(*id))
        .sorted_by_key(when)
    {
        let series = points[id].series().map(|it| (it.first.how, &it.wrapped_at));
        let drift = drifts.entry((points[id].place, series));
        drift
            .or_insert((id, RankSet::default()))
            .1
            .insert(points[id].rank);
    }
    let growths = (drifts.into_values()).filter_map(|(id, ranks)| {
        Some(Growth {
            ranks,
            ..growth(points, id)?
        })
    });
    let has_results = points
        .alignment
        .ranks
        .iter()
        .any(|rank| rank.messages.has_equal_result);
    let is_result = |id: Id| {
        let series = points[id].series().filter(|_| !forest[id].is_timing);
        series.is_some_and(|it| {
            it.first.how == How::Result || it.first.leader().1.function.is_access()
        })
    };
    let endings = endings(points.alignment);
    Story {
        results_differ: first(&is_result).is_some()
            || outputs.first_printed().is_some_and(|it| !it.is_timing)
            || outputs.first_written().is_some_and(|it| !it.is_timing)
            || endings.is_some(),
        debug: None,
        changes,
        partings: partings.map(parting).collect(),
        growth: measured.and_then(|id| growth(points, id)),
        growths: growths.collect(),
        outputs: outputs.told(),
        results_agree: has_results && first(&|id| how(id) == Some(How::Result)).is_none(),
        endings,
        windows: Vec::new(),
        lines: Default::default(),
    }
}

/// Over all series of a rank with that one's stack.
fn growth(points: &Points, id: Id) -> Option<Growth> {
    let first = points[id].series()?;
    let all = points.all_series(points[id].rank).map(|(_, series)| series);
    let all = all
        .filter(|it| (it.callers, it.first.how) == (first.callers, first.first.how))
        .collect_vec();
    let later = all.iter().filter_map(|it| it.growth);
    let whole = later.fold(first.growth?, messages::Growth::and);
    Some(Growth {
        function: first.first.leader().1.function.to_string(),
        place: first
            .wrapped_at
            .as_ref()
            .unwrap_or(&points[id].place?[1])
            .clone(),
        is_result: first.first.how == How::Result,
        first: whole.first,
        largest: whole.largest,
        chart: whole.chart.into(),
        anchor: points[id].anchor(),
        ranks: [points[id].rank].into_iter().collect(),
        count: all.iter().map(|it| it.count).sum(),
    })
}

/// Of the first rank whose own differ. Rank 0 stands for a script that fails after its job.
pub(super) fn exit_statuses(alignment: &Alignment) -> Option<(u32, [i32; 2])> {
    let mut caveats = (0..)
        .zip(&alignment.ranks)
        .flat_map(|(rank, it)| it.caveats.iter().map(move |it| (rank, it)));
    let of_rank = caveats.find_map(|(rank, caveat)| match caveat {
        Caveat::ExitStatuses(statuses) => Some((rank, *statuses)),
        _ => None,
    });
    let is_whole = |rank: &RankAlignment| rank.endings.iter().all(|it| *it == Ending::Closed);
    let of_commands = (alignment.changes.statuses).filter(|_| alignment.ranks.iter().all(is_whole));
    of_rank.or(of_commands.map(|statuses| (0, statuses)))
}

fn endings(alignment: &Alignment) -> Option<Vec<String>> {
    let has_stopped = [0, 1].map(|side| {
        let mut ranks = alignment.ranks.iter();
        ranks
            .any(|it| it.endings[side] == Ending::Killed || it.messages.last_states[side].is_some())
    });
    match (has_stopped, exit_statuses(alignment)) {
        ([false, false], Some((_, statuses))) => {
            Some(statuses.map(|it| format!("exit {it}")).into())
        }
        ([false, false], None) => None,
        (stopped, _) => Some(
            stopped
                .map(|it| if it { "did not finish" } else { "finished" }.to_owned())
                .into(),
        ),
    }
}

//! Gives origins and their chains a place in the source and a position.
//!
//! The position of a call takes a walk through the blocks. The calls that are likely to be origins
//! are looked up while their rank is aligned, and so are cached with it; the few others on demand.

use provscope_trace::position::{Level, LevelKind};
use provscope_trace::program::Program;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::blame::{Blame, Forest};
use super::memo::Position;
use super::points::{Id, Points, What};
use super::ranking::{Ranking, Tree};
use super::{Anchor, Cause, Event, Link, Origin};
use crate::align::messages::{self, Direction, How, Streak};
use crate::align::{Alignment, Navigator, Place, RankAlignment};
use crate::os::progress::Progress;
use crate::parse::Rank;

/// Only so many origins get a chain, and a longer chain loses its middle.
const MAX_CHAINS: usize = 16;
const MAX_LINKS: usize = 12;

fn look_up(anchor: Anchor, navigator: Option<&mut Navigator>) -> Position {
    let step = navigator.and_then(|navigator| match anchor {
        Anchor::Divergence(ordinal) => navigator.divergence(ordinal),
        Anchor::Call { side, index } => navigator.call(side, index),
        Anchor::End { side } => navigator.last(side),
    });
    step.map(|step| step.positions.map(|it| it.to_vec()))
        .unwrap_or_default()
}

/// Looks up a rank's halts, and its first streak if that began here. In a text run, only positions
/// name call sites, so it looks up all streaks.
pub(in crate::align) fn locate_early(
    alignment: &Alignment,
    ranks: &[Rank; 2],
    aligned: &mut RankAlignment,
) {
    let is_text = alignment.runs[0].manifest().is_none();
    let began_here = |streak: &&Streak| {
        matches!(
            streak.first.how,
            How::Sent | How::Contributed | How::Matched
        )
    };
    let wanted = match is_text {
        true => aligned.messages.streaks.len(),
        false => aligned
            .messages
            .streaks
            .first()
            .filter(began_here)
            .map_or(0, |_| 1),
    };
    let has_halted = aligned.messages.halts.each_ref().map(Option::is_some);
    let is_needed = wanted > 0 || has_halted.contains(&true);
    let Some(walkers) = is_needed.then(|| alignment.walkers(ranks)).flatten() else {
        return;
    };
    let navigator = &mut Navigator::over(walkers, aligned);
    let (positions, messages) = (&aligned.look_ups.positions, &mut aligned.messages);
    let mut locate = |anchor| positions.get_or(anchor, || look_up(anchor, Some(navigator)));
    for streak in &mut messages.streaks[..wanted] {
        let position = locate(Anchor::of(streak));
        if let Some(place) = place_of(&alignment.program, &position).filter(|_| is_text) {
            streak.place = messages.places.len();
            messages.places.push(place);
        }
    }
    for side in (0..2).filter(|side| has_halted[*side]) {
        locate(Anchor::End { side });
    }
}

fn place_of(program: &Program, position: &Position) -> Option<[Place; 2]> {
    let event = |side: usize| position[side].last().or(position[1 - side].last());
    Some([event(0)?, event(1)?].map(|event| Place::of_node(program, event.node)))
}

/// Where the function around an MPI call was called, if it is named after that call.
fn wrapper_caller(program: &Program, position: &[Level]) -> Option<Place> {
    let [.., frame, event] = position else {
        return None;
    };
    let called = event.mpi_function()?.name().strip_prefix("MPI_")?;
    let is_wrapper = frame.kind == LevelKind::Frame
        && (program.function(frame.function).name.to_lowercase()).contains(&called.to_lowercase());
    Some(Place::of_node(program, frame.node)).filter(|place| is_wrapper && place.line.is_some())
}

pub(super) fn origins(points: &Points, forest: &Forest, ranking: &Ranking) -> Vec<Origin> {
    let mut sites = FxHashSet::default();
    let is_first = |tree: &Tree| {
        sites.len() < MAX_CHAINS && sites.insert((tree.cause, points[tree.root].place))
    };
    let in_full: Vec<bool> = ranking.trees.iter().map(is_first).collect();
    let origin = |(tree, in_full): (&Tree, bool)| {
        let mut path = if in_full {
            path(points, forest, tree)
        } else {
            Vec::new()
        };
        let skipped = path.len().saturating_sub(MAX_LINKS);
        if skipped > 0 {
            path.drain(MAX_LINKS / 2..MAX_LINKS / 2 + skipped);
        }
        let is_race = in_full && tree.cause == Cause::MessageOrder;
        Origin {
            cause: tree.cause,
            at: link(points, tree.root),
            chain: path.into_par_iter().map(|id| link(points, id)).collect(),
            skipped,
            rivals: if is_race {
                rivals(points, tree.root)
            } else {
                Vec::new()
            },
            reaches: tree.reaches.clone(),
            after: ranking.passed_over(tree),
        }
    };
    ranking.trees.par_iter().zip(in_full).map(origin).collect()
}

/// From just after the root to the symptom. Of divergences in a row, only the last is kept.
fn path(points: &Points, forest: &Forest, tree: &Tree) -> Vec<Id> {
    let parent = |id: &Id| match forest[*id].blame {
        Blame::Follows(parent) => Some(parent),
        _ => None,
    };
    let mut path: Vec<Id> = std::iter::successors(Some(tree.symptom), parent).collect();
    path.pop();
    path.dedup_by(|a, b| points[*a].kind().is_some() && points[*b].kind().is_some());
    path.reverse();
    path
}

fn link(points: &Points, id: Id) -> Link {
    let point = &points[id];
    let located =
        |event, place| located(points.alignment, point.rank, point.anchor(), event, place);
    let place = point.place.cloned().unwrap_or_default();
    match point.what {
        What::Divergence(site) => Link {
            rank: point.rank,
            anchor: point.anchor(),
            event: Event::Diverged(site.kind),
            place,
            caller: None,
            position: site.first.position.clone(),
        },
        What::Streak(streak) => located(Event::Differed(streak.first.clone()), place),
        What::Halt(_, halt) => {
            let last = halt.last_call.as_ref();
            let inside = last
                .filter(|_| halt.in_call)
                .map(|(call, _)| call.function());
            let place = last.map(|(_, place)| place.clone()).unwrap_or_default();
            located(Event::Stopped(inside), [place.clone(), place])
        }
    }
}

/// `place` serves if there are no blocks.
fn located(
    alignment: &Alignment,
    rank: u32,
    anchor: Anchor,
    event: Event,
    place: [Place; 2],
) -> Link {
    let positions = &alignment.ranks[rank as usize].look_ups.positions;
    let walk = || look_up(anchor, Navigator::new(alignment, rank).as_mut());
    let mut position = positions.get_or(anchor, walk);
    Link {
        rank,
        anchor,
        event,
        place: place_of(&alignment.program, &position).unwrap_or(place),
        caller: wrapper_caller(&alignment.program, &position[anchor.side()]),
        position: std::mem::take(&mut position[anchor.side()]),
    }
}

fn rivals(points: &Points, race: Id) -> Vec<Link> {
    let (alignment, point) = (points.alignment, &points[race]);
    let rival = |(side, won): (usize, &messages::Message)| {
        let run = &alignment.runs[side];
        (won.direction == Direction::Receive).then_some(())?;
        let senders = &alignment.ranks[point.rank as usize].look_ups.senders;
        let find = || messages::other_end_of(run, point.rank, won.op, &Progress::default());
        let (rank, index) = senders.get_or((side, won.op), find)?;
        let log = run.rank_without_blocks(rank).calls?;
        let send = log.cursor().get(index).ok()??.clone();
        let (place, event) = (
            Place::of_call(run, &log, &send),
            Event::Raced(send.function),
        );
        Some(located(
            alignment,
            rank,
            Anchor::Call { side, index },
            event,
            [place.clone(), place],
        ))
    };
    let sides = point
        .streak()
        .into_iter()
        .flat_map(|race| race.first.sides());
    sides.filter_map(rival).collect()
}

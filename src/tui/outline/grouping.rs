//! Which children share a row. Equal stretches fold into one, and each difference gets its own.

use itertools::{Itertools, chain};
use provscope_trace::position::{Key, Level, LevelKind};

use super::span::{self, Span};
use super::summary::{Shape, Summariser, Summary};
use crate::align::Presence;
use crate::tui::keys::Direction;

/// Iterations with more divergences than this among them are one row until it is unfolded.
const FEW_DIVERGENCES: u64 = 2;

/// This many calls under one instruction are listed, not folded.
const FEW_CALLBACKS: u64 = 3;
/// Of what one run does alone, this many rows are shown before the rest is folded.
const ROWS_APART: u8 = 4;

/// How finely a span is to be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// One row for all between two differences, with this many rows of context at the end.
    Stretches(u8),
    /// The same, with this many single rows at the start if only one run has those.
    Apart(u8),
    /// A row for each block, call and loop.
    Points,
    /// A row for each iteration too.
    Each,
}

pub const COARSE: Detail = Detail::Stretches(0);

type Parts = Vec<(Span, Detail)>;

/// The parts into which a span falls, or `None` if it is one row. Only the part at the end that is
/// approached in `direction` need be final; the others are split again if they come into sight.
pub fn split(
    summariser: &mut Summariser,
    summary: &Summary,
    detail: Detail,
    direction: Direction,
) -> Option<Parts> {
    let (span, first, last) = (&summary.span, summary.first.key(), summary.last.key());
    let near = direction.pick(&summary.first, &summary.last);
    let starts_apart = summary.first.presence != Presence::Both;
    let cuts = match summary.shape() {
        Shape::Call if summary.last.parting.is_some() => vec![last],
        Shape::Event | Shape::Call | Shape::Iteration => return None,
        _ if detail == Detail::Each => child_bounds(summariser, span, near.level()),
        Shape::Iterations | Shape::Callbacks => within_point(summariser, summary)?,
        Shape::Stretch if first.point == last.point => vec![last],
        Shape::Stretch => match detail {
            Detail::Stretches(context @ 1..) => {
                let [cut, _] = span::point_bounds(last);
                let before = (span.part(span.from, cut)?, Detail::Stretches(context - 1));
                return Some(vec![before, (span.part(cut, span.to)?, COARSE)]);
            }
            Detail::Points => span::point_bounds(near.key()).into(),
            _ if starts_apart => return split_apart(summariser, summary, detail),
            _ => {
                let child = (summariser.diverging_child(summary, direction))
                    .or_else(|| summariser.differing_child(summary, direction))?;
                span::point_bounds(child.key).into()
            }
        },
    };
    let detail = match detail {
        Detail::Stretches(_) | Detail::Apart(_) => COARSE,
        finer => finer,
    };
    let cuts: Vec<_> = (cuts.into_iter())
        .filter(|cut| first < *cut && *cut <= last)
        .collect();
    (!cuts.is_empty()).then(|| cut(span, &cuts).map(|part| (part, detail)).collect())
}

/// Splits a stretch that begins with what one run does alone.
fn split_apart(summariser: &mut Summariser, summary: &Summary, detail: Detail) -> Option<Parts> {
    let span = &summary.span;
    let [_, second] = span::point_bounds(summary.first.key());
    let (cut, details) = match detail {
        Detail::Apart(0) if summary.only().is_some() => return None,
        Detail::Apart(0) => {
            let other = summariser.next_child_of(1 - summary.first.presence.leader()?, span)?;
            let [start, _] = span::point_bounds(other.key);
            (start.max(second), [detail, COARSE])
        }
        Detail::Apart(rows) => (second, [COARSE, Detail::Apart(rows - 1)]),
        _ => (second, [COARSE, Detail::Apart(ROWS_APART - 1)]),
    };
    let parts = [span.part(span.from, cut)?, span.part(cut, span.to)?];
    Some(parts.into_iter().zip(details).collect())
}

/// Where to cut the iterations of one loop, or the calls under one instruction.
fn within_point(summariser: &mut Summariser, summary: &Summary) -> Option<Vec<Key>> {
    let span = &summary.span;
    let is_few = summary.shape() == Shape::Callbacks
        && summary.last.key().count - summary.first.key().count < FEW_CALLBACKS;
    if is_few || (summary.first.presence != Presence::Both && summary.only().is_none()) {
        return Some(child_bounds(summariser, span, summary.first.level()));
    }
    match summary.significant {
        // Once data differs it usually stays so, so only the first difference gets a cut.
        0 => (summariser.differing_child(summary, Direction::Forward)).map(|it| vec![it.key]),
        count => {
            let first = summariser.diverging_child(summary, Direction::Forward)?;
            let mut last = || summariser.diverging_child(summary, Direction::Back);
            let stands_alone = count <= FEW_DIVERGENCES || last()?.key == first.key;
            Some(match stands_alone {
                true => child_bounds(summariser, span, first),
                false => vec![first.key],
            })
        }
    }
}

/// The bounds of one child. A call and its return go together, unless the runs meet or part there.
fn child_bounds(summariser: &mut Summariser, span: &Span, child: Level) -> Vec<Key> {
    let mut bounds = vec![child.key, span::after(child.key)];
    let edge = match child.kind {
        LevelKind::Frame => summariser.edge(&span.scope, bounds[1]),
        LevelKind::Return => summariser.edge(&span.scope, bounds[0]),
        _ => return bounds,
    };
    if let (Some(call), Some(back)) = (edge.previous, edge.next)
        && (call.level().kind, back.level().kind) == (LevelKind::Frame, LevelKind::Return)
        && (call.presence == back.presence && back.parting.is_none())
        && span.contains(call.key())
    {
        bounds = vec![call.key(), span::after(back.key())];
    }
    bounds
}

/// The parts of a span between rising cuts.
pub fn cut<'a>(span: &'a Span, cuts: &'a [Key]) -> impl Iterator<Item = Span> + 'a {
    let bounds = chain!([span.from], cuts.iter().copied(), [span.to]).tuple_windows();
    bounds.filter_map(|(from, to)| span.part(from, to))
}

/// The cuts that set one child apart, and an iteration's loop apart from what is around it.
pub fn cuts_around(child: Level) -> Vec<Key> {
    let ([start, end], next) = (span::point_bounds(child.key), span::after(child.key));
    match child.kind {
        LevelKind::Loop => vec![start, child.key, next, end],
        _ => vec![child.key, next],
    }
}

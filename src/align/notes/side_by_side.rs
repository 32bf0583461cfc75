//! All that a rank printed in two runs, line beside line.

use super::{Line, Notes};
use crate::align::lines::{self, Baseline};
use crate::align::tolerance::Tolerance;
use crate::findings::Reason;
use crate::parse::Rank;

pub struct LinePair {
    /// In each run that has it.
    pub lines: [Option<Line>; 2],
    pub differs: bool,
    pub excuse: Option<Reason>,
}

pub(in crate::align) fn side_by_side(
    ranks: &[Rank; 2],
    tolerance: Option<Tolerance>,
    baselines: &[Baseline],
) -> Vec<LinePair> {
    let all = (ranks.each_ref()).map(|it| Notes::of(it).ok().flatten().unwrap_or_default().lines);
    let texts = all
        .each_ref()
        .map(|it| Vec::from_iter(it.iter().map(|it| it.text.as_str())));
    let (differences, _) = lines::compare([&texts[0], &texts[1]], tolerance, baselines);
    let mut differences = differences.into_iter().peekable();
    let mut rest = all.map(|lines| lines.into_iter().enumerate().peekable());
    let next = || {
        let next = rest.each_mut().map(|it| it.peek().map(|(at, _)| *at));
        (next != [None; 2]).then_some(())?;
        let is_next = |it: &lines::LineDifference| {
            (0..2).all(|side| it.lines[side].is_none() || it.lines[side] == next[side])
        };
        let difference = differences.next_if(is_next);
        let taken = difference.as_ref().map_or(next, |it| it.lines);
        Some(LinePair {
            lines: [0, 1].map(|side| taken[side].and_then(|_| Some(rest[side].next()?.1))),
            differs: difference.is_some(),
            excuse: difference.and_then(|it| it.excuse),
        })
    };
    std::iter::from_fn(next).collect()
}

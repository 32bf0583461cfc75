//! Compares two texts that a program wrote, line by line and number by number.
//!
//! Lines pair up by their *shape*, which is all but their numbers. So a table whose every row has
//! changed still pairs row with row, in linear time.

mod marks;
mod parts;
#[cfg(test)]
mod tests;
mod tokens;

use itertools::{EitherOrBoth, Itertools};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::tolerance::{ROUNDING, Tolerance, best, relative};
use crate::findings::Reason;
use crate::parse::Rank;
use marks::{Columns, Context, Mark};
pub use marks::{Marks, pool};
use parts::{Field, Parts};
use tokens::{is_float, is_number, shape, tokens, values};

/// How many lines of each text the diff sees at once.
const WINDOW: usize = 1024;
/// How many shapes of added lines a baseline excuses at one place.
const MAX_ADDED: usize = 64;

/// A number with so many digits is no timing if it stays the same while the clocks differ.
const TELLING_DIGITS: usize = 5;

#[derive(Clone, Copy)]
pub struct Baseline<'a> {
    pub marks: &'a Marks,
    pub has_other_clocks: bool,
    /// See [`pid_shift`].
    pub pid_shift: f64,
}

/// How much larger a rank's process id is in the second run. The ids around it move with it.
pub fn pid_shift(ranks: &[Rank; 2]) -> f64 {
    let [a, b] = ranks.each_ref().map(|it| it.info.as_ref().map(|it| it.pid));
    a.zip(b).map_or(0.0, |(a, b)| f64::from(b) - f64::from(a))
}

impl Baseline<'_> {
    fn at(&self, line: usize) -> impl Iterator<Item = &Mark> {
        let from = &self.marks[self.marks.partition_point(|it| it.line < line)..];
        from.iter().take_while(move |it| it.line == line)
    }
}

pub struct LineDifference {
    /// The index in each text that has the line.
    pub lines: [Option<usize>; 2],
    pub excuse: Option<Reason>,
    /// Whether only numbers differ, and by more than rounding.
    pub could_be_timing: bool,
    /// Whether each of those has a decimal point, as no count or rank does.
    pub has_fractions: bool,
}

/// Also gives the marks, for a comparison that serves as a baseline. Those are still to be [`pool`]ed.
pub fn compare(
    texts: [&[&str]; 2],
    tolerance: Option<Tolerance>,
    baselines: &[Baseline],
) -> (Vec<LineDifference>, Marks) {
    let (mut differences, mut marks, mut next) = (Vec::new(), Marks::new(), 0);
    let columns = &Columns::of(baselines.iter().flat_map(|it| it.marks));
    for lines in pairs(texts) {
        let at = lines[0].unwrap_or(next);
        next = at + usize::from(lines[0].is_some());
        let [first, second] = [0, 1].map(|side| lines[side].map(|at| texts[side][at]));
        if first == second {
            continue;
        }
        let parts = Parts::of([first, second]);
        let each = |holds: &dyn Fn([&str; 2]) -> bool| {
            let is_such = |&(_, pair): &Field| pair.into_iter().all(is_number) && holds(pair);
            parts.is_paired() && parts.fields.iter().all(is_such)
        };
        let admits = |tolerance: Tolerance, pair: [&str; 2]| {
            values(pair).is_some_and(|[a, b]| is_float(pair) && tolerance.admits(a, b, 0.0, 1.0))
        };
        let is_steady = |field @ (_, [number, _]): &Field| {
            let digits = number.split(['e', 'E', 'D']).take(1).flat_map(str::chars);
            let digits = digits
                .filter(char::is_ascii_digit)
                .skip_while(|it| *it == '0');
            let varies = |it: &Baseline| it.at(at).any(|mark| mark.varies(field));
            digits.count() >= TELLING_DIGITS
                && baselines.iter().any(|it| it.has_other_clocks)
                && !baselines.iter().any(varies)
        };
        let is_tolerated = tolerance.is_some_and(|it| each(&|pair| admits(it, pair)));
        let marked = baselines
            .iter()
            .flat_map(|it| it.at(at).zip(std::iter::repeat(it)));
        let excuses = marked.filter_map(|(mark, baseline)| {
            let context = Context {
                may_be_time: baseline.has_other_clocks,
                pid_shift: baseline.pid_shift,
                columns,
            };
            mark.excuse(&parts, &context)
        });
        let in_baseline = best(excuses).or_else(|| columns.excuse(&parts));
        differences.push(LineDifference {
            lines,
            excuse: (is_tolerated.then_some(Reason::Tolerance)).or(in_baseline),
            has_fractions: each(&|pair| pair.iter().all(|it| it.contains('.'))),
            could_be_timing: !parts.fields.iter().any(is_steady)
                && each(&|pair| {
                    values(pair).is_none_or(|[a, b]| {
                        (ROUNDING..f64::INFINITY).contains(&relative(a, b, 0.0))
                    })
                }),
        });
        let here = || marks.iter().rev().take_while(|it| it.line == at);
        if first.is_some()
            || (here().count() < MAX_ADDED && here().all(|it| it.presence != parts.presence))
        {
            marks.push(Mark::new(at, &parts));
        }
    }
    (differences, marks)
}

/// Every line of both texts, in order.
fn pairs(texts: [&[&str]; 2]) -> Vec<[Option<usize>; 2]> {
    if texts[0] == texts[1] {
        return Vec::new();
    }
    // A random name has digits only at times, and the diff would then pair the wrong lines.
    let is_partner = |(a, b): (&&str, &&str)| {
        tokens(a).next() == tokens(b).next() || tokens(a).count() == tokens(b).count()
    };
    if texts[0].len() == texts[1].len() && texts[0].iter().zip(texts[1]).all(is_partner) {
        return Vec::from_iter((0..texts[0].len()).map(|at| [Some(at); 2]));
    }
    let shapes = texts.map(|lines| lines.iter().map(|line| shape(line)).collect_vec());
    let (mut pairs, mut next) = (Vec::new(), [0, 0]);
    while let [old, new] =
        [0, 1].map(|side| &shapes[side][next[side]..shapes[side].len().min(next[side] + WINDOW)])
        && old.len() + new.len() > 0
    {
        let ops = capture_diff_slices(Algorithm::Myers, old, new);
        // What follows the last equal line may have its partners past the window.
        let last_equal = ops.iter().rposition(|op| op.tag() == DiffTag::Equal);
        let start = next;
        for op in &ops[..last_equal.map_or(ops.len(), |at| at + 1)] {
            let both = op
                .old_range()
                .zip_longest(op.new_range())
                .map(EitherOrBoth::left_and_right);
            pairs.extend(
                both.map(|(old, new)| [old.map(|at| start[0] + at), new.map(|at| start[1] + at)]),
            );
            next = [
                next[0] + op.old_range().len(),
                next[1] + op.new_range().len(),
            ];
        }
    }
    pairs
}

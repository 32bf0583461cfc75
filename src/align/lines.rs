//! Compares two texts that a program wrote, line by line and number by number.
//!
//! Lines pair up by their *shape*, which is all but their numbers. So a table whose every row has
//! changed still pairs row with row, in linear time.

use std::hash::{Hash, Hasher};

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::{FxHashMap, FxHasher};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::tolerance::{ROUNDING, Scatter, Size, Tolerance, relative};
use crate::findings::Reason;

/// How many lines of each text the diff sees at once.
const WINDOW: usize = 1024;
const WHOLE_LINE: u64 = u64::MAX;

/// Where a baseline differs: a line of the first text, a bit for each of its numbers, and how far
/// apart those are in turn.
pub type Marks = Vec<Mark>;
type Mark = (usize, u64, Vec<Scatter>);

/// A number with so many digits is no timing if it stays the same while the clocks differ.
const TELLING_DIGITS: usize = 5;

#[derive(Clone, Copy)]
pub struct Baseline<'a> {
    pub marks: &'a Marks,
    pub has_other_clocks: bool,
}

impl Baseline<'_> {
    fn at(&self, line: usize) -> impl Iterator<Item = &Mark> {
        let from = &self.marks[self.marks.partition_point(|it| it.0 < line)..];
        from.iter().take_while(move |it| it.0 == line)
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
    for lines in pairs(texts) {
        let at = lines[0].unwrap_or(next);
        next = at + usize::from(lines[0].is_some());
        let [first, second] = [0, 1].map(|side| lines[side].map(|at| texts[side][at]));
        if first == second {
            continue;
        }
        let alike = first.zip(second).filter(|(a, b)| shape(a) == shape(b));
        let numbers = alike.map(|(a, b)| {
            numbers(a)
                .zip(numbers(b))
                .enumerate()
                .filter(|(_, (a, b))| a != b)
                .collect_vec()
        });
        let bits = |numbers: &Vec<(usize, _)>| {
            numbers
                .iter()
                .fold(0, |all, (at, _)| all | 1 << at.min(&63))
        };
        let mask = numbers.as_ref().map_or(WHOLE_LINE, bits);
        let each = |holds: &dyn Fn([&str; 2]) -> bool| {
            (numbers.as_ref()).is_some_and(|all| all.iter().all(|(_, pair)| holds((*pair).into())))
        };
        let admits = |tolerance: Tolerance, pair: [&str; 2]| {
            values(pair).is_some_and(|[a, b]| is_float(pair) && tolerance.admits(a, b, 0.0, 1.0))
        };
        let mut sizes = Vec::new();
        for (at, pair) in numbers.iter().flatten() {
            sizes.resize(*at, Scatter::default());
            sizes.push(scatter((*pair).into()));
        }
        let covers = |baseline: &Baseline, (_, bits, noise): &Mark| {
            let is_excused = |&(at, pair): &(usize, (&str, &str))| {
                let own = values(pair.into()).map_or(Size::UNKNOWN, |[a, b]| Size::of(a, b, 0.0));
                (noise.get(at)).is_none_or(|it| it.excuses(own, baseline.has_other_clocks))
            };
            mask & !bits == 0 && numbers.iter().flatten().all(is_excused)
        };
        let is_steady = |(nth, (number, _)): &(usize, (&str, &str))| {
            let digits = number.split(['e', 'E', 'D']).take(1).flat_map(str::chars);
            let digits = digits
                .filter(char::is_ascii_digit)
                .skip_while(|it| *it == '0');
            let varies = |it: &Baseline| it.at(at).any(|mark| mark.1 & 1 << nth.min(&63) != 0);
            digits.count() >= TELLING_DIGITS
                && baselines.iter().any(|it| it.has_other_clocks)
                && !baselines.iter().any(varies)
        };
        let is_tolerated = tolerance.is_some_and(|it| each(&|pair| admits(it, pair)));
        let in_baseline = baselines
            .iter()
            .any(|it| it.at(at).any(|mark| covers(it, mark)));
        differences.push(LineDifference {
            lines,
            excuse: (is_tolerated.then_some(Reason::Tolerance))
                .or(in_baseline.then_some(Reason::Baseline)),
            has_fractions: each(&|pair| pair.iter().all(|it| it.contains('.'))),
            could_be_timing: !numbers.iter().flatten().any(is_steady)
                && each(&|pair| {
                    values(pair).is_none_or(|[a, b]| {
                        (ROUNDING..f64::INFINITY).contains(&relative(a, b, 0.0))
                    })
                }),
        });
        if marks
            .last()
            .is_none_or(|last| (last.0, last.1) != (at, mask))
        {
            marks.push((at, mask, sizes));
        }
    }
    (differences, marks)
}

fn is_float(pair: [&str; 2]) -> bool {
    let numbers = pair.map(|it| it.trim_end_matches(char::is_alphabetic));
    numbers.iter().any(|it| it.contains(['.', 'e', 'E']))
}

fn scatter(pair: [&str; 2]) -> Scatter {
    let size = values(pair).map(|[a, b]| relative(a, b, 0.0));
    Scatter {
        here: size.unwrap_or(1.0),
        largest: size.filter(|_| is_float(pair.map(|it| it.trim_end_matches('.')))),
    }
}

/// Gives each number the largest difference in its column, among the lines with one `statement`.
pub fn pool<K: Hash + Eq + Copy>(marks: &mut Marks, statement: impl Fn(usize) -> K) {
    let mut columns = FxHashMap::<_, Vec<&mut f64>>::default();
    for (line, _, sizes) in marks.iter_mut().filter(|it| !it.2.is_empty()) {
        let statement = statement(*line);
        for (column, size) in sizes.iter_mut().enumerate() {
            (columns.entry((statement, column)).or_default()).extend(&mut size.largest);
        }
    }
    for sizes in columns.into_values() {
        let largest = sizes.iter().fold(0.0, |most, it| it.max(most));
        sizes.into_iter().for_each(|it| *it = largest);
    }
}

/// Every line of both texts, in order.
fn pairs(texts: [&[&str]; 2]) -> Vec<[Option<usize>; 2]> {
    if texts[0] == texts[1] {
        return Vec::new();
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

/// Words, numbers and single other characters.
fn tokens(line: &str) -> impl Iterator<Item = &str> {
    let is_inner = |c: char| c.is_alphanumeric() || ['.', '+', '-', '_'].contains(&c);
    let mut rest = line;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?.len_utf8();
        let token;
        (token, rest) = rest.split_at(rest.find(|c| !is_inner(c)).unwrap_or(rest.len()).max(first));
        Some(token)
    })
}

fn is_number(token: &str) -> bool {
    token.contains(|c: char| c.is_ascii_digit()) || token.parse::<f64>().is_ok()
}

fn numbers(line: &str) -> impl Iterator<Item = &str> {
    tokens(line).filter(|token| is_number(token))
}

pub fn shape(line: &str) -> u64 {
    let mut hasher = FxHasher::default();
    tokens(line).for_each(|token| (if is_number(token) { "0" } else { token }).hash(&mut hasher));
    hasher.finish()
}

/// Fortran writes a `D` before the exponent. A unit, or the end of a sentence, may follow a number.
fn values(pair: [&str; 2]) -> Option<[f64; 2]> {
    let value = |token: &str| token.trim_end_matches('.').replace('D', "e").parse().ok();
    let both = |[a, b]: [&str; 2]| Some([value(a)?, value(b)?]);
    let [(a, unit), (b, other)] =
        pair.map(|it| it.split_at(it.trim_end_matches(char::is_alphabetic).len()));
    both(pair).or_else(|| both([a, b]).filter(|_| unit == other))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excuses(
        a: &[&str],
        b: &[&str],
        tolerance: Option<Tolerance>,
        marks: &Marks,
    ) -> Vec<Option<Reason>> {
        compare(
            [a, b],
            tolerance,
            &[Baseline {
                marks,
                has_other_clocks: false,
            }],
        )
        .0
        .iter()
        .map(|it| it.excuse)
        .collect()
    }

    #[test]
    fn rows_pair_up_past_an_added_line() {
        let (found, _) = compare(
            [
                &["step 1 0.5", "step 2 0.6"],
                &["note", "step 1 0.5", "step 2  -0.7"],
            ],
            None,
            &[],
        );
        let lines = found.iter().map(|it| it.lines).collect_vec();
        assert_eq!(lines, [[None, Some(0)], [Some(1), Some(2)]]);
    }

    #[test]
    fn a_baseline_excuses_only_the_numbers_that_vary_in_it() {
        let (_, marks) = compare([&["energy 1.5 pid 7"], &["energy 1.5 pid 8"]], None, &[]);
        let against = |line| excuses(&["energy 1.5 pid 7"], &[line], None, &marks);
        assert_eq!(against("energy 1.5 pid 9"), [Some(Reason::Baseline)]);
        assert_eq!(against("energy 1.6 pid 9"), [None]);
    }

    #[test]
    fn a_baseline_that_differs_by_rounding_excuses_no_large_change() {
        let (_, marks) = compare([&["pid 7: 1.0"], &["pid 8: 1.000000000000001"]], None, &[]);
        let against = |line| excuses(&["pid 7: 1.0"], &[line], None, &marks);
        assert_eq!(against("pid 9: 1.00000000000002"), [Some(Reason::Baseline)]);
        assert_eq!(against("pid 9: 1.1"), [None]);
    }

    #[test]
    fn coarse_noise_excuses_only_as_much_as_its_column_shows() {
        let good = ["1.00eV", "1.00eV", "pid 1000."];
        let (_, mut marks) = compare([&good, &["1.05eV", "1.00001eV", "pid 1001."]], None, &[]);
        pool(&mut marks, |line| shape(good[line]));
        let near = excuses(&good, &["0.9eV", "1.1eV", "pid 9000."], None, &marks);
        assert_eq!(near, [Some(Reason::Baseline); 3]);
        let far = excuses(&good, &["1000.0eV", "-1.0eV", good[2]], None, &marks);
        assert_eq!(far, [None; 2]);
    }

    #[test]
    fn a_long_number_that_other_clocks_leave_alone_is_no_timing() {
        let good = ["took 0.51234", "energy 1.23456"];
        let (_, marks) = compare([&good, &["took 0.61234", good[1]]], None, &[]);
        let baseline = Baseline {
            marks: &marks,
            has_other_clocks: true,
        };
        let changed = ["took 0.71234", "energy 1.33456"];
        let (found, _) = compare([&good, &changed], None, &[baseline]);
        let timings = found.iter().map(|it| it.could_be_timing).collect_vec();
        assert_eq!(timings, [true, false]);
    }

    #[test]
    fn a_tolerance_admits_near_floats_but_no_count_and_no_nan() {
        let tolerance = Some(Tolerance {
            relative: 0.1,
            absolute: 0.0,
        });
        let (a, b) = (
            ["x=1.00D+00", "y 1.0", "n 36", "z 1.0"],
            ["x=1.01D+00", "y 1.3", "n 37", "z NaN"],
        );
        assert_eq!(
            excuses(&a, &b, tolerance, &Marks::new()),
            [Some(Reason::Tolerance), None, None, None]
        );
    }
}

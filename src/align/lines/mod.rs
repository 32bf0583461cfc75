//! Compares two texts that a program wrote, line by line and number by number.
//!
//! Lines pair up by their *shape*, which is all but their numbers. So a table whose every row has
//! changed still pairs row with row, in linear time.

mod marks;
mod tokens;

use itertools::{EitherOrBoth, Itertools};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::tolerance::{ROUNDING, Tolerance, relative};
use crate::findings::Reason;
use marks::{Field, Mark, Parts, Rest};
pub use marks::{Marks, pool};
pub use tokens::shape;
use tokens::{is_float, is_number, tokens, values};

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
            parts.rest == Rest::Nothing && parts.fields.iter().all(is_such)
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
        let in_baseline = baselines.iter().any(|it| {
            it.at(at)
                .any(|mark| mark.excuses(&parts, it.has_other_clocks))
        });
        differences.push(LineDifference {
            lines,
            excuse: (is_tolerated.then_some(Reason::Tolerance))
                .or(in_baseline.then_some(Reason::Baseline)),
            has_fractions: each(&|pair| pair.iter().all(|it| it.contains('.'))),
            could_be_timing: !parts.fields.iter().any(is_steady)
                && each(&|pair| {
                    values(pair).is_none_or(|[a, b]| {
                        (ROUNDING..f64::INFINITY).contains(&relative(a, b, 0.0))
                    })
                }),
        });
        let here = || marks.iter().rev().take_while(|it| it.line == at);
        if first.is_some() || (here().count() < MAX_ADDED && here().all(|it| it.rest != parts.rest))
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

    /// Whether the baseline excuses all that differs in `other`.
    fn passes(good: &str, baseline: &str, other: &str) -> bool {
        let [good, baseline, other] = [good, baseline, other].map(|it| it.lines().collect_vec());
        let (_, marks) = compare([&good, &baseline], None, &[]);
        excuses(&good, &other, None, &marks)
            .iter()
            .all(Option::is_some)
    }

    #[test]
    fn numbers_that_touch_are_measured_apart() {
        let (good, baseline) = ("1.00001E+00-1.00001E+00", "1.00002E+00-1.00002E+00");
        assert!(passes(good, baseline, "1.00003E+00-1.00003E+00"));
        assert!(!passes(good, baseline, "1.00003E+00-1.00003E+03"));
        assert!(!passes(
            "1.0001+1.0001i",
            "1.0002+1.0002i",
            "1.0003+9.0003i"
        ));
        assert!(passes("id 12-ab-34", "id 1e-56-cd", "id ff-01-2d"));
    }

    #[test]
    fn a_word_that_varies_excuses_only_itself() {
        let against = |line| passes("job abc: ok 1.5", "job def: ok 1.5", line);
        assert!(against("job ghi: ok 1.5") && against("job g7i: ok 1.5"));
        assert!(!against("job ghi: ok 1500.0") && !against("job ghi: bad 1.5"));
    }

    #[test]
    fn a_line_whose_length_varies_keeps_its_decimals() {
        let against = |line| passes("## 2 of 1.5", "### 3 of 1.5", line);
        assert!(against("# 1 of 1.5") && against("## 9 of 1.5"));
        assert!(!against("# 1 of 2.5") && !against("## 2 of NaN") && !against("# 1 of NaN"));
    }

    #[test]
    fn an_added_line_excuses_only_its_like() {
        let against = |text| passes("energy 1.5", "retrying\nenergy 1.5", text);
        assert!(against("retrying\nretrying\nenergy 1.5"));
        assert!(!against("energy 2.5") && !against(""));
        assert!(!against("failed\nenergy 1.5"));
    }

    #[test]
    fn random_names_pair_up_with_or_without_digits() {
        assert!(passes(
            "to ab\nto c1\nto de",
            "to f2\nto gh\nto i3",
            "to jk\nto lm\nto n4"
        ));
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

//! Lines of two runs as a diff shows them, down to the characters that changed.

use std::fmt;
use std::ops::Range;

use itertools::Itertools;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::counted;
use crate::findings::QuotedLine;

/// A diff takes quadratic time, and marks in a rewritten page would tell nothing.
const MAX_TOKENS: usize = 1000;

/// Ranges of bytes in one line, in order.
pub type Marks = Vec<Range<usize>>;

#[derive(Clone, Debug)]
pub struct Quote {
    pub run: usize,
    /// `-` for the first run or `+` for the second, and the line's number.
    pub lead: String,
    pub text: String,
    pub changed: Marks,
}

impl Quote {
    /// The text in order, each piece with whether it changed.
    pub fn pieces(&self) -> impl Iterator<Item = (&str, bool)> {
        let edges = self.changed.iter().flat_map(|it| [it.start, it.end]);
        let edges = [0].into_iter().chain(edges).chain([self.text.len()]);
        let pieces = edges.tuple_windows().map(|(from, to)| &self.text[from..to]);
        pieces.zip([false, true].into_iter().cycle())
    }
}

impl fmt::Display for Quote {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.lead, self.text)
    }
}

/// At most so many lines of each run, without their common indentation.
pub fn quoted(lines: &[QuotedLine], most: usize) -> Vec<Quote> {
    let indent = lines.iter().filter_map(|it| it.text.find(|c| c != ' '));
    unindented(lines, most, indent.min().unwrap_or(0))
}

/// The same, without so many of their first columns.
pub fn unindented(lines: &[QuotedLine], most: usize, indent: usize) -> Vec<Quote> {
    let sides = [0, 1].map(|run| lines.iter().filter(|it| it.run == run).collect_vec());
    let texts = sides
        .each_ref()
        .map(|lines| Vec::from_iter(lines.iter().map(|it| it.text.get(indent..).unwrap_or(""))));
    let mut quotes = Vec::new();
    for (run, marks) in changed([&texts[0], &texts[1]]).into_iter().enumerate() {
        let sign = ["-", "+"][run];
        for (at, changed) in marks.into_iter().take(most).enumerate() {
            let lead = match sides[run][at].number {
                0 => format!("{sign} "),
                number => format!("{sign}{number:>5} | "),
            };
            let text = texts[run][at].to_owned();
            quotes.push(Quote {
                run,
                lead,
                text,
                changed,
            });
        }
        if let more @ 1.. = texts[run].len().saturating_sub(most) {
            quotes.push(Quote {
                run,
                lead: format!("{sign} "),
                text: format!("and {}", counted(more as u64, "more line")),
                changed: Marks::new(),
            });
        }
    }
    quotes
}

/// What changed in each of some lines that replace others. Spacing does not count.
pub fn changed(lines: [&[&str]; 2]) -> [Vec<Marks>; 2] {
    let mut marks = lines.map(|lines| vec![Marks::new(); lines.len()]);
    let all = lines.map(|lines| tokens(lines).take(MAX_TOKENS + 1).collect_vec());
    if all.iter().any(|it| !(1..=MAX_TOKENS).contains(&it.len())) {
        return marks;
    }
    let words = all
        .each_ref()
        .map(|it| it.iter().map(|it| it.2).collect_vec());
    let ops = capture_diff_slices(Algorithm::Myers, &words[0], &words[1]);
    for op in ops.iter().filter(|op| op.tag() != DiffTag::Equal) {
        let ranges = [op.old_range(), op.new_range()];
        for (side, nth) in (0..2).flat_map(|side| (0..ranges[side].len()).map(move |it| (side, it)))
        {
            let (line, start, word) = all[side][ranges[side].start + nth];
            let other = (ranges[0].len() == ranges[1].len())
                .then(|| words[1 - side][ranges[1 - side].start + nth]);
            let kept = other.map_or(0, |other| same_digits(word, other));
            let mark = start + kept..start + word.len();
            match marks[side][line].last_mut() {
                Some(last) if last.end == mark.start => last.end = mark.end,
                _ if mark.is_empty() => {}
                _ => marks[side][line].push(mark),
            }
        }
    }
    marks
}

/// Names, numbers and single other characters, each with its line and offset.
fn tokens<'a>(lines: &[&'a str]) -> impl Iterator<Item = (usize, usize, &'a str)> {
    lines.iter().enumerate().flat_map(|(number, line)| {
        let mut rest = *line;
        std::iter::from_fn(move || {
            rest = rest.trim_start();
            let (first, start) = (rest.chars().next()?, line.len() - rest.len());
            let is_inner = |c: char| match first.is_ascii_digit() {
                true => c.is_ascii_digit() || c == '.',
                false => c.is_alphanumeric() || c == '_',
            };
            let len = rest.find(|c| !is_inner(c)).unwrap_or(rest.len());
            let token;
            (token, rest) = rest.split_at(len.max(first.len_utf8()));
            Some((number, start, token))
        })
    })
}

/// How far two numbers agree. A name changes as a whole.
fn same_digits(a: &str, b: &str) -> usize {
    let is_number = a.starts_with(|c: char| c.is_ascii_digit());
    let same = a.bytes().zip(b.bytes());
    same.take_while(|(a, b)| is_number && a == b && a.is_ascii())
        .count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(old: &[&str], new: &[&str]) -> Vec<String> {
        let of = |run, lines: &[&str]| {
            Vec::from_iter(lines.iter().map(|it| QuotedLine::new(run, 0, it)))
        };
        let show = |quote: &Quote| {
            let pieces = quote.pieces();
            String::from_iter(pieces.map(|(it, changed)| {
                if changed {
                    format!("«{it}»")
                } else {
                    it.into()
                }
            }))
        };
        quoted(&[of(0, old), of(1, new)].concat(), 9)
            .iter()
            .map(show)
            .collect()
    }

    #[test]
    fn a_number_is_marked_from_its_first_other_digit_and_a_name_whole() {
        assert_eq!(
            marked(&["x = 0.25 * left;"], &["x = 0.2501 * less;"]),
            ["x = 0.25 * «left»;", "x = 0.25«01» * «less»;"]
        );
        assert_eq!(
            marked(&["7  1.5é"], &["7 1.62è"]),
            ["7  1.«5é»", "7 1.«62è»"]
        );
    }

    #[test]
    fn marks_follow_a_statement_across_lines() {
        assert_eq!(
            marked(&["f(a, b);"], &["f(a,", "  b + 1);"]),
            ["f(a, b);", "f(a,", "  b «+» «1»);"]
        );
        assert_eq!(marked(&[], &["added"]), ["added"]);
    }
}

//! Where the lines of a baseline differ, and what that excuses.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::parts::{Field, Parts, Presence, Stretch};
use super::tokens::{is_decimal, is_float, is_punctuation, last_digit, values};
use crate::align::tolerance::{Scatter, Size, worst};
use crate::findings::Reason;

/// In the order of the first text's lines.
pub type Marks = Vec<Mark>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mark {
    pub(super) line: usize,
    pub(super) presence: Presence,
    shape: u64,
    layout: u64,
    /// By the token's index, in order. A token that is no number has no scatter.
    fields: Vec<(usize, Option<Scatter>)>,
    stretches: Vec<Stretch>,
}

/// What is known of a line besides its marks.
pub(super) struct Context<'a> {
    pub may_be_time: bool,
    pub pid_shift: f64,
    pub columns: &'a Columns,
}

/// The largest absolute noise in any line of a shape, by that shape and the token's index.
pub(super) struct Columns(FxHashMap<(u64, usize), f64>);

impl Columns {
    pub fn of<'a>(marks: impl Iterator<Item = &'a Mark>) -> Self {
        let mut columns = FxHashMap::<_, f64>::default();
        for mark in marks {
            for (at, scatter) in mark.fields.iter().filter_map(|it| Some((it.0, it.1?))) {
                let largest = columns.entry((mark.shape, at)).or_default();
                *largest = largest.max(scatter.own.absolute);
            }
        }
        Self(columns)
    }

    /// For a line that no baseline has marked.
    pub fn excuse(&self, parts: &Parts) -> Option<Reason> {
        parts.is_paired().then_some(())?;
        worst(
            parts
                .fields
                .iter()
                .map(|it| self.excuse_of_field(parts, it)),
            None,
        )
    }

    /// Noise in the last digit often comes out the same by chance, so a tie there shows nothing.
    fn excuse_of_field(&self, parts: &Parts, &(at, pair): &Field) -> Option<Reason> {
        let noise = self.0.get(&(parts.shape, at))?;
        let [a, b] = values(pair)?;
        let digit = last_digit(pair[0])?.min(last_digit(pair[1])?);
        ((a - b).abs() < 9.5 * digit.min(*noise)).then_some(Reason::Unsure)
    }
}

impl Mark {
    pub(super) fn new(line: usize, parts: &Parts) -> Self {
        let fields = parts.fields.iter().map(|&(at, pair)| (at, scatter(pair)));
        Self {
            line,
            presence: parts.presence,
            shape: parts.shape,
            layout: parts.layout(),
            fields: fields.collect(),
            stretches: parts.stretches.clone(),
        }
    }

    fn field(&self, token: usize) -> Option<Option<Scatter>> {
        let at = self.fields.binary_search_by_key(&token, |it| it.0).ok()?;
        Some(self.fields[at].1)
    }

    fn around(&self, tokens: &Range<usize>) -> Option<&Stretch> {
        let at = (self.stretches).partition_point(|it| it.tokens.end < tokens.end);
        (self.stretches.get(at)).filter(|it| it.tokens.start <= tokens.start)
    }

    /// For a token that has no field.
    fn excuse_of_stretch(&self, at: usize, token: &str) -> Option<Reason> {
        let stretch = self.around(&(at..at + 1))?;
        match stretch.has_as_number(token) {
            true => (!stretch.has_paired_numbers).then_some(Reason::Unsure),
            false if stretch.keeps(at) => Some(Reason::Unsure),
            false => Some(Reason::Baseline),
        }
    }

    pub(super) fn varies(&self, &(at, [token, _]): &Field) -> bool {
        self.presence == Presence::Dropped
            || self.field(at).is_some()
            || self.excuse_of_stretch(at, token).is_some()
    }

    pub(super) fn excuse(&self, parts: &Parts, context: &Context) -> Option<Reason> {
        match (self.presence, parts.presence) {
            (Presence::Dropped, Presence::Both) => return Some(Reason::Unsure),
            (own, other) if own != other => return None,
            // The mark is of two baselines, whose random text has split otherwise.
            _ if self.layout != parts.layout() => return Some(Reason::Unsure),
            _ => {}
        }
        let of_field = |field @ &(at, pair): &Field| match self.field(at) {
            Some(Some(scatter)) => match size(pair, scatter, context.pid_shift) {
                Some(size) => scatter.excuse(size, context.may_be_time),
                // A random name may have had only digits.
                None => (!is_decimal(pair[0])).then_some(Reason::Unsure),
            },
            // The baseline has another unit there, or a word, so it gives no size.
            Some(None) if is_decimal(pair[0]) && !context.may_be_time => Some(Reason::Unsure),
            Some(None) => Some(Reason::Baseline),
            None => (self.excuse_of_stretch(at, pair[0]))
                .or_else(|| context.columns.excuse_of_field(parts, field)),
        };
        let of_stretch = |stretch: &Stretch| match self.around(&stretch.tokens) {
            Some(own) if stretch.has_paired_numbers => {
                let is_lost = |at| own.keeps(at) && !stretch.keeps(at);
                let has_lost = stretch.tokens.clone().any(is_lost);
                Some(if has_lost {
                    Reason::Unsure
                } else {
                    Reason::Baseline
                })
            }
            Some(own) => (!own.has_paired_numbers).then_some(Reason::Unsure),
            None => self
                .is_random_text(stretch, parts)
                .then_some(Reason::Baseline),
        };
        let of_fields = parts.fields.iter().map(of_field);
        let all = of_fields.chain(parts.stretches.iter().map(of_stretch));
        worst(all, Some(Reason::Baseline))
    }

    /// Random text may split into other tokens in any run, whether or not it did in the baseline.
    fn is_random_text(&self, stretch: &Stretch, parts: &Parts) -> bool {
        let tokens = stretch.tokens.clone().map(|at| (at, parts.tokens[at]));
        let mut names =
            (tokens.filter(|it| !is_punctuation(it.1) && !stretch.has_as_number(it.1))).peekable();
        stretch.has_paired_numbers
            && names.peek().is_some()
            && names.all(|(at, _)| matches!(self.field(at), Some(None)))
    }
}

fn scatter(pair: [&str; 2]) -> Option<Scatter> {
    let size = values(pair).map(|[a, b]| Size::of(a, b, 0.0))?;
    Some(Scatter {
        own: size,
        largest: size.relative,
        is_integer: !is_float(pair.map(|it| it.trim_end_matches('.'))),
    })
}

/// A number that has moved with the process id has not changed. Other ids near it move about as
/// far, but a decimal is an id only in a name such as `PID.RANK`.
fn size(pair: [&str; 2], scatter: Scatter, pid_shift: f64) -> Option<Size> {
    let [a, b] = values(pair)?;
    let moved = b - pid_shift;
    let slack = if scatter.is_integer {
        (b - a).abs()
    } else {
        1e-8
    };
    let is_id = (moved - a).abs() < slack;
    Some(Size::of(a, if is_id { moved } else { b }, 0.0))
}

/// Gives each number the largest difference in its column, among the lines with one shape and `statement`.
pub fn pool<K: Hash + Eq + Copy>(marks: &mut Marks, statement: impl Fn(usize) -> K) {
    let mut columns = FxHashMap::<_, Vec<&mut f64>>::default();
    for mark in marks.iter_mut().filter(|it| !it.fields.is_empty()) {
        let kind = (statement(mark.line), mark.shape);
        for (column, scatter) in &mut mark.fields {
            let sizes = scatter.iter_mut().map(|it| &mut it.largest);
            columns.entry((kind, *column)).or_default().extend(sizes);
        }
    }
    for sizes in columns.into_values() {
        let largest = sizes.iter().fold(0.0, |most, it| it.max(most));
        sizes.into_iter().for_each(|it| *it = largest);
    }
}

//! Where the lines of a baseline differ, and what that excuses.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Baseline;
use super::parts::{Field, Parts, Presence, Stretch};
use super::tokens::{is_float, is_punctuation, values};
use crate::align::tolerance::{Scatter, Size};
use crate::findings::Reason;

/// In the order of the first text's lines.
pub type Marks = Vec<Mark>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mark {
    pub(super) line: usize,
    pub(super) presence: Presence,
    /// By the token's index, in order. A token that is no number has no scatter.
    fields: Vec<(usize, Option<Scatter>)>,
    stretches: Vec<Stretch>,
}

impl Mark {
    pub(super) fn new(line: usize, parts: &Parts) -> Self {
        let fields = parts.fields.iter().map(|&(at, pair)| (at, scatter(pair)));
        Self {
            line,
            presence: parts.presence,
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
        match stretch.is_number(token) {
            true => (!stretch.has_paired_numbers).then_some(Reason::Unsure),
            false => Some(Reason::Baseline),
        }
    }

    pub(super) fn varies(&self, &(at, [token, _]): &Field) -> bool {
        self.presence == Presence::Dropped
            || self.field(at).is_some()
            || self.excuse_of_stretch(at, token).is_some()
    }

    pub(super) fn excuse(&self, parts: &Parts, baseline: &Baseline) -> Option<Reason> {
        match (self.presence, parts.presence) {
            (Presence::Dropped, Presence::Both) => return Some(Reason::Unsure),
            (own, other) if own != other => return None,
            _ => {}
        }
        let of_field = |&(at, pair): &Field| match self.field(at) {
            Some(Some(scatter)) => {
                scatter.excuse(size(pair, scatter, baseline), baseline.has_other_clocks)
            }
            Some(None) => Some(Reason::Baseline),
            None => self.excuse_of_stretch(at, pair[0]),
        };
        let of_stretch = |stretch: &Stretch| match self.around(&stretch.tokens) {
            Some(_) if stretch.has_paired_numbers => Some(Reason::Baseline),
            Some(own) => (!own.has_paired_numbers).then_some(Reason::Unsure),
            None => self
                .is_random_text(stretch, parts)
                .then_some(Reason::Baseline),
        };
        let of_fields = parts.fields.iter().map(of_field);
        let mut all = of_fields.chain(parts.stretches.iter().map(of_stretch));
        all.try_fold(Reason::Baseline, |so_far, own| match own? {
            Reason::Baseline => Some(so_far),
            weaker => Some(weaker),
        })
    }

    /// Random text may split into other tokens in any run, whether or not it did in the baseline.
    fn is_random_text(&self, stretch: &Stretch, parts: &Parts) -> bool {
        let tokens = stretch.tokens.clone().map(|at| (at, parts.tokens[at]));
        let mut names =
            (tokens.filter(|it| !is_punctuation(it.1) && !stretch.is_number(it.1))).peekable();
        stretch.has_paired_numbers
            && names.peek().is_some()
            && names.all(|(at, _)| matches!(self.field(at), Some(None)))
    }
}

fn scatter(pair: [&str; 2]) -> Option<Scatter> {
    let size = values(pair).map(|[a, b]| Size::of(a, b, 0.0))?;
    Some(Scatter {
        here: size.relative,
        largest: size,
        is_integer: !is_float(pair.map(|it| it.trim_end_matches('.'))),
    })
}

/// An integer that has moved as far as the process id has not changed.
fn size(pair: [&str; 2], scatter: Scatter, baseline: &Baseline) -> Size {
    let Some([a, b]) = values(pair) else {
        return Size::UNKNOWN;
    };
    let moved = b - baseline.pid_shift;
    let is_id = scatter.is_integer && (moved - a).abs() < (b - a).abs();
    Size::of(a, if is_id { moved } else { b }, 0.0)
}

/// Gives each number the largest difference in its column, among the lines with one `statement`.
pub fn pool<K: Hash + Eq + Copy>(marks: &mut Marks, statement: impl Fn(usize) -> K) {
    let mut columns = FxHashMap::<_, Vec<&mut Size>>::default();
    for mark in marks.iter_mut().filter(|it| !it.fields.is_empty()) {
        let statement = statement(mark.line);
        for (column, scatter) in &mut mark.fields {
            if let Some(scatter) = scatter {
                let key = (statement, *column, scatter.is_integer);
                columns.entry(key).or_default().push(&mut scatter.largest);
            }
        }
    }
    for sizes in columns.into_values() {
        let largest = (sizes.iter()).fold(Size::default(), |most, it| most.max(**it));
        sizes.into_iter().for_each(|it| *it = largest);
    }
}

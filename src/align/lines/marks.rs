//! In which parts two lines differ, and what that excuses if the second is a baseline's.

use std::hash::Hash;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::tokens::{is_decimal, is_float, shape, tokens, values};
use crate::align::tolerance::{Scatter, Size, relative};

/// What differs besides the tokens that could be paired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Rest {
    Nothing,
    /// The lines have other numbers of tokens, so only their decimals are paired.
    Words,
    /// Nothing could be paired.
    Line,
    /// The second text has one more line here, with this shape.
    Added(u64),
}

/// A token of the first line, by its index, and the other line's in its place.
pub(super) type Field<'a> = (usize, [&'a str; 2]);

pub(super) struct Parts<'a> {
    pub fields: Vec<Field<'a>>,
    pub rest: Rest,
}

impl<'a> Parts<'a> {
    pub fn of(lines: [Option<&'a str>; 2]) -> Self {
        let unpaired = |rest| Self {
            fields: Vec::new(),
            rest,
        };
        let mut both = match lines {
            [Some(a), Some(b)] => [a, b].map(|line| tokens(line).enumerate().collect_vec()),
            [None, Some(added)] => return unpaired(Rest::Added(shape(added))),
            [_, None] => return unpaired(Rest::Line),
        };
        let mut rest = Rest::Nothing;
        if both[0].len() != both[1].len() {
            rest = Rest::Words;
            both.iter_mut()
                .for_each(|all| all.retain(|it| is_decimal(it.1)));
        }
        let [first, second] = both;
        if first.len() != second.len() {
            return unpaired(Rest::Line);
        }
        let pairs = first
            .into_iter()
            .zip(second)
            .map(|((at, a), (_, b))| (at, [a, b]));
        Self {
            fields: pairs.filter(|(_, [a, b])| a != b).collect(),
            rest,
        }
    }
}

/// Where a baseline differs, in the order of the first text's lines.
pub type Marks = Vec<Mark>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mark {
    pub(super) line: usize,
    pub(super) rest: Rest,
    /// By the token's index, in order.
    fields: Vec<(usize, Scatter)>,
}

impl Mark {
    pub(super) fn new(line: usize, parts: &Parts) -> Self {
        let fields = parts.fields.iter().map(|&(at, pair)| (at, scatter(pair)));
        Self {
            line,
            rest: parts.rest,
            fields: fields.collect(),
        }
    }

    fn scatter(&self, token: usize) -> Option<Scatter> {
        let at = self.fields.binary_search_by_key(&token, |it| it.0).ok()?;
        Some(self.fields[at].1)
    }

    pub(super) fn varies(&self, &(at, [token, _]): &Field) -> bool {
        self.rest == Rest::Line
            || (self.rest == Rest::Words && !is_decimal(token))
            || self.scatter(at).is_some()
    }

    pub(super) fn excuses(&self, parts: &Parts, may_be_time: bool) -> bool {
        let is_noise = |field @ &(at, pair): &Field| {
            let own = values(pair).map_or(Size::UNKNOWN, |[a, b]| Size::of(a, b, 0.0));
            self.varies(field)
                && self
                    .scatter(at)
                    .is_none_or(|it| it.excuses(own, may_be_time))
        };
        let covers_rest = matches!(
            (self.rest, parts.rest),
            (Rest::Line, Rest::Words | Rest::Nothing) | (Rest::Words, Rest::Nothing)
        );
        (covers_rest || self.rest == parts.rest) && parts.fields.iter().all(is_noise)
    }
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
    for mark in marks.iter_mut().filter(|it| !it.fields.is_empty()) {
        let statement = statement(mark.line);
        for (column, size) in &mut mark.fields {
            (columns.entry((statement, *column)).or_default()).extend(&mut size.largest);
        }
    }
    for sizes in columns.into_values() {
        let largest = sizes.iter().fold(0.0, |most, it| it.max(most));
        sizes.into_iter().for_each(|it| *it = largest);
    }
}

//! The words and numbers of a line.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

/// Keeps the time linear in a long word that has many signs.
const MAX_NUMBER: usize = 64;

fn is_inner(c: char) -> bool {
    c.is_alphanumeric() || ['.', '+', '-', '_'].contains(&c)
}

pub(super) fn is_punctuation(token: &str) -> bool {
    !token.starts_with(is_inner)
}

/// Names, numbers and single other characters.
pub(super) fn tokens(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?.len_utf8();
        // Columns of numbers may touch, with only a sign between them.
        let is_end = |&(at, c): &(usize, char)| {
            !is_inner(c)
                || (matches!(c, '+' | '-') && at <= MAX_NUMBER && is_bare_decimal(&rest[..at]))
        };
        let end = rest
            .char_indices()
            .find(is_end)
            .map_or(rest.len(), |it| it.0);
        let token;
        (token, rest) = rest.split_at(end.max(first));
        Some(token)
    })
}

pub(super) fn is_number(token: &str) -> bool {
    token.contains(|c: char| c.is_ascii_digit()) || token.parse::<f64>().is_ok()
}

fn is_bare_decimal(token: &str) -> bool {
    token.contains('.') && value(token).is_some()
}

/// A number with a point inside, and perhaps a unit. No count or id has one.
pub(super) fn is_decimal(token: &str) -> bool {
    token.trim_end_matches('.').contains('.') && values([token; 2]).is_some()
}

pub(super) fn is_float(pair: [&str; 2]) -> bool {
    let numbers = pair.map(|it| it.trim_end_matches(char::is_alphabetic));
    numbers.iter().any(|it| it.contains(['.', 'e', 'E']))
}

pub fn shape(line: &str) -> u64 {
    let mut hasher = FxHasher::default();
    tokens(line).for_each(|token| (if is_number(token) { "0" } else { token }).hash(&mut hasher));
    hasher.finish()
}

/// Fortran writes a `D` before the exponent. The end of a sentence may follow a number.
fn value(token: &str) -> Option<f64> {
    token.trim_end_matches('.').replace('D', "e").parse().ok()
}

/// Both may have one unit.
pub(super) fn values(pair: [&str; 2]) -> Option<[f64; 2]> {
    let both = |[a, b]: [&str; 2]| Some([value(a)?, value(b)?]);
    let [(a, unit), (b, other)] =
        pair.map(|it| it.split_at(it.trim_end_matches(char::is_alphabetic).len()));
    both(pair).or_else(|| both([a, b]).filter(|_| unit == other))
}

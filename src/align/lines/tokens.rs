//! The words and numbers of a line.

use std::ffi::CString;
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
        let is_between = |at: usize| {
            (1..=MAX_NUMBER).contains(&at)
                && (is_bare_decimal(&rest[..at]) || starts_with_decimal(&rest[at + 1..]))
        };
        let is_end =
            |&(at, c): &(usize, char)| !is_inner(c) || (matches!(c, '+' | '-') && is_between(at));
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

fn starts_with_decimal(text: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let fraction = text.trim_start_matches(is_digit).strip_prefix('.');
    fraction.is_some_and(|it| it.starts_with(is_digit))
}

/// A number with a point inside, and perhaps a unit. No count or id has one.
pub(super) fn is_decimal(token: &str) -> bool {
    token.trim_end_matches('.').contains('.') && values([token; 2]).is_some()
}

pub(super) fn is_float(pair: [&str; 2]) -> bool {
    pair.iter()
        .any(|it| split_unit(it).0.contains(['.', 'e', 'E']))
}

/// A unit may have digits, as `m2` has. So may a random name, but that follows no decimal point.
fn split_unit(token: &str) -> (&str, &str) {
    let is_unit = |&(at, c): &(usize, char)| {
        let is_exponent =
            || token[at + 1..].starts_with(|c: char| c.is_ascii_digit() || "+-".contains(c));
        (c.is_alphabetic() || c == '_') && !("eED".contains(c) && is_exponent())
    };
    let unit = token.char_indices().find(is_unit).map(|it| it.0);
    let plain = token.trim_end_matches(char::is_alphabetic).len();
    token.split_at(
        unit.filter(|at| token[..*at].contains('.'))
            .unwrap_or(plain),
    )
}

/// What a 1 in a number's last digit is worth.
pub(super) fn last_digit(token: &str) -> Option<f64> {
    let number = split_unit(token).0;
    let (digits, exponent) = number.split_once(['e', 'E', 'D']).unwrap_or((number, "0"));
    let decimals = digits
        .trim_end_matches('.')
        .split_once('.')
        .map_or(0, |it| it.1.len());
    Some(10_f64.powf(value(exponent)? - decimals as f64))
}

pub fn shape(line: &str) -> u64 {
    let mut hasher = FxHasher::default();
    tokens(line).for_each(|token| (if is_number(token) { "0" } else { token }).hash(&mut hasher));
    hasher.finish()
}

/// Fortran writes a `D` before the exponent. The end of a sentence may follow a number.
fn value(token: &str) -> Option<f64> {
    let token = token.trim_end_matches('.');
    (token.replace('D', "e").parse().ok()).or_else(|| hexadecimal(token))
}

/// As C's `%a` prints it. Without an exponent it would be an address or a hash.
fn hexadecimal(token: &str) -> Option<f64> {
    token.contains(['p', 'P']).then_some(())?;
    let (text, mut end) = (CString::new(token).ok()?, std::ptr::null_mut());
    // SAFETY: `strtod` stops within the text, at its zero byte or before.
    unsafe { Some(libc::strtod(text.as_ptr(), &mut end)).filter(|_| *end == 0) }
}

/// Both may have one unit.
pub(super) fn values(pair: [&str; 2]) -> Option<[f64; 2]> {
    let both = |[a, b]: [&str; 2]| Some([value(a)?, value(b)?]);
    let [(a, unit), (b, other)] = pair.map(split_unit);
    both(pair).or_else(|| both([a, b]).filter(|_| unit == other))
}

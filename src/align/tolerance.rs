//! How far apart two numbers are, and how far they may be.

use serde::{Deserialize, Serialize};

use crate::findings::Reason;

#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

/// How far apart two numbers are, as a part of the larger or of `scale`. It is infinite if only one
/// is finite.
pub fn relative(a: f64, b: f64, scale: f64) -> f64 {
    match (a - b).abs() / a.abs().max(b.abs()).max(scale) {
        _ if a == b || (a.is_nan() && b.is_nan()) => 0.0,
        distance if distance.is_nan() => f64::INFINITY,
        distance => distance,
    }
}

/// Two measured times never agree this closely, so such a difference is one of rounding.
pub const ROUNDING: f64 = 1e-9;

impl Tolerance {
    /// For sums of `count` numbers, whose absolute values add up to `scale`.
    pub fn admits(self, a: f64, b: f64, scale: f64, count: f64) -> bool {
        let size = a.abs().max(b.abs()).max(scale);
        let allowed = self.absolute * count + self.relative * size;
        relative(a, b, scale) == 0.0 || ((a - b).is_finite() && (a - b).abs() <= allowed)
    }
}

/// How a number differs in a baseline.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Scatter {
    pub own: Size,
    /// The largest relative difference of its column, which is a surer measure than one sample.
    pub largest: f64,
    pub is_integer: bool,
}

/// How far a number of the second run is from the first's.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Size {
    pub relative: f64,
    /// As a part of the first. Unlike `relative`, this tells a factor of 10 from one of 1,000.
    pub change: f64,
    pub absolute: f64,
}

impl Size {
    /// Of what is only known to differ.
    pub const UNKNOWN: Self = Self {
        relative: 1.0,
        change: 1.0,
        absolute: f64::INFINITY,
    };

    pub fn of(a: f64, b: f64, scale: f64) -> Self {
        let relative = relative(a, b, scale);
        let absolute = match relative {
            0.0 | f64::INFINITY => relative,
            _ => (a - b).abs(),
        };
        Self {
            relative,
            change: (absolute / a.abs().max(scale)).max(0.0),
            absolute,
        }
    }

    pub fn max(self, other: Self) -> Self {
        Self {
            relative: self.relative.max(other.relative),
            change: self.change.max(other.change),
            absolute: self.absolute.max(other.absolute),
        }
    }
}

impl Scatter {
    /// Rounding errors grow by orders of magnitude, so half of the digits that the baseline keeps
    /// may be lost. Coarser noise may grow ten times, and seldom thirty. A time has no bound, and an
    /// integer may be an id.
    pub fn excuse(self, size: Size, may_be_time: bool) -> Option<Reason> {
        // A baseline with a NaN or an infinity says nothing of how far the number may move.
        if self.largest.is_infinite() && !may_be_time {
            return Some(Reason::Unsure);
        }
        (size.relative <= 1e6 * self.own.relative.max(f64::EPSILON)).then_some(())?;
        // Only an absolute difference means anything near zero.
        let is_within = |times: f64| {
            size.change <= times * self.largest || size.absolute <= times * self.own.absolute
        };
        let is_rounding = size.change <= self.largest.max(f64::EPSILON).sqrt();
        match may_be_time || is_rounding || is_within(10.0) {
            true => Some(Reason::Baseline),
            false => (self.is_integer || is_within(30.0)).then_some(Reason::Unsure),
        }
    }
}

/// One baseline that explains a difference is enough.
pub fn best(excuses: impl Iterator<Item = Reason>) -> Option<Reason> {
    excuses.min_by_key(|it| *it == Reason::Unsure)
}

/// A whole is excused only as well as each of its parts. With no parts, it is `empty`.
pub fn worst(
    excuses: impl Iterator<Item = Option<Reason>>,
    empty: Option<Reason>,
) -> Option<Reason> {
    let worst = excuses.min_by_key(|it| it.map(|it| it != Reason::Unsure));
    worst.unwrap_or(empty)
}

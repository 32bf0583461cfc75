//! How far apart two numbers are, and how far they may be.

use serde::{Deserialize, Serialize};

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

/// The relative difference of a number in a baseline.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Scatter {
    pub here: f64,
    /// The largest among all that its statement gave, which is a surer measure than one sample.
    /// `None` for an integer, which may be an id and so has no size.
    pub largest: Option<f64>,
}

/// How far a number of the second run is from the first's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub relative: f64,
    /// As a part of the first. Unlike `relative`, this tells a factor of 10 from one of 1,000.
    pub change: f64,
}

impl Size {
    /// Of what is only known to differ.
    pub const UNKNOWN: Self = Self {
        relative: 1.0,
        change: 1.0,
    };

    pub fn of(a: f64, b: f64, scale: f64) -> Self {
        Self {
            relative: relative(a, b, scale),
            change: ((a - b).abs() / a.abs().max(scale)).max(0.0),
        }
    }

    pub fn max(self, other: Self) -> Self {
        Self {
            relative: self.relative.max(other.relative),
            change: self.change.max(other.change),
        }
    }
}

impl Scatter {
    /// Rounding errors grow by orders of magnitude, so half of the digits that the baseline keeps
    /// may be lost. Coarser noise may grow thirty times. There is no such bound for a time, or for
    /// a number that is all noise, such as a sum that should be zero.
    pub fn excuses(self, own: Size, may_be_time: bool) -> bool {
        let is_near = |noise: f64| own.change <= noise.max(f64::EPSILON).sqrt().max(30.0 * noise);
        own.relative <= 1e6 * self.here.max(f64::EPSILON)
            && (may_be_time || self.largest.is_none_or(|it| it >= 0.5 || is_near(it)))
    }
}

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

impl Scatter {
    /// Rounding errors grow by orders of magnitude, so half of the digits that the baseline keeps
    /// may be lost. Coarser noise may grow thirty times. A time varies without any such bound.
    pub fn excuses(self, own: f64, may_be_time: bool) -> bool {
        let bound = |noise: f64| noise.max(f64::EPSILON).sqrt().max(30.0 * noise);
        own <= 1e6 * self.here.max(f64::EPSILON)
            && (may_be_time || self.largest.is_none_or(|it| own <= bound(it)))
    }
}

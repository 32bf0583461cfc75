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
    /// Its own relative difference.
    pub here: f64,
    /// The largest among all that its statement gave, which is a surer measure than one sample.
    pub largest: Size,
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
    /// How many times larger than in a baseline coarse noise may be.
    const GROWTH: f64 = 30.0;

    /// Rounding errors grow by orders of magnitude, so half of the digits that the baseline keeps
    /// may be lost. A time has no bound. An integer may be an id, and a number that is all noise may
    /// be uninitialised, so a large change of these is neither noise nor a finding.
    pub fn excuse(self, own: Size, may_be_time: bool) -> Option<Reason> {
        (own.relative <= 1e6 * self.here.max(f64::EPSILON)).then_some(())?;
        let noise = self.largest.relative;
        let bound = noise.max(f64::EPSILON).sqrt().max(Self::GROWTH * noise);
        if may_be_time || own.change <= bound {
            return Some(Reason::Baseline);
        }
        let is_near = own.absolute <= Self::GROWTH * self.largest.absolute;
        (self.is_integer || noise >= 0.5).then_some(match is_near {
            true => Reason::Baseline,
            false => Reason::Unsure,
        })
    }
}

/// Of what several baselines say, the most lenient holds.
pub fn best(excuses: impl Iterator<Item = Reason>) -> Option<Reason> {
    excuses.min_by_key(|it| *it == Reason::Unsure)
}

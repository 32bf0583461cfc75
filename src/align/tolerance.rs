//! How far apart two numbers are, and how far they may be.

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

/// Whether a relative difference is far larger than the one in a baseline, which then excuses nothing.
pub fn is_beyond_noise(own: f64, baselines: f64) -> bool {
    own > 1e6 * baselines.max(f64::EPSILON)
}

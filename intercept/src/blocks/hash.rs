//! A value's share of a digest's hash. The shares are added, so many can be worked out at once.

pub const KEY_STEP: u64 = 0x9E37_79B9_7F4A_7C15;

/// Of the value with this index in its stretch.
#[inline(always)]
pub fn key(index: u64) -> u64 {
    (index + 1).wrapping_mul(KEY_STEP)
}

/// In a team, the order does not count. Folding twice mixes well enough with no index.
#[inline(always)]
pub fn share(in_team: bool, own_key: u64, bits: u64) -> u64 {
    match in_team {
        true => fold(key(1), fold(key(0), bits) ^ bits),
        false => fold(own_key, bits),
    }
}

/// A sum of plain bits would miss two swapped elements, and two flipped signs.
#[inline(always)]
fn fold(key: u64, bits: u64) -> u64 {
    let keyed = bits ^ key;
    (keyed & 0xFFFF_FFFF) * (keyed >> 32)
}

/// Adds up the shares of many strips.
pub trait Sums {
    const IN_TEAM: bool = false;

    /// The first value has this index. Those with all the bits of `exponent` are not finite.
    fn add(&mut self, values: &[u64], exponent: u64, index: u64);
    /// `None` unless all were finite.
    fn total(self) -> Option<u64>;
}

/// What can be done with any [`Sums`]. It must be inlined, to get the processor's features.
pub trait Work {
    type Output;
    fn with(self, sums: impl Sums) -> Self::Output;
}

/// Uses the fastest that the processor allows.
#[inline]
pub fn with_sums<W: Work>(in_team: bool, work: W) -> W::Output {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has the feature.
        return unsafe { super::hash_x86::with_sums(in_team, work) };
    }
    match in_team {
        true => work.with(Plain::<true>::default()),
        false => work.with(Plain::<false>::default()),
    }
}

#[derive(Default)]
pub struct Plain<const IN_TEAM: bool> {
    sum: u64,
    is_odd: bool,
}

impl<const IN_TEAM: bool> Sums for Plain<IN_TEAM> {
    const IN_TEAM: bool = IN_TEAM;

    #[inline(always)]
    fn add(&mut self, values: &[u64], exponent: u64, index: u64) {
        let mut key = key(index);
        for &bits in values {
            self.is_odd |= !bits & exponent == 0;
            self.sum = self.sum.wrapping_add(share(IN_TEAM, key, bits));
            key = key.wrapping_add(KEY_STEP);
        }
    }

    #[inline(always)]
    fn total(self) -> Option<u64> {
        (!self.is_odd).then_some(self.sum)
    }
}

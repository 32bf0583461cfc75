//! A value's share of a digest's hash. The shares are added, so many can be worked out at once.

use provscope_trace::computed::{Site, Strip};

pub const KEY_STEP: u64 = 0x9E37_79B9_7F4A_7C15;

/// Of the value with this index in its stretch.
#[inline(always)]
pub fn key(index: u64) -> u64 {
    (index + 1).wrapping_mul(KEY_STEP)
}

/// In a team, the order does not count. Folding twice mixes well enough with no index.
#[inline(always)]
pub fn share<const IN_TEAM: bool>(own_key: u64, bits: u64) -> u64 {
    match IN_TEAM {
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

/// If its first value has this index. `None` unless all are finite and of one precision.
#[inline(always)]
pub fn of_strip<const IN_TEAM: bool>(strip: &Strip, index: u64) -> Option<u64> {
    let mut exponents = strip.sites.iter().map(|it| Site::of_word(*it).exponent());
    let exponent = exponents
        .next()
        .filter(|first| exponents.all(|it| it == *first))?;
    #[cfg(target_arch = "x86_64")]
    if !IN_TEAM && is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has the feature.
        return unsafe { with_avx2(strip.bits, exponent, key(index)) };
    }
    let (mut is_odd, mut sum, mut key) = (false, 0_u64, key(index));
    for &bits in strip.bits {
        is_odd |= !bits & exponent == 0;
        (sum, key) = (
            sum.wrapping_add(share::<IN_TEAM>(key, bits)),
            key.wrapping_add(KEY_STEP),
        );
    }
    (!is_odd).then_some(sum)
}

/// Most strips are short. The compiler's own vector code takes longer to start and end than they do.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
fn with_avx2(values: &[u64], exponent: u64, key: u64) -> Option<u64> {
    use std::arch::x86_64::*;
    let all = |number: u64| _mm256_set1_epi64x(number as i64);
    let step = |times: u64| KEY_STEP.wrapping_mul(times) as i64;
    let mut keys = _mm256_add_epi64(all(key), _mm256_setr_epi64x(0, step(1), step(2), step(3)));
    let (mut odd, mut sums) = (all(0), all(0));
    let mut add = |bits, wanted| {
        let keyed = _mm256_and_si256(_mm256_xor_si256(bits, keys), wanted);
        let is_odd = _mm256_cmpeq_epi64(_mm256_andnot_si256(bits, all(exponent)), all(0));
        odd = _mm256_or_si256(odd, is_odd);
        sums = _mm256_add_epi64(
            sums,
            _mm256_mul_epu32(keyed, _mm256_srli_epi64::<32>(keyed)),
        );
        keys = _mm256_add_epi64(keys, all(step(4) as u64));
    };
    let (vectors, rest) = values.as_chunks::<4>();
    for vector in vectors {
        // SAFETY: it reads the four words.
        add(
            unsafe { _mm256_loadu_si256(vector.as_ptr().cast()) },
            all(u64::MAX),
        );
    }
    let wanted = _mm256_cmpgt_epi64(all(rest.len() as u64), _mm256_setr_epi64x(0, 1, 2, 3));
    // SAFETY: it reads only the words that are left.
    add(
        unsafe { _mm256_maskload_epi64(rest.as_ptr().cast(), wanted) },
        wanted,
    );
    let halves = _mm_add_epi64(
        _mm256_castsi256_si128(sums),
        _mm256_extracti128_si256::<1>(sums),
    );
    let sum = _mm_cvtsi128_si64(halves).wrapping_add(_mm_extract_epi64::<1>(halves));
    (_mm256_testz_si256(odd, odd) == 1).then_some(sum as u64)
}

//! [`Sums`] in vectors. Most strips are short, and the compiler's own vector code takes longer to
//! start and end than they do. So the lanes are joined only after the last strip.

use std::arch::x86_64::*;
use std::array::from_fn;
use std::mem::transmute;

use super::hash::{KEY_STEP, Plain, Sums, Work, key};

#[target_feature(enable = "avx2")]
pub fn with_sums<W: Work>(in_team: bool, work: W) -> W::Output {
    #[target_feature(enable = "avx512f")]
    fn with_avx512<W: Work>(work: W) -> W::Output {
        work.with(Avx512 {
            sums: _mm512_setzero_si512(),
            least: _mm512_set1_epi64(1),
        })
    }
    if in_team {
        work.with(Plain::<true>::default())
    } else if is_x86_feature_detected!("avx512ifma") {
        // Those without IFMA lower their clock for AVX-512, which would slow the program.
        // SAFETY: no processor has IFMA without the foundation.
        unsafe { with_avx512(work) }
    } else {
        work.with(Avx2::new())
    }
}

/// How far a lane's key is from the first.
#[inline(always)]
fn step(lane: usize) -> i64 {
    KEY_STEP.wrapping_mul(lane as u64) as i64
}

/// It exists only where the processor has the feature.
struct Avx2 {
    sums: __m256i,
    odd: __m256i,
}

impl Avx2 {
    #[target_feature(enable = "avx2")]
    fn new() -> Self {
        let [sums, odd] = [_mm256_setzero_si256(); 2];
        Self { sums, odd }
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    fn add_vectors(&mut self, values: &[u64], exponent: u64, index: u64) {
        let all = |number: u64| _mm256_set1_epi64x(number as i64);
        let (vectors, rest) = values.as_chunks::<4>();
        let mut keys = _mm256_add_epi64(
            all(key(index)),
            _mm256_setr_epi64x(step(0), step(1), step(2), step(3)),
        );
        let mut add = |bits, wanted| {
            let keyed = _mm256_and_si256(_mm256_xor_si256(bits, keys), wanted);
            let shares = _mm256_mul_epu32(keyed, _mm256_srli_epi64::<32>(keyed));
            let is_odd = _mm256_cmpeq_epi64(_mm256_andnot_si256(bits, all(exponent)), all(0));
            self.sums = _mm256_add_epi64(self.sums, shares);
            self.odd = _mm256_or_si256(self.odd, is_odd);
            keys = _mm256_add_epi64(keys, all(KEY_STEP.wrapping_mul(4)));
        };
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
    }
}

impl Sums for Avx2 {
    #[inline(always)]
    fn add(&mut self, values: &[u64], exponent: u64, index: u64) {
        // SAFETY: the processor has the feature.
        unsafe { self.add_vectors(values, exponent, index) }
    }

    #[inline(always)]
    fn total(self) -> Option<u64> {
        // SAFETY: any bits are words.
        let [sums, odd] =
            unsafe { transmute::<[__m256i; 2], [[u64; 4]; 2]>([self.sums, self.odd]) };
        (odd == [0; 4]).then(|| sums.into_iter().fold(0, u64::wrapping_add))
    }
}

/// It exists only where the processor has the feature.
struct Avx512 {
    sums: __m512i,
    /// Zero once a value had all the bits of its exponent.
    least: __m512i,
}

impl Avx512 {
    #[target_feature(enable = "avx512f")]
    #[inline]
    fn add_vectors(&mut self, values: &[u64], exponent: u64, index: u64) {
        let all = |number: u64| _mm512_set1_epi64(number as i64);
        let (vectors, rest) = values.as_chunks::<8>();
        let [a, b, c, d, e, f, g, h] = from_fn(step);
        let mut keys = _mm512_add_epi64(all(key(index)), _mm512_setr_epi64(a, b, c, d, e, f, g, h));
        let mut add = |words: &[u64]| {
            let wanted = ((1_u32 << words.len()) - 1) as u8;
            // SAFETY: it reads only these words.
            let bits = unsafe { _mm512_maskz_loadu_epi64(wanted, words.as_ptr().cast()) };
            let keyed = _mm512_maskz_xor_epi64(wanted, bits, keys);
            let shares = _mm512_mul_epu32(keyed, _mm512_srli_epi64::<32>(keyed));
            self.sums = _mm512_add_epi64(self.sums, shares);
            self.least = _mm512_min_epu64(self.least, _mm512_andnot_si512(bits, all(exponent)));
            keys = _mm512_add_epi64(keys, all(KEY_STEP.wrapping_mul(8)));
        };
        for vector in vectors {
            add(vector);
        }
        add(rest);
    }
}

impl Sums for Avx512 {
    #[inline(always)]
    fn add(&mut self, values: &[u64], exponent: u64, index: u64) {
        // SAFETY: the processor has the feature.
        unsafe { self.add_vectors(values, exponent, index) }
    }

    #[inline(always)]
    fn total(self) -> Option<u64> {
        // SAFETY: the processor has the feature.
        unsafe {
            (_mm512_reduce_min_epu64(self.least) > 0)
                .then(|| _mm512_reduce_add_epi64(self.sums) as u64)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Strips<'a>(&'a [Vec<u64>]);

    impl Work for Strips<'_> {
        type Output = Option<u64>;

        fn with(self, mut sums: impl Sums) -> Option<u64> {
            for (index, values) in (0..).zip(self.0) {
                sums.add(values, 0xFF << 23, 100 * index);
            }
            sums.total()
        }
    }

    /// The other tests use only the widest.
    #[test]
    fn narrow_vectors_add_as_plain_code_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in (0..300).filter(|_| is_x86_feature_detected!("avx2")) {
            let strips =
                [(); 3].map(|()| Vec::from_iter((0..rng.usize(..50)).map(|_| rng.u64(..))));
            // SAFETY: the processor has the feature.
            let narrow = Strips(&strips).with(unsafe { Avx2::new() });
            assert_eq!(narrow, Strips(&strips).with(Plain::<false>::default()));
        }
    }
}

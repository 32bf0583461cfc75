//! Compresses a chunk into an LZ4 block, looking only for long repeats.
//!
//! A block stream is nearly all ones and twos, so the five bytes that LZ4's own encoder looks up
//! are found everywhere, and it spends its time on short matches. This one looks up sixteen,
//! because the recorded program waits for it.
//!
//! On the block streams of `bench/kernels`, `lz4_flex` 0.14 took 1.6 to 3.1 times as long (1.4 to
//! 2.7 with its unsafe encoder), and on the call logs of `long_run.c` and `pingpong.c` 1.7 and 19
//! times. The price is size: its blocks were 0.54 to 0.98 times as large as these.

const KEY_LEN: usize = 16;
const TABLE_BITS: u32 = 12;
/// The format wants a block to end with this many literals.
const END_MARGIN: usize = 5;
const MIN_MATCH: usize = 4;
/// After this many failed lookups, the step between them grows by one.
const PATIENCE: usize = 16;

/// Replaces the content of `out` by the block.
pub(super) fn pack(bytes: &[u8], out: &mut Vec<u8>) {
    out.clear();
    let matchable = &bytes[..bytes.len().saturating_sub(END_MARGIN)];
    // Places modulo 2^16, which is as far back as a match can reach.
    let mut last_seen = [0u16; 1 << TABLE_BITS];
    let (mut written, mut at, mut misses) = (0, 0, 0);
    while let Some(key) = key_at(matchable, at) {
        let seen = std::mem::replace(&mut last_seen[slot(key)], at as u16);
        let distance = (at as u16).wrapping_sub(seen);
        let from = at - usize::from(distance);
        if distance == 0 || key_at(matchable, from) != Some(key) {
            at += 2 + misses / PATIENCE;
            misses += 1;
            continue;
        }
        let start = at;
        at += KEY_LEN + common_prefix(&matchable[at + KEY_LEN..], &matchable[from + KEY_LEN..]);
        let extra = at - start - MIN_MATCH;
        put_literals(out, &bytes[written..start], extra);
        out.extend_from_slice(&distance.to_le_bytes());
        put_rest_of_len(out, extra);
        (written, misses) = (at, 0);
    }
    put_literals(out, &bytes[written..], 0);
}

#[inline]
fn key_at(bytes: &[u8], at: usize) -> Option<u128> {
    Some(u128::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

#[inline]
fn slot(key: u128) -> usize {
    let folded = (key as u64).rotate_left(2).wrapping_add((key >> 64) as u64);
    (folded.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - TABLE_BITS)) as usize
}

/// May fall short in the last 32 bytes.
#[inline]
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut len = 0;
    for (a, b) in a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0) {
        if a != b {
            let equal_bits = |at| {
                let [a, b] = [a, b].map(|block| key_at(block, at).unwrap_or(0));
                (a ^ b).trailing_zeros() as usize
            };
            let (low, high) = (equal_bits(0), equal_bits(16));
            return len + (low + high * (low / 128)) / 8;
        }
        len += 32;
    }
    len
}

/// Starts a sequence whose match is `extra` bytes longer than the shortest.
#[inline]
fn put_literals(out: &mut Vec<u8>, literals: &[u8], extra: usize) {
    out.push((literals.len().min(15) << 4 | extra.min(15)) as u8);
    if !literals.is_empty() {
        put_rest_of_len(out, literals.len());
        out.extend_from_slice(literals);
    }
}

/// What a sequence's first byte could not hold of `len`.
#[inline]
fn put_rest_of_len(out: &mut Vec<u8>, len: usize) {
    if let Some(mut rest) = len.checked_sub(15) {
        while rest >= 255 {
            out.push(255);
            rest -= 255;
        }
        out.push(rest as u8);
    }
}

#[cfg(test)]
mod tests {
    use super::pack;

    /// Noise, and copies from up to twice as far back as a match can reach.
    fn repetitive(random: &mut fastrand::Rng, len: usize) -> Vec<u8> {
        let (mut bytes, alphabet) = (vec![1], random.u8(2..));
        while bytes.len() < len {
            let [noise, copied, reach] = [9, 12, 18].map(|bits| 1 << random.u32(..bits));
            bytes.extend((0..random.usize(..noise)).map(|_| random.u8(..alphabet)));
            let distance = random.usize(1..=bytes.len().min(reach));
            (0..random.usize(..copied)).for_each(|_| bytes.push(bytes[bytes.len() - distance]));
        }
        bytes.truncate(len);
        bytes
    }

    #[test]
    fn a_stock_decoder_gives_the_bytes_back() {
        let (mut random, mut block) = (fastrand::Rng::with_seed(1), Vec::new());
        for len in (0..600).chain((1..40).map(|n| n * 7919)) {
            let bytes = repetitive(&mut random, len);
            pack(&bytes, &mut block);
            assert!(lz4_flex::block::decompress(&block, len).unwrap() == bytes);
        }
    }

    #[test]
    fn a_loop_shrinks_to_almost_nothing() {
        for period in [1, 2, 3, 7, 100, 1001] {
            let mut random = fastrand::Rng::with_seed(period);
            let body: Vec<_> = (0..period).map(|_| random.u8(1..3)).collect();
            let (bytes, mut block) = (body.repeat((1 << 18) / body.len()), Vec::new());
            pack(&bytes, &mut block);
            assert!(block.len() < bytes.len() / 50, "{period}: {}", block.len());
        }
    }
}

//! How far two block streams have the same tokens, though two builds give a function two ids.

use crate::token;

/// How many bytes are equal, but for the entries of functions whose ids `are_twins`.
pub fn same(bytes: [&[u8]; 2], are_twins: impl Fn([u64; 2]) -> bool) -> usize {
    let mut len = 0;
    loop {
        len += common_prefix(&bytes[0][len..], &bytes[1][len..]);
        match entries_around(bytes, len, &are_twins) {
            Some(start) => len = start + token::len(token::ENTRY),
            None => return len,
        }
    }
}

/// The start of two entries that differ from this byte on, and whose ids `fit`. An id is a hash
/// of 56 bits, so no other token holds one by chance.
#[inline]
pub fn entries_around(
    bytes: [&[u8]; 2],
    at: usize,
    fit: impl Fn([u64; 2]) -> bool,
) -> Option<usize> {
    let id = |bytes: &[u8], at: usize| {
        let word = u64::from_le_bytes(*bytes[at..].first_chunk()?);
        (word as u8 == token::ENTRY).then_some(word >> 8)
    };
    (at.saturating_sub(7)..at).rfind(|&start| {
        let ids = id(bytes[0], start).zip(id(bytes[1], start));
        ids.is_some_and(|(own, other)| own != other && fit([own, other]))
    })
}

#[inline]
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    if a.first() != b.first() {
        return 0;
    }
    let whole = 16 * equal_items(a.as_chunks::<16>().0, b.as_chunks::<16>().0);
    whole + equal_items(&a[whole..], &b[whole..])
}

#[inline]
fn equal_items<T: PartialEq>(a: &[T], b: &[T]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

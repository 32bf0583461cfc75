//! What a run keeps of a watched array: one rank's share, in a form that shares can be added.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::floats::quietly;
use crate::values::{Element, Summary, Sums};

/// A longer name is cut.
pub const MAX_NAME: usize = 256;
/// Each piece is read four times, so it must stay in the cache.
const PIECE_LEN: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub is_float: bool,
    pub count: u64,
    /// A hash of the elements in their order.
    pub ordered: u64,
    /// A sum of their mixed bits, which is the same however they are ordered or spread over ranks.
    pub unordered: u64,
    /// Integers are taken as floats here.
    pub summary: Summary,
    /// Of the finite ones. It shows an error that the sum conserves, such as a wrong flux.
    pub squares: f64,
}

impl Share {
    pub fn of(element: Element, bytes: &[u8]) -> Self {
        quietly(|| Self::add_up(element, bytes))
    }

    fn add_up(element: Element, bytes: &[u8]) -> Self {
        let mut squares = 0.0;
        let (mut ordered, mut unordered, mut sums) = (Xxh3Default::new(), 0_u64, Sums::default());
        for piece in bytes.chunks(PIECE_LEN) {
            ordered.update(piece);
            unordered = unordered.wrapping_add(match element.size() {
                8 => sum_of_mixed(piece, u64::from_le_bytes),
                _ => sum_of_mixed(piece, |bytes| u32::from_le_bytes(bytes).into()),
            });
            sums.add(element, piece);
            squares += match element {
                Element::F64 => sum_of_squares(piece, f64::from_le_bytes),
                Element::F32 => sum_of_squares(piece, |bytes| f32::from_le_bytes(bytes).into()),
                _ => 0.0,
            };
        }
        Self {
            is_float: element.is_float(),
            count: (bytes.len() / element.size()) as u64,
            ordered: ordered.digest(),
            unordered,
            summary: sums.finish(),
            squares,
        }
    }
}

fn sum_of_mixed<const N: usize>(piece: &[u8], read: impl Fn([u8; N]) -> u64) -> u64 {
    let words = piece.as_chunks().0.iter().map(|bytes| mix(read(*bytes)));
    words.fold(0, u64::wrapping_add)
}

fn sum_of_squares<const N: usize>(piece: &[u8], read: impl Fn([u8; N]) -> f64) -> f64 {
    let square = |bytes: &[u8; N]| {
        Some(read(*bytes).powi(2))
            .filter(|it| it.is_finite())
            .unwrap_or(0.0)
    };
    // Independent lanes, so that the loop vectorises.
    let ((rows, left), mut lanes) = (piece.as_chunks().0.as_chunks::<8>(), [0.0; 8]);
    for row in rows {
        (lanes.iter_mut().zip(row)).for_each(|(lane, bytes)| *lane += square(bytes));
    }
    lanes.into_iter().chain(left.iter().map(square)).sum()
}

/// Every bit reaches both halves of a product, so two changes do not cancel in a sum.
pub fn mix(word: u64) -> u64 {
    let product = u128::from(word ^ 0x9E37_79B9_7F4A_7C15) * 0xD6E8_FEB8_6659_FD93;
    product as u64 ^ (product >> 64) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(numbers: &[f64]) -> Share {
        Share::of(
            Element::F64,
            &Vec::from_iter(numbers.iter().flat_map(|it| it.to_le_bytes())),
        )
    }

    #[test]
    fn the_unordered_sum_ignores_the_layout_and_sees_changes_that_cancel() {
        let numbers = Vec::from_iter((1..5000).map(|it| f64::from(it).sin()));
        let (whole, (left, right)) = (share(&numbers), numbers.split_at(1234));
        assert_eq!(
            share(right).unordered.wrapping_add(share(left).unordered),
            whole.unordered
        );
        assert_ne!(share(&[right, left].concat()).ordered, whole.ordered);
        for at in 1..numbers.len() {
            let [first, other] = [numbers[0], numbers[at]];
            let before = share(&[first, other]).unordered;
            assert_ne!(share(&[-first, -other]).unordered, before);
            assert_ne!(
                share(&[first.next_up(), other.next_down()]).unordered,
                before
            );
        }
    }
}

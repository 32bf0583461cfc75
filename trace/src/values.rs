//! The numbers in what a rank sends, and in the results of its collectives.
//!
//! They have a stream of their own, which a comparison reads only where hashes differ.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::floats::quietly;
use crate::stream::Record;

/// A payload of up to this many bytes is kept whole.
pub const MAX_WHOLE: usize = 64;
const LANES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Element {
    F64,
    F32,
    I64,
    I32,
    U64,
    U32,
}

impl Element {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F64 | Self::F32)
    }

    pub fn size(self) -> usize {
        match self {
            Self::F64 | Self::I64 | Self::U64 => 8,
            Self::F32 | Self::I32 | Self::U32 => 4,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The index of the call that hashed the payload, or an earlier one if threads made calls.
    pub call: u64,
    #[serde(with = "postcard::fixint::le")]
    pub hash: u64,
    pub values: Values,
}

impl Record for Entry {
    const MAX_LEN: usize = 128;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Values {
    /// The elements' bytes, little-endian.
    Whole(Element, SmallVec<[u8; MAX_WHOLE]>),
    Summary(Summary),
}

impl Values {
    /// The floating-point numbers of a payload that is kept whole.
    pub fn floats(&self) -> impl Iterator<Item = f64> {
        let bytes_of = |wanted| match self {
            Self::Whole(element, bytes) if *element == wanted => &bytes[..],
            _ => &[],
        };
        let doubles = bytes_of(Element::F64)
            .as_chunks()
            .0
            .iter()
            .map(|it| f64::from_le_bytes(*it));
        let singles = bytes_of(Element::F32)
            .as_chunks()
            .0
            .iter()
            .map(|it| f32::from_le_bytes(*it));
        doubles.chain(singles.map(f64::from))
    }

    /// How many are NaN or infinite.
    pub fn not_finite(&self) -> u64 {
        match self {
            Self::Summary(summary) => summary.not_finite,
            Self::Whole(..) => self.floats().filter(|it| !it.is_finite()).count() as u64,
        }
    }
}

/// Of many floating-point numbers. All but the last field leave out NaN and infinity.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub sum: f64,
    /// The sum of absolute values, against which a sum that cancels is measured.
    pub magnitude: f64,
    /// A sum with weights from 0 to 1 that fall along the payload, so that it shows the order.
    pub moment: f64,
    pub minimum: f64,
    pub maximum: f64,
    pub not_finite: u64,
}

/// Takes a payload piece by piece. Each piece holds whole elements.
pub enum Collector {
    Whole(Element, SmallVec<[u8; MAX_WHOLE]>),
    Sums(Element, Sums),
}

impl Collector {
    /// `None` if a payload of this length keeps no values.
    #[inline]
    pub fn new(element: Element, bytes: u64) -> Option<Self> {
        match bytes {
            0 => None,
            _ if bytes <= MAX_WHOLE as u64 => Some(Self::Whole(element, SmallVec::new())),
            _ => (element.is_float()).then(|| Self::Sums(element, Sums::default())),
        }
    }

    #[inline]
    pub fn add(&mut self, piece: &[u8]) {
        match self {
            Self::Whole(_, bytes) => bytes.extend_from_slice(piece),
            Self::Sums(element, sums) => quietly(|| sums.add(*element, piece)),
        }
    }

    #[inline]
    pub fn finish(self) -> Values {
        match self {
            Self::Whole(element, bytes) => Values::Whole(element, bytes),
            Self::Sums(_, sums) => Values::Summary(quietly(|| sums.finish())),
        }
    }
}

/// Independent lanes, so that the loop vectorises.
#[derive(Clone, Copy)]
pub struct Sums {
    sum: [f64; LANES],
    magnitude: [f64; LANES],
    /// The sum of the sums so far.
    moment: [f64; LANES],
    minimum: [f64; LANES],
    maximum: [f64; LANES],
    rows: u64,
    not_finite: u64,
}

impl Default for Sums {
    fn default() -> Self {
        Self {
            sum: [0.0; _],
            magnitude: [0.0; _],
            moment: [0.0; _],
            minimum: [f64::INFINITY; _],
            maximum: [f64::NEG_INFINITY; _],
            rows: 0,
            not_finite: 0,
        }
    }
}

impl Sums {
    #[inline]
    pub(crate) fn add(&mut self, element: Element, piece: &[u8]) {
        match element {
            Element::F64 => self.add_each(piece, f64::from_le_bytes),
            Element::F32 => self.add_each(piece, |bytes| f32::from_le_bytes(bytes).into()),
            Element::I64 | Element::U64 => {
                self.add_each(piece, |bytes| i64::from_le_bytes(bytes) as f64)
            }
            Element::I32 | Element::U32 => {
                self.add_each(piece, |bytes| i32::from_le_bytes(bytes).into())
            }
        }
    }

    fn add_each<const N: usize>(&mut self, piece: &[u8], read: impl Fn([u8; N]) -> f64) {
        let elements = piece.as_chunks::<N>().0;
        let (rows, mut left) = elements.as_chunks::<LANES>();
        let mut fast = *self;
        for row in rows {
            (0..LANES).for_each(|lane| fast.put(lane, read(row[lane])));
        }
        fast.rows += rows.len() as u64;
        match fast.magnitude.iter().all(|sum| sum.is_finite()) {
            true => *self = fast,
            false => left = elements,
        }
        for row in left.chunks(LANES) {
            self.rows += 1;
            for (lane, value) in row.iter().copied().map(&read).enumerate() {
                match value.is_finite() {
                    true => self.put(lane, value),
                    false => self.not_finite += 1,
                }
            }
        }
    }

    #[inline(always)]
    fn put(&mut self, lane: usize, value: f64) {
        self.sum[lane] += value;
        self.magnitude[lane] += value.abs();
        self.moment[lane] += self.sum[lane];
        let (least, most) = (self.minimum[lane], self.maximum[lane]);
        self.minimum[lane] = if least < value { least } else { value };
        self.maximum[lane] = if most > value { most } else { value };
    }

    pub(crate) fn finish(self) -> Summary {
        let weighted =
            |lane: usize| self.moment[lane] - self.sum[lane] * lane as f64 / LANES as f64;
        Summary {
            sum: self.sum.iter().sum(),
            magnitude: self.magnitude.iter().sum(),
            moment: (0..LANES).map(weighted).sum::<f64>() / self.rows as f64,
            minimum: self.minimum.into_iter().fold(f64::INFINITY, f64::min),
            maximum: self.maximum.into_iter().fold(f64::NEG_INFINITY, f64::max),
            not_finite: self.not_finite,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(numbers: &[f64]) -> Summary {
        let bytes = Vec::from_iter(numbers.iter().flat_map(|it| it.to_le_bytes()));
        let mut collector = Collector::new(Element::F64, bytes.len() as u64).unwrap();
        collector.add(&bytes);
        match collector.finish() {
            Values::Summary(summary) => summary,
            whole => panic!("{whole:?}"),
        }
    }

    #[test]
    fn a_summary_counts_what_is_not_finite_and_sums_the_rest() {
        let mut numbers = Vec::from_iter((1..=11).map(f64::from));
        let plain = summary(&numbers);
        assert_eq!((plain.sum, plain.minimum, plain.maximum), (66.0, 1.0, 11.0));
        (numbers[0], numbers[4], numbers[10]) = (f64::NAN, -5.0, f64::INFINITY);
        let spoilt = summary(&numbers);
        assert_eq!((spoilt.sum, spoilt.magnitude), (44.0, 54.0));
        assert_eq!((spoilt.minimum, spoilt.maximum), (-5.0, 10.0));
        assert_eq!(spoilt.not_finite, 2);
    }

    #[test]
    fn the_moment_shows_any_swap() {
        let numbers = Vec::from_iter((1..=12).map(f64::from));
        for other in 1..numbers.len() {
            let mut swapped = numbers.clone();
            swapped.swap(0, other);
            assert_ne!(summary(&swapped).moment, summary(&numbers).moment);
        }
    }
}

//! The numbers behind two hashes that differ, and how far apart they are.

use std::ops::Range;

use itertools::Itertools;
use provscope_trace::stream::RecordReader;
use provscope_trace::values::{Element, Entry, Summary, Values};
use rustc_hash::FxHashMap;

use crate::align::tolerance::{Size, Tolerance};
use crate::findings::Value;

/// A payload is asked for within this many calls and entries of its hashing.
const REACH: usize = 4096;

/// Reads a rank's values as far as they are asked for.
#[derive(Default)]
pub(in crate::align) struct Lookup {
    entries: Option<RecordReader>,
    /// The call of the latest entry.
    reached: u64,
    /// By hash: the latest entries, and those before them.
    recent: [FxHashMap<u64, Values>; 2],
    damage: Option<String>,
}

impl Lookup {
    pub fn new(entries: Option<RecordReader>) -> Self {
        Self {
            entries,
            ..Self::default()
        }
    }

    /// Reads the rest too, since a damaged run must not pass for whole.
    pub fn damage(&mut self) -> Option<String> {
        self.find(u64::MAX, 0);
        self.damage.take()
    }

    /// Of a payload that was hashed by the call with this index, or shortly before.
    pub fn find(&mut self, call: u64, hash: u64) -> Option<Values> {
        while self.reached <= call
            && let Some(entries) = &mut self.entries
        {
            let entry = entries.next_record().map_err(|it| self.damage = Some(it));
            let Ok(Some(Entry {
                call: at,
                hash,
                values,
            })) = entry
            else {
                self.entries = None;
                break;
            };
            self.reached = at;
            if self.recent[0].len() == REACH {
                self.recent.swap(0, 1);
                self.recent[0].clear();
            }
            if at.saturating_add(REACH as u64) >= call {
                self.recent[0].insert(hash, values);
            }
        }
        self.recent.iter().find_map(|it| it.get(&hash)).cloned()
    }
}

/// Finds a rank's values in any order.
pub struct Index {
    entries: Option<RecordReader>,
    /// The calls whose payloads are at hand.
    window: Range<u64>,
    by_hash: FxHashMap<u64, Values>,
}

impl Index {
    const WINDOW: u64 = 512;

    pub fn new(entries: Option<RecordReader>) -> Self {
        Self {
            entries,
            window: 0..0,
            by_hash: FxHashMap::default(),
        }
    }

    pub fn find(&mut self, call: u64, hash: u64) -> Option<Values> {
        if !self.window.contains(&call) {
            self.window = call.saturating_sub(Self::WINDOW)..call + Self::WINDOW;
            let (from, entries) = (
                self.window.start.saturating_sub(REACH as u64),
                self.entries.as_mut()?,
            );
            entries.seek(|entry: Entry| entry.call < from);
            let all = std::iter::from_fn(|| entries.next_record::<Entry>().ok()?);
            let near = all
                .skip_while(|it| it.call < from)
                .take_while(|it| it.call < self.window.end);
            self.by_hash = near.map(|it| (it.hash, it.values)).collect();
        }
        self.by_hash.get(&hash).cloned()
    }
}

/// One number of each run.
struct Pair {
    name: Name,
    numbers: [Number; 2],
    /// Of a sum: the sum of the absolute values. Else 0.
    scale: f64,
}

enum Name {
    Element(usize),
    Of(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
enum Number {
    Double(f64),
    Single(f32),
    Integer(i128),
}

impl Number {
    fn read(element: Element, bytes: &[u8]) -> Self {
        let mut word = [0; 8];
        word[..bytes.len()].copy_from_slice(bytes);
        let word = u64::from_le_bytes(word);
        match element {
            Element::F64 => Self::Double(f64::from_bits(word)),
            Element::F32 => Self::Single(f32::from_bits(word as u32)),
            Element::I64 => Self::Integer((word as i64).into()),
            Element::I32 => Self::Integer((word as i32).into()),
            Element::U64 | Element::U32 => Self::Integer(word.into()),
        }
    }

    fn float(self) -> f64 {
        match self {
            Self::Double(it) => it,
            Self::Single(it) => it.into(),
            Self::Integer(it) => it as f64,
        }
    }

    /// It reads back exactly.
    fn text(self) -> String {
        match self {
            Self::Double(it) => format!("{it:?}"),
            Self::Single(it) => format!("{it:?}"),
            Self::Integer(it) => it.to_string(),
        }
    }
}

impl Pair {
    fn size(&self) -> Size {
        Size::of(self.numbers[0].float(), self.numbers[1].float(), self.scale)
    }
}

/// The numbers that differ. `None` if the two cannot be compared.
fn differing(values: &[Values; 2]) -> Option<Vec<Pair>> {
    match values {
        [Values::Whole(element, a), Values::Whole(other, b)]
            if element == other && a.len() == b.len() =>
        {
            let both = a
                .chunks_exact(element.size())
                .zip(b.chunks_exact(element.size()));
            let pairs = both
                .enumerate()
                .filter(|(_, (a, b))| a != b)
                .map(|(at, (x, y))| Pair {
                    name: if a.len() == x.len() {
                        Name::Of("value")
                    } else {
                        Name::Element(at)
                    },
                    numbers: [x, y].map(|bytes| Number::read(*element, bytes)),
                    scale: 0.0,
                });
            Some(pairs.collect())
        }
        [Values::Summary(a), Values::Summary(b)] => {
            let pair = |name, scale, field: fn(&Summary) -> f64| Pair {
                name: Name::Of(name),
                numbers: [a, b].map(|it| Number::Double(field(it))),
                scale,
            };
            let magnitude = a.magnitude.max(b.magnitude);
            let pairs = [
                Pair {
                    name: Name::Of("count of NaN and Inf"),
                    numbers: [a, b].map(|it| Number::Integer(it.not_finite.into())),
                    scale: 0.0,
                },
                pair("sum", magnitude, |it| it.sum),
                pair("minimum", a.maximum.abs(), |it| it.minimum),
                pair("maximum", a.minimum.abs(), |it| it.maximum),
                pair("sum of magnitudes", magnitude, |it| it.magnitude),
                pair("weighted sum", magnitude, |it| it.moment),
            ];
            Some(
                pairs
                    .into_iter()
                    .filter(|it| it.numbers[0] != it.numbers[1])
                    .collect(),
            )
        }
        _ => None,
    }
}

pub(in crate::align) struct Distance {
    /// The largest difference. `None` for integers, which are equal or not.
    pub size: Option<Size>,
    pub is_tolerated: bool,
}

/// Of two payloads of so many bytes each.
pub(in crate::align) fn distance(
    values: &[Values; 2],
    bytes: u64,
    tolerance: Option<Tolerance>,
) -> Option<Distance> {
    let pairs = differing(values)?;
    let are_floats = !matches!(values[0], Values::Whole(element, _) if !element.is_float());
    let admits = |tolerance: Tolerance, pair: &Pair| {
        let [a, b] = pair.numbers;
        let is_sum = matches!(pair.name, Name::Of(name) if name.contains("sum"));
        let count = if is_sum { bytes as f64 / 8.0 } else { 1.0 };
        !matches!(a, Number::Integer(_))
            && tolerance.admits(a.float(), b.float(), pair.scale, count)
    };
    Some(Distance {
        size: are_floats.then(|| {
            pairs
                .iter()
                .map(Pair::size)
                .fold(Size::default(), Size::max)
        }),
        is_tolerated: tolerance.is_some_and(|it| pairs.iter().all(|pair| admits(it, pair))),
    })
}

/// The numbers that differ, for a report.
pub fn named(values: &[Values; 2]) -> Vec<Value> {
    let value = |pair: Pair| Value {
        relative: (!matches!(pair.numbers[0], Number::Integer(_))).then(|| pair.size().relative),
        name: match pair.name {
            Name::Element(at) => format!("[{at}]"),
            Name::Of(name) => name.to_owned(),
        },
        ulps: None,
        a: pair.numbers[0].text(),
        b: pair.numbers[1].text(),
    };
    differing(values).into_iter().flatten().map(value).collect()
}

/// All of a small payload, or what is kept of a large one.
pub fn text(values: &Values) -> String {
    match values {
        Values::Whole(element, bytes) => {
            let numbers = bytes.chunks_exact(element.size());
            numbers
                .map(|it| Number::read(*element, it).text())
                .join(" ")
        }
        Values::Summary(it) => format!(
            "sum {:?}, from {:?} to {:?}",
            it.sum, it.minimum, it.maximum
        ),
    }
}

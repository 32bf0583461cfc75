//! The floating-point values that code built with `--values` computes, and what a run keeps of them.
//!
//! That code appends an [`Entry`] for each value to a buffer of its thread's, or a [`Strip`] for many.
//! The recorder folds them into [`Digest`]s, and keeps them one by one only in the [`Window`]s that
//! it is asked for.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// What instrumented code writes for one value.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Entry {
    /// Those of a `float` are in the low half.
    pub bits: u64,
    /// A [`Site`], and above it the low bits of the cursor in the block stream.
    pub word: u64,
}

/// The values of some iterations of a counted loop. With no word for each, the loop still vectorises.
///
/// It starts like an [`Entry`], with the number of earlier iterations in place of the bits, and a [`Strip::word`] in place of the site.
#[derive(Clone, Copy)]
pub struct Strip<'a> {
    pub last_iteration: u64,
    /// The word of each value of an iteration, without the cursor.
    pub sites: &'a [u64],
    pub bits: &'a [u64],
}

pub const SITE_BITS: u32 = 36;
/// The most values that a digest stands for. A stretch is logged whole, so this bounds a log too.
pub const MAX_STRETCH: u64 = 1 << 20;
/// A log has so many values of each line that it was asked for.
pub const MAX_ON_LINE: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Worked out, and stored to memory.
    Stored,
    /// Stored to memory as it was.
    Copied,
    Returned,
    /// The result of a call that may leave traced code.
    Fetched,
    /// Worked out, and given to a local variable.
    Local,
    LocalCopy,
    /// Of a comparison.
    Operand,
}

/// Where in the source a value comes from, in few bits. The map has the rest.
///
/// From the lowest bit up: kind (3), single (1), kernel (1), loop (3), function (8), column (7), line (13).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site(u64);

const LINES: u32 = 1 << 13;
const LAST_COLUMN: u32 = 127;

/// Values that are digested apart, so that a measured time spoils no other digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Channel {
    /// In loops that only compute.
    Kernels,
    /// From untraced code, with no clock read just before.
    Libraries,
    Others,
    /// In parallel regions. Their order does not count.
    Teams,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct When {
    /// In the main thread's block stream. In a parallel region, that of the region's start.
    pub offset: u64,
    /// Of the counted loop whose count is at that offset. It is 0 before the loop.
    pub iteration: u64,
}

/// When a value was made, and where.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub when: When,
    pub site: Site,
}

/// Stands for a stretch of one channel's values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    pub channel: Channel,
    /// How many MPI calls came before, polls and clocks aside. No stretch spans such a call.
    pub interval: u64,
    pub count: u64,
    /// Of a lone value outside a team, its bits.
    pub hash: u64,
    /// The first value and the last.
    pub ends: [Mark; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Logged {
    pub mark: Mark,
    pub bits: u64,
    /// The OpenMP thread's number, in a parallel region.
    pub thread: Option<u16>,
}

/// Part of a rank's run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub rank: u32,
    /// Both belong to it.
    pub ends: [When; 2],
    /// Whether the values of kernels are wanted too.
    pub has_kernels: bool,
}

impl<'a> Strip<'a> {
    pub const MAX_SITES: usize = 31;
    const MAX_VALUES: usize = 1024;
    pub const MAX_BYTES: usize = size_of::<Entry>() + 8 * (Self::MAX_SITES + Self::MAX_VALUES);
    /// Where in the word the number of iterations goes.
    pub const ITERATIONS_SHIFT: u32 = 8;
    /// No [`Kind`] has this number.
    const KIND: u64 = 7;

    pub fn word(sites: usize) -> u64 {
        (sites as u64) << 3 | Self::KIND
    }

    /// Of the word with this index, among the sites and then the values.
    pub fn offset(index: usize) -> usize {
        size_of::<Entry>() + 8 * index
    }

    /// Whole vectors of any width, so that only a loop's last strip has a remainder.
    pub fn max_iterations(sites: usize) -> usize {
        Self::MAX_VALUES / sites / 32 * 32
    }

    #[inline]
    pub fn starts_with(word: u64) -> bool {
        word & 7 == Self::KIND
    }

    /// That of all its sites, if they have one precision.
    #[inline]
    pub fn exponent(&self) -> Option<u64> {
        let mut exponents = self.sites.iter().map(|it| Site::of_word(*it).exponent());
        exponents
            .next()
            .filter(|first| exponents.all(|it| it == *first))
    }

    /// Takes it off the front of `words`, which are those after its first two.
    #[inline]
    pub fn split_off(first: Entry, words: &mut &'a [u64]) -> Option<Self> {
        let word = Site::of_word(first.word).0 as usize;
        let sites = words.split_off(..word >> 3 & Self::MAX_SITES)?;
        let iterations = word >> Self::ITERATIONS_SHIFT;
        Some(Self {
            last_iteration: first.bits.saturating_add(iterations as u64),
            sites,
            bits: words.split_off(..iterations * sites.len())?,
        })
    }
}

impl When {
    pub const NEVER: Self = Self::until(u64::MAX);

    pub const fn at(offset: u64) -> Self {
        Self {
            offset,
            iteration: 0,
        }
    }

    /// The last moment before the token at this offset is written.
    pub const fn until(offset: u64) -> Self {
        Self {
            offset,
            iteration: u64::MAX,
        }
    }
}

impl Site {
    /// The bits that give the precision, and whether the value is digested.
    pub const TREATMENT: u64 = 0xC;
    /// Those that tell most loops and functions apart.
    pub const LOOP: u64 = 0xFFE0;

    /// `kernel` numbers the loop within the function, if that loop only computes.
    pub fn new(
        function: &str,
        (line, column): (u32, u32),
        kind: Kind,
        is_single: bool,
        kernel: Option<usize>,
    ) -> Self {
        let fields = [
            (u64::from(line % LINES), 23),
            (column.min(LAST_COLUMN).into(), 16),
            (tag(function), 8),
            (kernel.unwrap_or(0) as u64 % 8, 5),
            (kernel.is_some().into(), 4),
            (is_single.into(), 3),
            (kind as u64, 0),
        ];
        Self(fields.iter().map(|(value, shift)| value << shift).sum())
    }

    #[inline]
    pub fn of_word(word: u64) -> Self {
        Self(word & ((1 << SITE_BITS) - 1))
    }

    pub fn word(self) -> u64 {
        self.0
    }

    #[inline]
    pub fn kind(self) -> Kind {
        use Kind::*;
        [
            Stored, Copied, Returned, Fetched, Local, LocalCopy, Operand, Operand,
        ][self.0 as usize % 8]
    }

    #[inline]
    pub fn is_single(self) -> bool {
        self.0 >> 3 & 1 == 1
    }

    #[inline]
    pub fn is_in_kernel(self) -> bool {
        self.0 >> 4 & 1 == 1
    }

    /// Locals come and go with harmless edits, so only a log has them, and operands.
    #[inline]
    pub fn is_digested(self) -> bool {
        self.0 % 8 < Kind::Local as u64
    }

    /// Whether it neither is digested nor can be the first NaN.
    pub fn is_only_logged(self) -> bool {
        !self.is_digested() && !self.kind().computes()
    }

    /// The bits in which another site must agree, to go to the same [`Channel`]. `None` if that
    /// depends on what came before.
    #[inline]
    pub fn channel_mask(self) -> Option<u64> {
        match self.is_in_kernel() {
            true => Some(0x10),
            false => matches!(self.kind(), Kind::Stored | Kind::Copied).then_some(0x16),
        }
    }

    pub fn is_operand(self) -> bool {
        self.kind() == Kind::Operand
    }

    #[inline]
    pub fn is_in_loop_of(self, other: Self) -> bool {
        (self.0 ^ other.0) & Self::LOOP == 0
    }

    /// What another build of the same line gives it too.
    pub fn without_details(self) -> Self {
        Self(self.0 & !0x7F_00F9)
    }

    /// The same for all values of one line of a function.
    #[inline]
    pub fn line(self) -> Self {
        Self(self.0 & !0x7F_00FF)
    }

    pub fn column(self) -> u32 {
        (self.0 >> 16) as u32 & LAST_COLUMN
    }

    /// How far its column is from these.
    pub fn distance_to(self, columns: RangeInclusive<u32>) -> u32 {
        let [first, last] = [columns.start(), columns.end()].map(|it| LAST_COLUMN.min(*it));
        self.column()
            .abs_diff(self.column().clamp(first, last.max(first)))
    }

    pub fn may_be_in(self, function: &str) -> bool {
        self.0 >> 8 & 0xFF == tag(function)
    }

    pub fn may_be_on(self, line: u32) -> bool {
        self.0 >> 23 == u64::from(line % LINES)
    }

    /// NaNs differ in their sign from one level of optimisation to the next, so all become one.
    #[inline]
    pub fn canonical(self, bits: u64) -> u64 {
        let exponent = self.exponent();
        if self.is_nan(bits) {
            exponent | 1
        } else {
            bits
        }
    }

    #[inline]
    pub fn is_nan(self, bits: u64) -> bool {
        let (exponent, fraction) = (self.exponent(), (1 << self.exponent().trailing_zeros()) - 1);
        bits & exponent == exponent && bits & fraction != 0
    }

    /// The bits that are all set in a NaN or Inf.
    #[inline]
    pub fn exponent(self) -> u64 {
        match self.is_single() {
            true => f32::INFINITY.to_bits().into(),
            false => f64::INFINITY.to_bits(),
        }
    }

    /// For readers alone, since a conversion may trap in the user's process.
    pub fn number(self, bits: u64) -> f64 {
        match self.is_single() {
            true => f32::from_bits(bits as u32).into(),
            false => f64::from_bits(bits),
        }
    }
}

/// What follows a dot is the compiler's own, and readers renumber it.
fn tag(function: &str) -> u64 {
    let own = function.split('.').next().unwrap_or_default();
    xxhash_rust::xxh3::xxh3_64(own.as_bytes()) & 0xFF
}

impl Kind {
    pub fn of_store(is_local: bool, is_new: bool) -> Self {
        match (is_local, is_new) {
            (false, true) => Self::Stored,
            (false, false) => Self::Copied,
            (true, true) => Self::Local,
            (true, false) => Self::LocalCopy,
        }
    }

    /// Whether the value is new here.
    #[inline]
    pub fn computes(self) -> bool {
        matches!(self, Self::Stored | Self::Fetched | Self::Local)
    }
}

impl Window {
    pub fn wants(&self, mark: Mark) -> bool {
        (self.ends[0]..=self.ends[1]).contains(&mark.when)
            && (self.has_kernels || !mark.site.is_in_kernel())
    }
}

//! Reads a buffer of values, and hashes many at once.
//!
//! Nothing here computes in floating point, which could trap or set the program's flags.

use std::hint::select_unpredictable;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use provscope_trace::computed::{Entry, Logged, Mark, SITE_BITS, Site, Strip, When};
use provscope_trace::hooks;

use super::stream::CAPACITY;
use super::thread;

const GROUP: usize = 32;
const KEY_STEP: u64 = 0x9E37_79B9_7F4A_7C15;

/// Where in the main thread's stream the latest parallel region began.
pub static REGION: AtomicU64 = AtomicU64::new(0);

/// Entries and strips that were all written beside one buffer of tokens.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub words: &'a [u64],
    pub stream: u32,
    /// The cell at the start of that buffer.
    pub start: hooks::Cell,
    /// The thread's number, while it works for a team.
    pub team: Option<u16>,
}

/// Values that follow each other, as part of a stretch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    pub count: u64,
    pub hash: u64,
    pub last: Mark,
}

/// What a stretch has, and what it can take without ending.
#[derive(Clone, Copy)]
pub struct Room {
    pub count: u64,
    /// That of its last value.
    pub site: Site,
    /// Up to the first count it takes any values of its channel, and up to the second those of the same loop.
    pub limits: [u64; 2],
}

/// Calls a function that is inlined into a copy with wider vectors, where the processor has them.
macro_rules! with_wide_vectors {
    ($work:expr) => {{
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            #[target_feature(enable = "avx2")]
            fn wide<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: the processor has the feature.
            return unsafe {
                wide(
                    #[inline(always)]
                    || $work,
                )
            };
        }
        $work
    }};
}

impl<'a> Batch<'a> {
    /// Takes the next entry off the front, with the strip that it starts, if any.
    #[inline]
    pub fn pop(&mut self) -> Option<(Entry, Option<Strip<'a>>)> {
        let &[bits, word] = self.words.split_off(..2)?.first_chunk()?;
        let entry = Entry { bits, word };
        let strip = match Strip::starts_with(word) {
            true => Some(Strip::split_off(entry, &mut self.words)?),
            false => None,
        };
        Some((entry, strip))
    }

    pub fn values(mut self) -> impl Iterator<Item = Logged> {
        std::iter::from_fn(move || self.pop()).flat_map(move |(entry, strip)| {
            let when = self.when(entry.word);
            (0..strip.map_or(1, |it| it.bits.len())).map_while(move |at| match &strip {
                Some(strip) => Some(self.in_strip(when?, strip, at)),
                None => self.value(entry),
            })
        })
    }

    /// How far into the buffer of tokens the cursor was. It is outside while the thread is muted.
    #[inline(always)]
    fn used(&self, word: u64) -> u64 {
        word.wrapping_sub((self.start.cursor as u64) << SITE_BITS) >> SITE_BITS
    }

    /// `None` for what was made while the thread was muted.
    #[inline]
    pub fn when(&self, word: u64) -> Option<When> {
        (self.used(word) < CAPACITY as u64).then(|| match self.team {
            Some(_) => When::at(REGION.load(Relaxed)),
            None => When::at(thread::offset(self.start) + self.used(word)),
        })
    }

    #[inline]
    pub fn value(&self, entry: Entry) -> Option<Logged> {
        Some(self.logged(self.when(entry.word)?, entry))
    }

    #[inline]
    pub fn in_strip(&self, when: When, strip: &Strip, at: usize) -> Logged {
        let (sites, later) = (strip.sites.len(), strip.bits.len() - 1 - at);
        let when = self.in_iteration(when, strip.last_iteration - (later / sites) as u64);
        let (bits, word) = (strip.bits[at], strip.sites[at % sites]);
        self.logged(when, Entry { bits, word })
    }

    #[inline]
    fn in_iteration(&self, when: When, iteration: u64) -> When {
        let iteration = if self.team.is_none() { iteration } else { 0 };
        When { iteration, ..when }
    }

    #[inline]
    fn logged(&self, when: When, entry: Entry) -> Logged {
        let site = Site::of_word(entry.word);
        Logged {
            mark: Mark { when, site },
            bits: site.canonical(entry.bits),
            thread: self.team,
        }
    }

    /// Takes entries and strips off the front while they are finite, and either fit the stretch or
    /// are never digested.
    pub fn take_run(&mut self, room: Room) -> Option<Run> {
        with_wide_vectors!(self.take_run_inline(room))
    }

    #[inline(always)]
    fn take_run_inline(&mut self, room: Room) -> Option<Run> {
        let (mut words, [any, most]) = (self.words, room.limits);
        let (mut count, mut hash, mut last, mut iteration) =
            (room.count, 0_u64, room.site.word(), 0);
        let mut until_group = 0;
        while let Some((&[bits, word], mut rest)) = words.split_first_chunk() {
            let fits = |site: Site| {
                let is_near = site.scope() == Site::of_word(last).scope();
                site.shares_channel(room.site) & (count < select_unpredictable(is_near, most, any))
            };
            if Strip::starts_with(word) {
                let Some(strip) = Strip::split_off(Entry { bits, word }, &mut rest) else {
                    break;
                };
                if let Some(site) = strip.sites.last().filter(|_| !strip.bits.is_empty()) {
                    let is_plain = fits(Site::of_word(*site))
                        && count + strip.bits.len() as u64 <= most
                        && self.used(word) < CAPACITY as u64;
                    let Some(sum) = is_plain
                        .then(|| self.hash_strip_inline(&strip, count))
                        .flatten()
                    else {
                        break;
                    };
                    (count, hash) = (count + strip.bits.len() as u64, hash.wrapping_add(sum));
                    (last, iteration) =
                        (word >> SITE_BITS << SITE_BITS | site, strip.last_iteration);
                }
                (words, until_group) = (rest, GROUP);
                continue;
            }
            if until_group == 0 {
                let group = words
                    .as_chunks()
                    .0
                    .first_chunk()
                    .filter(|_| count + GROUP as u64 <= most);
                if let Some(sum) = group.and_then(|it| self.hash_group(it, last, count)) {
                    (count, hash) = (count + GROUP as u64, hash.wrapping_add(sum));
                    (last, iteration, words) = (words[2 * GROUP - 1], 0, &words[2 * GROUP..]);
                    continue;
                }
                until_group = GROUP;
            }
            let site = Site::of_word(word);
            let is_digested = site.is_digested();
            if self.is_odd([bits, word], site.exponent()) | (is_digested & !fits(site)) {
                break;
            }
            // Comparisons come between stores in no pattern that a branch would predict.
            let added = (hash.wrapping_add(self.share(count, bits)), word, 0);
            (hash, last, iteration) =
                select_unpredictable(is_digested, added, (hash, last, iteration));
            (words, count, until_group) = (rest, count + u64::from(is_digested), until_group - 1);
        }
        self.words = words;
        (count > room.count).then_some(())?;
        Some(Run {
            count: count - room.count,
            hash,
            last: Mark {
                when: self.in_iteration(self.when(last)?, iteration),
                site: Site::of_word(last),
            },
        })
    }

    /// Whether it is not finite, or was made while the thread was muted.
    #[inline(always)]
    fn is_odd(&self, [bits, word]: [u64; 2], exponent: u64) -> bool {
        (!bits & exponent == 0) | (self.used(word) >= CAPACITY as u64)
    }

    /// `None` unless all are like the entry with the word `like`. It has no branch, so that it is vectorised.
    #[inline(always)]
    fn hash_group(&self, group: &[[u64; 2]; GROUP], like: u64, index: u64) -> Option<u64> {
        let unlike = |word: u64| (word ^ like) & Site::SCOPE;
        (self.team.is_none() && unlike(group[0][1]) | unlike(group[GROUP - 1][1]) == 0)
            .then_some(())?;
        let exponent = Site::of_word(like).exponent();
        let (mut misfits, mut sum, mut key) = (0, 0_u64, key(index));
        for &[bits, word] in group {
            misfits |= unlike(word) | u64::from(self.is_odd([bits, word], exponent));
            (sum, key) = (
                sum.wrapping_add(fold(key, bits)),
                key.wrapping_add(KEY_STEP),
            );
        }
        (misfits == 0).then_some(sum)
    }

    /// Its share of a hash, if its first value has this index. `None` unless all are finite and of one precision.
    pub fn hash_strip(&self, strip: &Strip, index: u64) -> Option<u64> {
        with_wide_vectors!(self.hash_strip_inline(strip, index))
    }

    #[inline(always)]
    fn hash_strip_inline(&self, strip: &Strip, index: u64) -> Option<u64> {
        let mut exponents = strip.sites.iter().map(|it| Site::of_word(*it).exponent());
        let exponent = exponents
            .next()
            .filter(|first| exponents.all(|it| it == *first))?;
        // Adding its lowest bit carries out of an exponent that is all ones.
        let lowest = exponent & exponent.wrapping_neg();
        let (mut carries, mut sum, mut key) = (0, 0_u64, key(index));
        for &bits in strip.bits {
            carries |= (bits & exponent) + lowest;
            let share = if self.team.is_some() {
                unordered(bits)
            } else {
                fold(key, bits)
            };
            (sum, key) = (sum.wrapping_add(share), key.wrapping_add(KEY_STEP));
        }
        (carries & (exponent + lowest) == 0).then_some(sum)
    }

    #[inline(always)]
    pub fn share(&self, index: u64, bits: u64) -> u64 {
        match self.team {
            Some(_) => unordered(bits),
            None => fold(key(index), bits),
        }
    }
}

/// Folding twice mixes well enough with no index.
#[inline(always)]
fn unordered(bits: u64) -> u64 {
    fold(key(1), fold(key(0), bits) ^ bits)
}

#[inline(always)]
fn key(index: u64) -> u64 {
    (index + 1).wrapping_mul(KEY_STEP)
}

/// A value's share of a hash. A sum of plain bits would miss two swapped elements, and two
/// flipped signs.
#[inline(always)]
fn fold(key: u64, bits: u64) -> u64 {
    let keyed = bits ^ key;
    (keyed & 0xFFFF_FFFF) * (keyed >> 32)
}

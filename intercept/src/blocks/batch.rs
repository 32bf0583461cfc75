//! Reads a buffer of values, one by one or in runs.
//!
//! Nothing here computes in floating point, which could trap or set the program's flags.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use provscope_trace::computed::{Entry, Logged, Mark, SITE_BITS, Site, Strip, When};
use provscope_trace::hooks;

use super::hash::{self, KEY_STEP, Sums, Work, key};
use super::stream::CAPACITY;
use super::thread;

const GROUP: usize = 16;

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
    pub most: u64,
    /// A value's site must agree with this one in the bits of `mask`.
    pub site: Site,
    pub mask: u64,
}

/// Nothing was taken, since a NaN or an infinity lies somewhere ahead.
#[derive(Debug, PartialEq)]
pub struct SomeNotFinite;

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

    /// Takes entries and strips off the front while they either fit the stretch or are never
    /// digested.
    pub fn take_run(&mut self, room: Room) -> Result<Option<Run>, SomeNotFinite> {
        hash::with_sums(self.team.is_some(), (self, room))
    }

    #[inline(always)]
    fn take_run_with<S: Sums>(
        &mut self,
        room: Room,
        mut sums: S,
    ) -> Result<Option<Run>, SomeNotFinite> {
        let fits = |site: u64| (site ^ room.site.word()) & room.mask == 0;
        let (mut words, mut count, mut hash) = (self.words, room.count, 0_u64);
        let (mut last, mut iteration, mut in_a_row) = (0, 0, 0);
        while let Some((&[bits, word], mut rest)) = words.split_first_chunk() {
            let site = Site::of_word(word);
            if self.used(word) >= CAPACITY as u64 {
                break;
            } else if Strip::starts_with(word) {
                let Some(strip) = Strip::split_off(Entry { bits, word }, &mut rest) else {
                    break;
                };
                if let (len @ 1.., Some(&site)) = (strip.bits.len(), strip.sites.last()) {
                    let has_room = fits(site) && count + len as u64 <= room.most;
                    let Some(exponent) = strip.exponent().filter(|_| has_room) else {
                        break;
                    };
                    sums.add(strip.bits, exponent, count);
                    (count, in_a_row) = (count + len as u64, 0);
                    (last, iteration) =
                        (word >> SITE_BITS << SITE_BITS | site, strip.last_iteration);
                }
            } else if !bits & site.exponent() == 0 {
                break;
            } else if site.is_digested() {
                if !fits(word) || count >= room.most {
                    break;
                }
                hash = hash.wrapping_add(hash::share(S::IN_TEAM, key(count), bits));
                (count, last, iteration, in_a_row) = (count + 1, word, 0, in_a_row + 1);
                // So many in a row are most likely the start of a long loop.
                while in_a_row == GROUP
                    && count + GROUP as u64 <= room.most
                    && let Some(group) = rest.as_chunks().0.first_chunk()
                    && let Some(sum) = self.hash_group(group, word, room.mask, count, S::IN_TEAM)
                {
                    (count, hash) = (count + GROUP as u64, hash.wrapping_add(sum));
                    (last, rest) = (group[GROUP - 1][1], &rest[2 * GROUP..]);
                }
                in_a_row %= GROUP;
            }
            words = rest;
        }
        let hash = hash.wrapping_add(sums.total().ok_or(SomeNotFinite)?);
        self.words = words;
        let when = self.when(last).filter(|_| count > room.count);
        Ok(when.map(|when| Run {
            count: count - room.count,
            hash,
            last: Mark {
                when: self.in_iteration(when, iteration),
                site: Site::of_word(last),
            },
        }))
    }

    /// `None` unless all are treated like the entry with the word `like`, and agree with it in the
    /// bits of `mask`. It has no branch, so that it is vectorised.
    #[inline(always)]
    fn hash_group(
        &self,
        group: &[[u64; 2]; GROUP],
        like: u64,
        mask: u64,
        index: u64,
        in_team: bool,
    ) -> Option<u64> {
        let exponent = Site::of_word(like).exponent();
        let (mut misfits, mut sum, mut key) = (0, 0_u64, key(index));
        for &[bits, word] in group {
            let is_odd = (!bits & exponent == 0) | (self.used(word) >= CAPACITY as u64);
            misfits |= (word ^ like) & (mask | Site::TREATMENT) | u64::from(is_odd);
            (sum, key) = (
                sum.wrapping_add(hash::share(in_team, key, bits)),
                key.wrapping_add(KEY_STEP),
            );
        }
        (misfits == 0).then_some(sum)
    }

    /// If its first value has this index. `None` unless all are finite and of one precision.
    pub fn hash_strip(&self, strip: &Strip, index: u64) -> Option<u64> {
        hash::with_sums(self.team.is_some(), (strip, index))
    }
}

impl Work for (&mut Batch<'_>, Room) {
    type Output = Result<Option<Run>, SomeNotFinite>;

    #[inline(always)]
    fn with(self, sums: impl Sums) -> Self::Output {
        self.0.take_run_with(self.1, sums)
    }
}

impl Work for (&Strip<'_>, u64) {
    type Output = Option<u64>;

    #[inline(always)]
    fn with(self, mut sums: impl Sums) -> Option<u64> {
        let (strip, index) = self;
        sums.add(strip.bits, strip.exponent()?, index);
        sums.total()
    }
}

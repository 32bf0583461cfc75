//! Folds values into digests, and notes those that a log asks for or that are not finite.
//!
//! Where a stretch ends depends only on the values before it and on the MPI calls, so two runs cut
//! theirs alike. Nothing here computes in floating point, which could trap or set the program's flags.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use provscope_trace::computed::{
    Channel, Digest, Entry, Kind, Logged, MAX_ON_LINE, Mark, SITE_BITS, Site,
};
use provscope_trace::hooks;
use provscope_trace::notes::{Note, What};

use super::stream::CAPACITY;
use super::thread;
use crate::session::{self, CALLS, Session};
use crate::sys::process::lock;

/// A stretch is logged whole, so this bounds the log too.
const LONGEST: u64 = 1 << 20;
const MAX_LOGGED: u64 = 3 * LONGEST;
const GROUP: usize = 32;
const KEY_STEP: u64 = 0x9E37_79B9_7F4A_7C15;
/// A thread notes the first NaN and the first Inf of so many statements.
const MAX_NOT_FINITE: usize = 32;

/// Where in the main thread's stream the latest parallel region began.
pub static REGION: AtomicU64 = AtomicU64::new(0);
/// The count and the hash of what teams have computed since the main thread last took them.
static OF_TEAMS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; _];
static LOGGED: AtomicU64 = AtomicU64::new(0);
/// How many values of each wanted line have been logged.
static ON_LINES: Mutex<Vec<usize>> = Mutex::new(Vec::new());
/// How many MPI calls have ended a stretch, or would have.
pub static INTERVAL: AtomicU64 = AtomicU64::new(0);

/// Entries that were all written beside one buffer of tokens.
pub struct Batch<'a> {
    pub entries: &'a [Entry],
    pub stream: u32,
    /// The cell at the start of that buffer.
    pub start: hooks::Cell,
    /// The thread's number, while it works for a team.
    pub team: Option<u16>,
}

#[derive(Default)]
pub struct Digests {
    /// By channel.
    open: [Open; 4],
    /// Until the next kernel, what a call returns may be a time.
    has_read_clock: bool,
    /// What traced code has just returned is no library's.
    returned: Option<u64>,
    not_finite: [(Site, bool); MAX_NOT_FINITE],
    not_finite_count: usize,
}

#[derive(Default)]
struct Open {
    digest: Option<Digest>,
    /// How many came before it in this interval.
    index: u64,
}

impl Batch<'_> {
    /// `None` for a value that was made while the thread was muted.
    #[inline]
    fn mark(&self, entry: &Entry) -> Option<Mark> {
        let start = (self.start.cursor as u64) << SITE_BITS;
        let used = entry.word.wrapping_sub(start) >> SITE_BITS;
        (used < CAPACITY as u64).then(|| Mark {
            offset: match self.team {
                Some(_) => REGION.load(Relaxed),
                None => thread::offset(self.start) + used,
            },
            site: Site::of_word(entry.word),
        })
    }

    /// How many of `entries` are finite and like the first, and their share of a hash.
    #[inline]
    fn run(&self, entries: &[Entry], index: u64) -> (usize, u64) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            #[target_feature(enable = "avx2")]
            fn wide(batch: &Batch, entries: &[Entry], index: u64) -> (usize, u64) {
                batch.run_in_groups(entries, index)
            }
            // SAFETY: the processor has the feature.
            return unsafe { wide(self, entries, index) };
        }
        self.run_in_groups(entries, index)
    }

    /// A group has no branch, so that it is vectorised.
    #[inline(always)]
    fn run_in_groups(&self, entries: &[Entry], index: u64) -> (usize, u64) {
        let (first, start) = (entries[0].word, (self.start.cursor as u64) << SITE_BITS);
        let exponent = Site::of_word(first).exponent();
        let misfit = |it: &Entry| {
            let is_muted = it.word.wrapping_sub(start) >> SITE_BITS >= CAPACITY as u64;
            (it.word ^ first) & Site::SCOPE | u64::from((!it.bits & exponent == 0) | is_muted)
        };
        let (mut len, mut hash) = (0, 0_u64);
        for group in entries
            .as_chunks::<GROUP>()
            .0
            .iter()
            .take_while(|_| self.team.is_none())
        {
            let (mut misfits, mut sum, mut key) = (0, hash, key(index + len as u64));
            for entry in group {
                misfits |= misfit(entry);
                sum = sum.wrapping_add(fold(key, entry.bits));
                key = key.wrapping_add(KEY_STEP);
            }
            if misfits != 0 {
                break;
            }
            (len, hash) = (len + GROUP, sum);
        }
        for entry in entries[len..].iter().take_while(|it| misfit(it) == 0) {
            hash = hash.wrapping_add(self.share(index + len as u64, entry.bits));
            len += 1;
        }
        (len, hash)
    }

    #[inline(always)]
    fn share(&self, index: u64, bits: u64) -> u64 {
        match self.team {
            // Folding twice mixes well enough with no index.
            Some(_) => fold(key(1), fold(key(0), bits) ^ bits),
            None => fold(key(index), bits),
        }
    }
}

impl Digests {
    pub fn take(&mut self, batch: &Batch) {
        // Nothing orders a plain thread's values among the main thread's.
        let is_ordered = batch.stream == 0 || batch.team.is_some();
        let Some(session) = session::get().filter(|it| is_ordered && !it.settings.no_data) else {
            return;
        };
        log(batch, session);
        let (mut rest, mut of_team) = (batch.entries, [0_u64; 2]);
        while !rest.is_empty() {
            rest = &rest[self.take_some(batch, rest, &mut of_team)..];
        }
        if of_team[0] > 0 {
            (OF_TEAMS.iter().zip(of_team)).for_each(|(all, own)| _ = all.fetch_add(own, Relaxed));
        }
    }

    /// Takes the first of `entries`, and any run of the same kernel's. Says how many that is.
    #[inline]
    fn take_some(&mut self, batch: &Batch, entries: &[Entry], of_team: &mut [u64; 2]) -> usize {
        let Some(first) = logged(batch, &entries[0]) else {
            return 1;
        };
        let (Logged { mark, bits, .. }, site) = (first, first.mark.site);
        let is_finite = !bits & site.exponent() != 0;
        if !is_finite && site.kind().computes() {
            self.note_not_finite(first);
        }
        let Some(channel) = self.channel(site, bits) else {
            return 1;
        };
        let open = &mut self.open[channel as usize];
        if batch.team.is_none() {
            open.end_before(site);
        }
        let count = open
            .digest
            .filter(|_| batch.team.is_none())
            .map_or(0, |it| it.count);
        // The first of a stretch is taken alone, since a digest of one value holds its bits.
        let (len, hash) =
            match is_finite && channel == Channel::Kernels && (count > 0 || batch.team.is_some()) {
                true => batch.run(
                    &entries[..entries.len().min((LONGEST - count) as usize)],
                    count,
                ),
                false if count == 0 && batch.team.is_none() => (1, bits),
                false => (1, batch.share(count, bits)),
            };
        match batch.team {
            Some(_) => *of_team = [of_team[0] + len as u64, of_team[1].wrapping_add(hash)],
            None => open.add(
                channel,
                [mark, batch.mark(&entries[len - 1]).unwrap_or(mark)],
                len as u64,
                hash,
            ),
        }
        len
    }

    #[inline]
    fn channel(&mut self, site: Site, bits: u64) -> Option<Channel> {
        let returned = self.returned.take();
        match site.kind() {
            kind if !kind.is_digested() => None,
            _ if site.is_in_kernel() => {
                self.has_read_clock = false;
                Some(Channel::Kernels)
            }
            Kind::Fetched if returned == Some(bits) => None,
            Kind::Fetched if !self.has_read_clock => Some(Channel::Libraries),
            kind => {
                self.returned = (kind == Kind::Returned).then_some(bits);
                Some(Channel::Others)
            }
        }
    }

    #[cold]
    fn note_not_finite(&mut self, value: Logged) {
        let key = (value.mark.site, value.mark.site.is_nan(value.bits));
        if self.not_finite_count < MAX_NOT_FINITE
            && !self.not_finite[..self.not_finite_count].contains(&key)
        {
            self.not_finite[self.not_finite_count] = key;
            self.not_finite_count += 1;
            note(What::NotFinite(value));
        }
    }

    pub fn note_clock(&mut self) {
        self.has_read_clock = true;
    }

    /// For the main thread, while no team is at work.
    pub fn take_from_teams(&mut self) {
        let [count, hash] = OF_TEAMS.each_ref().map(|it| it.swap(0, Relaxed));
        let mark = Mark {
            offset: REGION.load(Relaxed),
            site: Site::default(),
        };
        if count > 0 {
            let open = &mut self.open[Channel::Teams as usize];
            open.add(Channel::Teams, [mark; 2], count, hash);
            if open.is_long_enough() {
                open.end();
            }
        }
    }

    /// For the main thread, at an MPI call and at the end.
    pub fn end_interval(&mut self) {
        self.take_from_teams();
        for open in &mut self.open {
            open.end();
            open.index = 0;
        }
    }
}

impl Open {
    #[inline]
    fn add(&mut self, channel: Channel, ends: [Mark; 2], count: u64, hash: u64) {
        let digest = self.digest.get_or_insert_with(|| Digest {
            channel,
            interval: INTERVAL.load(Relaxed),
            count: 0,
            hash: 0,
            ends,
        });
        (digest.count, digest.hash) = (digest.count + count, digest.hash.wrapping_add(hash));
        digest.ends[1] = ends[1];
    }

    /// Stretches get longer as the run goes on, so that their number grows far slower than it does.
    fn is_long_enough(&self) -> bool {
        let least = |it: &Digest| (self.index / 4 + it.interval / 64).saturating_pow(3);
        (self.digest).is_some_and(|it| it.count >= least(&it).min(LONGEST))
    }

    #[inline]
    fn end_before(&mut self, next: Site) {
        let Some(digest) = &self.digest else { return };
        let leaves = digest.ends[1].site.scope() != next.scope();
        if digest.count >= LONGEST || (leaves && self.is_long_enough()) {
            self.end();
        }
    }

    fn end(&mut self) {
        if let Some(digest) = self.digest.take() {
            note(What::Digest(digest));
            self.index += 1;
        }
    }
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

/// Notes the values that this replay was asked for.
fn log(batch: &Batch, session: &Session) {
    let windows = session
        .settings
        .orders
        .windows
        .iter()
        .filter(|it| it.rank == session.rank());
    if windows.clone().next().is_some() {
        let logged = batch.entries.iter().filter_map(|it| logged(batch, it));
        let wanted = logged.filter(|it| windows.clone().any(|window| window.wants(it.mark)));
        let wanted = wanted.take_while(|_| LOGGED.fetch_add(1, Relaxed) < MAX_LOGGED);
        wanted.for_each(|it| note(What::Logged(it)));
    }
    let lines = session.settings.orders.lines.iter().enumerate();
    let lines = lines.filter(|it| it.1.0 == session.rank() && batch.team.is_none());
    if lines.clone().next().is_some() {
        let mut counts = lock(&ON_LINES);
        counts.resize(session.settings.orders.lines.len(), 0);
        for value in batch.entries.iter().filter_map(|it| logged(batch, it)) {
            let line = lines.clone().find(|it| it.1.1 == value.mark.site.line());
            if let Some((at, _)) = line.filter(|it| counts[it.0] < MAX_ON_LINE) {
                counts[at] += 1;
                note(What::OnLine(value));
            }
        }
    }
}

#[inline]
fn logged(batch: &Batch, entry: &Entry) -> Option<Logged> {
    batch.mark(entry).map(|mark| Logged {
        mark,
        bits: mark.site.canonical(entry.bits),
        thread: batch.team,
    })
}

#[cold]
fn note(what: What) {
    let note = Note {
        calls: CALLS.load(Relaxed),
        stack: None,
        what,
    };
    thread::with(|it| it.undisturbed(|| session::get().inspect(|session| session.note(&note))));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_hashed_as_its_values_are_one_by_one() {
        let site = Site::new("sweep", (7, 1), Kind::Stored, false, Some(0));
        let entry = |at: u32| Entry {
            bits: f64::from(at).sqrt().to_bits(),
            word: site.word(),
        };
        let misfits = [
            Entry {
                bits: f64::NAN.to_bits(),
                ..entry(0)
            },
            Entry {
                word: site.word() | 1 << 63,
                ..entry(0)
            },
            Entry {
                word: site.word() ^ 1 << 8,
                ..entry(0)
            },
        ];
        for (len, misfit) in (1..200).zip(misfits.iter().cycle()) {
            let entries =
                Vec::from_iter((0..200).map(|at| if at == len { *misfit } else { entry(at) }));
            let batch = Batch {
                entries: &entries,
                stream: 0,
                start: super::super::values::DETACHED,
                team: None,
            };
            let shares = (5..)
                .zip(&entries[..len as usize])
                .map(|(at, it)| batch.share(at, it.bits));
            assert_eq!(
                batch.run(&entries, 5),
                (len as usize, shares.fold(0, u64::wrapping_add))
            );
        }
    }
}

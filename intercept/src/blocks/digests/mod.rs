//! Folds values into digests.
//!
//! Where a stretch ends depends only on the values before it and on the MPI calls, so two runs cut
//! theirs alike, however their loops were compiled.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use provscope_trace::computed::{
    Channel, Digest, Kind, Logged, MAX_STRETCH, Mark, Site, Strip, When,
};
use provscope_trace::notes::What;

use super::batch::{Batch, REGION, Room, Run, SomeNotFinite};
use super::hash;
use super::value_log::{self, NotFinite};
use crate::session::{self, Session};

#[cfg(test)]
mod tests;

/// The count and the hash of what teams have computed since the main thread last took them.
static OF_TEAMS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; _];
/// How many MPI calls have ended a stretch, or would have.
pub static INTERVAL: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub struct Digests {
    /// By channel.
    open: [Open; 4],
    /// The count and the hash of what this thread has computed for a team, until it hands them on.
    of_team: [u64; 2],
    /// Until the next kernel, what a call returns may be a time.
    has_read_clock: bool,
    /// What traced code has just returned is no library's.
    returned: Option<u64>,
    not_finite: NotFinite,
}

#[derive(Default)]
struct Open {
    digest: Option<Digest>,
    /// How many came before it in this interval.
    index: u64,
    /// With so many values, it ends where its loop does.
    least: u64,
}

impl Digests {
    pub fn take(&mut self, batch: Batch) {
        let Some(session) = session_for(&batch) else {
            return;
        };
        value_log::log(batch, session);
        self.fold(batch);
        if self.of_team[0] > 0 {
            let own = std::mem::take(&mut self.of_team);
            (OF_TEAMS.iter().zip(own)).for_each(|(all, own)| _ = all.fetch_add(own, Relaxed));
        }
    }

    /// For a signal handler, as the process dies. It only looks for what is not finite.
    pub fn take_last(&mut self, batch: Batch) {
        if let Some(session) = session_for(&batch) {
            let found = batch.values().filter(|it| self.not_finite.is_news(*it));
            found.for_each(|it| session.note_in_handler(&value_log::now(What::NotFinite(it))));
        }
    }

    fn fold(&mut self, mut batch: Batch) {
        let mut may_run = true;
        while let Some((entry, strip)) = batch.pop() {
            let last = match (batch.value(entry), strip) {
                (None, _) => None,
                (Some(value), None) => self.take_one(&batch, value).zip(Some(value.mark)),
                (Some(value), Some(strip)) => self.take_strip(&batch, value.mark.when, &strip),
            };
            if let Some((channel, mark)) = last.filter(|_| may_run)
                && let Some(room) = self.room(&batch, channel, mark.site)
            {
                match batch.take_run(room) {
                    Ok(Some(run)) => self.add(&batch, channel, mark, run),
                    Ok(None) => {}
                    // Each later try would read as far again.
                    Err(SomeNotFinite) => may_run = false,
                }
            }
        }
    }

    /// For one that no run could take. Gives the channel and the mark of its last value.
    fn take_strip(&mut self, batch: &Batch, when: When, strip: &Strip) -> Option<(Channel, Mark)> {
        let value = |at| batch.in_strip(when, strip, at);
        let last = value(strip.bits.len().checked_sub(1)?).mark;
        // Mostly it starts a stretch, whose first value is taken alone.
        self.take_one(batch, value(0));
        let rest = Strip {
            bits: &strip.bits[1..],
            ..*strip
        };
        let count = rest.bits.len() as u64;
        let room = self.room(batch, Channel::Kernels, last.site);
        let room = room.filter(|it| it.count + count <= MAX_STRETCH);
        match room.and_then(|it| batch.hash_strip(&rest, it.count)) {
            Some(hash) => self.add(batch, Channel::Kernels, last, Run { count, hash, last }),
            None => (1..strip.bits.len()).for_each(|at| _ = self.take_one(batch, value(at))),
        }
        Some((Channel::Kernels, last))
    }

    /// After a value from `site`.
    #[inline]
    fn room(&self, batch: &Batch, channel: Channel, site: Site) -> Option<Room> {
        let open = &self.open[channel as usize];
        let (count, least) = match batch.team {
            Some(_) => (0, MAX_STRETCH),
            None => (open.digest.as_ref()?.count, open.least),
        };
        let (most, mask) = match count < least {
            true => (least, site.channel_mask()?),
            false => (MAX_STRETCH, site.channel_mask()? | Site::LOOP),
        };
        Some(Room {
            count,
            most,
            site,
            mask,
        })
    }

    /// Gives the channel that it went to.
    #[inline]
    fn take_one(&mut self, batch: &Batch, value: Logged) -> Option<Channel> {
        let Logged { mark, bits, .. } = value;
        if self.not_finite.is_news(value) {
            value_log::note(What::NotFinite(value));
        }
        let channel = self.channel(mark.site, bits)?;
        let open = &mut self.open[channel as usize];
        if batch.team.is_none() && open.ends_before(mark.site) {
            open.end();
        }
        let hash = match &open.digest {
            _ if batch.team.is_some() => hash::share(true, 0, bits),
            Some(digest) => hash::share(false, hash::key(digest.count), bits),
            // A digest of one value holds its bits.
            None => bits,
        };
        self.add(
            batch,
            channel,
            mark,
            Run {
                count: 1,
                hash,
                last: mark,
            },
        );
        Some(channel)
    }

    #[inline]
    fn add(&mut self, batch: &Batch, channel: Channel, first: Mark, run: Run) {
        match (batch.team, self.of_team) {
            (Some(_), [count, hash]) => {
                self.of_team = [count + run.count, hash.wrapping_add(run.hash)]
            }
            (None, _) => self.open[channel as usize].add(channel, first, run),
        }
    }

    #[inline]
    fn channel(&mut self, site: Site, bits: u64) -> Option<Channel> {
        let returned = self.returned.take();
        match site.kind() {
            _ if !site.is_digested() => None,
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

    pub fn note_clock(&mut self) {
        self.has_read_clock = true;
    }

    /// For the main thread, while no team is at work.
    pub fn take_from_teams(&mut self) {
        let [count, hash] = OF_TEAMS.each_ref().map(|it| it.swap(0, Relaxed));
        let mark = Mark {
            when: When::at(REGION.load(Relaxed)),
            site: Site::default(),
        };
        if count > 0 {
            let open = &mut self.open[Channel::Teams as usize];
            open.add(
                Channel::Teams,
                mark,
                Run {
                    count,
                    hash,
                    last: mark,
                },
            );
            if open.digest.is_some_and(|it| it.count >= open.least) {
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

/// Nothing orders a plain thread's values among the main thread's.
fn session_for(batch: &Batch) -> Option<&'static Session> {
    let is_ordered = batch.stream == 0 || batch.team.is_some();
    session::get().filter(|it| is_ordered && !it.settings.no_data)
}

impl Open {
    #[inline]
    fn add(&mut self, channel: Channel, first: Mark, run: Run) {
        let digest = self.digest.get_or_insert_with(|| {
            let interval = INTERVAL.load(Relaxed);
            // Stretches get longer as the run goes on, so that their number grows far slower than it does.
            self.least = (self.index / 4 + interval / 64)
                .saturating_pow(3)
                .min(MAX_STRETCH);
            Digest {
                channel,
                interval,
                count: 0,
                hash: 0,
                ends: [first; 2],
            }
        });
        digest.count += run.count;
        (digest.hash, digest.ends[1]) = (digest.hash.wrapping_add(run.hash), run.last);
    }

    #[inline]
    fn ends_before(&self, next: Site) -> bool {
        self.digest.as_ref().is_some_and(|it| {
            let leaves = !it.ends[1].site.is_in_loop_of(next);
            it.count >= if leaves { self.least } else { MAX_STRETCH }
        })
    }

    fn end(&mut self) {
        if let Some(digest) = self.digest.take() {
            value_log::note(What::Digest(digest));
            self.index += 1;
        }
    }
}

//! Folds a rank's differences into streaks, and remembers what came before each.
//!
//! A *channel* is one call site's traffic with one peer, in one direction. A streak begins when a
//! channel differs for the first time, or again after agreeing. Time is counted in ticks, one for
//! each thing compared, since wall clocks order nothing.

use provscope_trace::calls::{CallLog, CommId, Envelope, Flow, Group, Peer, SiteId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Difference, Differences, Direction, How, Message};
use crate::align::Place;
use crate::parse::Run;

/// Past these numbers, a difference joins the latest streak of its channel or call site.
const MAX_PER_CHANNEL: u32 = 8;
const MAX_PER_RANK: usize = 96;
const RECENT_KEPT: usize = 6;
/// A report of timings has no more bytes than this.
const SMALL_BYTES: u64 = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Streak {
    pub first: Difference,
    /// An index into [`Differences::places`].
    pub place: usize,
    pub count: u64,
    pub moment: Moment,
    /// The tick of the channel's last operation before it, if there was one.
    pub previous: Option<u64>,
    /// Whether the rank had just measured a time that differed.
    pub follows_clock: bool,
    /// Whether it also stands for other channels of its call site.
    pub is_mixed: bool,
    /// Of a collective: the members whose contributions make the result.
    pub feeders: Group,
    sequences: [Progression; 2],
}

/// A point in a rank, and what lies just behind it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Moment {
    pub tick: u64,
    /// The streaks that differed last, the latest first.
    pub recent: Vec<Recent>,
    /// When the rank last sent an equal payload.
    pub last_equal: u64,
    /// Since this tick, some channel has sent equal payloads for a whole round of its loop.
    pub last_round: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Recent {
    pub streak: usize,
    /// When it last differed.
    pub tick: u64,
    /// Whether its channel has agreed since.
    pub is_over: bool,
}

/// The smallest arithmetic progression that holds some numbers.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Progression {
    first: u64,
    last: u64,
    step: u64,
}

impl Progression {
    fn of(first: u64) -> Self {
        Self {
            first,
            last: first,
            step: 0,
        }
    }

    fn add(&mut self, number: u64) {
        let mut rest = number.abs_diff(self.first);
        while rest != 0 {
            (self.step, rest) = (rest, self.step % rest);
        }
        self.last = self.last.max(number);
    }

    fn contains(&self, number: u64) -> bool {
        (self.first..=self.last).contains(&number)
            && (number - self.first).is_multiple_of(self.step)
    }
}

impl Streak {
    /// Whether a run's operation with this [`Message::sequence`] may be in the streak.
    pub fn covers(&self, side: usize, sequence: u64) -> bool {
        self.first.messages[side].is_some() && self.sequences[side].contains(sequence)
    }

    /// Whether it is a few bytes that have never agreed, as timings are.
    pub fn could_be_timing(&self) -> bool {
        let sizes = self.first.messages.map(|message| message?.payload.bytes);
        self.previous.is_none()
            && sizes[0] == sizes[1]
            && sizes[0].is_some_and(|bytes| (1..=SMALL_BYTES).contains(&bytes))
    }
}

/// One comparison of an operation.
pub(super) struct Sighting {
    pub difference: Difference,
    pub sites: [Option<SiteId>; 2],
    /// As posted, so that a wildcard is one channel whatever it matches.
    pub asked: [Option<Envelope>; 2],
}

type Sites = [Option<SiteId>; 2];
type ChannelKey = (Sites, bool, [Option<(Direction, CommId, Peer)>; 2]);

impl Sighting {
    fn channel(&self) -> ChannelKey {
        let end = |side: usize| {
            let (asked, message) = self.asked[side].zip(self.difference.messages[side])?;
            Some((message.direction, asked.comm, asked.peer))
        };
        (
            self.sites,
            self.difference.how.is_incoming(),
            [0, 1].map(end),
        )
    }
}

#[derive(Default)]
struct Channel {
    last_tick: Option<u64>,
    /// Its latest streak, and whether that still goes on.
    streak: Option<(usize, bool)>,
    streak_count: u32,
}

pub(super) struct Tracker<'a> {
    logs: [&'a CallLog; 2],
    channels: FxHashMap<ChannelKey, Channel>,
    latest_at: FxHashMap<(Sites, How), usize>,
    sites: Vec<Sites>,
    polls: FxHashMap<Sites, u64>,
    now: Moment,
    /// How many clock readings differed, and when the last did.
    clocks: (u64, u64),
    found: Differences,
}

impl<'a> Tracker<'a> {
    pub fn new(logs: [&'a CallLog; 2]) -> Self {
        Self {
            logs,
            channels: FxHashMap::default(),
            latest_at: FxHashMap::default(),
            sites: Vec::new(),
            polls: FxHashMap::default(),
            now: Moment::default(),
            clocks: (0, 0),
            found: Differences::default(),
        }
    }

    pub fn count(&self) -> u64 {
        self.found.count
    }

    pub fn diverges(&mut self) {
        self.now.tick += 1;
        self.found.divergences.push(self.now.clone());
        self.found.lone_after.push(0);
    }

    pub fn poll_differs(&mut self, sighting: &Sighting) {
        *self.polls.entry(sighting.sites).or_default() += 1;
    }

    pub fn clock_differs(&mut self) {
        self.now.tick += 1;
        self.clocks = (self.clocks.0 + 1, self.now.tick);
    }

    pub fn agrees(&mut self, sighting: &Sighting, sent_data: bool) {
        self.now.tick += 1;
        let channel = self.channels.entry(sighting.channel()).or_default();
        let previous = channel.last_tick.replace(self.now.tick);
        if sent_data {
            self.now.last_equal = self.now.tick;
            self.now.last_round = self.now.last_round.max(previous.unwrap_or(self.now.tick));
        }
        if let Some((streak, goes_on @ true)) = &mut channel.streak {
            *goes_on = false;
            let recent = self.now.recent.iter_mut();
            (recent.filter(|recent| recent.streak == *streak)).for_each(|one| one.is_over = true);
        }
    }

    pub fn differs(&mut self, sighting: Sighting) {
        self.now.tick += 1;
        self.found.count += 1;
        let (key, how) = (sighting.channel(), sighting.difference.how);
        let mut channel = self.channels.remove(&key).unwrap_or_default();
        let mut parted = 0;
        if how == How::Alone
            && let Some(count) = self.found.lone_after.last_mut()
        {
            *count += 1;
            parted = self
                .found
                .divergences
                .last()
                .map_or(0, |moment| moment.tick);
        }
        let own = channel.streak.filter(|&(streak, goes_on)| {
            let streak = &self.found.streaks[streak];
            streak.first.how == how
                && streak.moment.tick > parted
                && (goes_on || channel.streak_count >= MAX_PER_CHANNEL)
        });
        let is_full = self.found.streaks.len() >= MAX_PER_RANK;
        let index = match (own, self.latest_at.get(&(sighting.sites, how))) {
            (Some((streak, _)), _) => streak,
            (None, Some(&streak)) if is_full => {
                self.found.streaks[streak].is_mixed = true;
                streak
            }
            _ => {
                channel.streak_count += 1;
                self.begin(&sighting, channel.last_tick)
            }
        };
        (channel.streak, channel.last_tick) = (Some((index, true)), Some(self.now.tick));
        self.channels.insert(key, channel);
        let streak = &mut self.found.streaks[index];
        streak.count += 1;
        for (side, message) in sighting.difference.sides() {
            streak.sequences[side].add(message.sequence);
        }
        self.now.recent.retain(|recent| recent.streak != index);
        self.now.recent.truncate(RECENT_KEPT - 1);
        let latest = Recent {
            streak: index,
            tick: self.now.tick,
            is_over: false,
        };
        self.now.recent.insert(0, latest);
    }

    fn begin(&mut self, sighting: &Sighting, previous: Option<u64>) -> usize {
        let (index, first) = (self.found.streaks.len(), sighting.difference.clone());
        let earlier = self.latest_at.insert((sighting.sites, first.how), index);
        let place = earlier.map_or(self.sites.len(), |streak| self.found.streaks[streak].place);
        if earlier.is_none() {
            self.sites.push(sighting.sites);
        }
        let (side, leader) = first.leader();
        self.found.streaks.push(Streak {
            place,
            count: 0,
            moment: self.now.clone(),
            previous,
            // A duration takes two readings.
            follows_clock: self.clocks.0 >= 2 && self.clocks.1 > self.now.last_equal,
            is_mixed: false,
            feeders: feeders(self.logs[side], leader).unwrap_or_default(),
            sequences: (first.messages)
                .map(|one| Progression::of(one.map_or(0, |one| one.sequence))),
            first,
        });
        index
    }

    pub fn finish(self, runs: &[Run; 2]) -> Differences {
        let place = |sites: &Sites| {
            [0, 1].map(|side| {
                let side = if sites[side].is_some() {
                    side
                } else {
                    1 - side
                };
                Place::of_site(&runs[side], self.logs[side], sites[side])
            })
        };
        Differences {
            places: self.sites.iter().map(place).collect(),
            polls: self
                .polls
                .iter()
                .map(|(sites, count)| (place(sites), *count))
                .collect(),
            ..self.found
        }
    }
}

/// For a prefix reduction this is all members, of which only the earlier ones count.
fn feeders(log: &CallLog, message: &Message) -> Option<Group> {
    let communicator = log.communicator(message.envelope.comm)?;
    Some(match message.function().flow()? {
        Flow::Neighbors => (communicator.sources.iter())
            .filter_map(|peer| peer.rank())
            .collect(),
        _ if communicator.remote.is_empty() => communicator.members.clone(),
        _ => communicator.remote.clone(),
    })
}

#[cfg(test)]
mod tests {
    use super::Progression;

    #[test]
    fn a_progression_leaves_out_what_lies_between_its_steps() {
        let mut numbers = Progression::of(5);
        assert!(numbers.contains(5) && !numbers.contains(6));
        [11, 20].into_iter().for_each(|number| numbers.add(number));
        let held: Vec<_> = (0..30).filter(|n| numbers.contains(*n)).collect();
        assert_eq!(held, [5, 8, 11, 14, 17, 20]);
    }
}

//! Folds a rank's differences into streaks, and remembers what came before each.

use provscope_trace::calls::{CallLog, CommId, Envelope, Flow, Group, Peer, SiteId};
use rustc_hash::FxHashMap;

use super::streaks::Progression;
use super::{Difference, Differences, Direction, How, Message, Moment, Recent, Streak};
use crate::findings::Place;
use crate::parse::Run;

/// Past these numbers, a difference joins the latest streak of its channel or call site.
const MAX_PER_CHANNEL: u32 = 8;
const MAX_PER_RANK: usize = 96;
const RECENT_KEPT: usize = 6;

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

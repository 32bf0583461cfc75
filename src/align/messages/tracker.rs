//! Folds a rank's differences into series, and remembers what came before each.

use provscope_trace::calls::{CallLog, CommId, Envelope, Flow, Group, Peer, SiteId};
use rustc_hash::FxHashMap;

use super::series::Progression;
use super::{Difference, Differences, Direction, How, Message, Moment, Recent, Series};
use crate::findings::Place;
use crate::parse::Run;

/// Past these numbers, a difference joins the latest series of its route or call site.
const MAX_PER_ROUTE: u32 = 8;
const MAX_PER_RANK: usize = 96;
const MAX_RECENT: usize = 6;

/// One comparison of an operation.
pub(super) struct Observation {
    pub difference: Difference,
    pub sites: [Option<SiteId>; 2],
    /// As posted, so that a wildcard is one route whatever it matches.
    pub asked: [Option<Envelope>; 2],
}

type Sites = [Option<SiteId>; 2];
type RouteKey = (Sites, bool, [Option<(Direction, CommId, Peer)>; 2]);

impl Observation {
    fn route(&self) -> RouteKey {
        let end = |side: usize| {
            let (asked, message) = self.asked[side].zip(self.difference.messages[side])?;
            Some((message.direction, asked.comm, asked.peer))
        };
        let is_incoming = self.difference.how.is_incoming();
        (self.sites, is_incoming, [0, 1].map(end))
    }
}

#[derive(Default)]
struct Route {
    last_tick: Option<u64>,
    /// Its latest series, and whether that still goes on.
    series: Option<(usize, bool)>,
    series_count: u32,
}

#[derive(Default)]
pub(super) struct Tracker {
    routes: FxHashMap<RouteKey, Route>,
    latest_at: FxHashMap<(Sites, How), usize>,
    sites: Vec<Sites>,
    polls: FxHashMap<Sites, u64>,
    now: Moment,
    /// How many clock readings differed, and when the last did.
    clocks: (u64, u64),
    found: Differences,
}

impl Tracker {
    pub fn count(&self) -> u64 {
        self.found.count
    }

    pub fn diverges(&mut self) {
        self.now.tick += 1;
        self.found.divergences.push(self.now.clone());
        self.found.unpaired_after.push(0);
    }

    pub fn poll_differs(&mut self, observation: &Observation) {
        *self.polls.entry(observation.sites).or_default() += 1;
    }

    pub fn clock_differs(&mut self) {
        self.now.tick += 1;
        self.clocks = (self.clocks.0 + 1, self.now.tick);
    }

    pub fn agrees(&mut self, observation: &Observation, sent_data: bool) {
        self.now.tick += 1;
        let route = self.routes.entry(observation.route()).or_default();
        let previous = route.last_tick.replace(self.now.tick);
        if sent_data {
            self.now.last_equal = self.now.tick;
            self.now.last_round = self.now.last_round.max(previous.unwrap_or(self.now.tick));
        }
        if let Some((series, goes_on @ true)) = &mut route.series {
            *goes_on = false;
            let recent = self.now.recent.iter_mut();
            (recent.filter(|recent| recent.series == *series)).for_each(|one| one.is_over = true);
        }
    }

    pub fn differs(&mut self, observation: Observation) {
        self.now.tick += 1;
        self.found.count += 1;
        let (key, how) = (observation.route(), observation.difference.how);
        let mut route = self.routes.remove(&key).unwrap_or_default();
        let mut diverged_at = 0;
        if how == How::Alone
            && let Some(count) = self.found.unpaired_after.last_mut()
        {
            *count += 1;
            diverged_at = self.found.divergences.last().map_or(0, |it| it.tick);
        }
        let own = route.series.filter(|&(series, goes_on)| {
            let series = &self.found.series[series];
            series.first.how == how
                && series.moment.tick > diverged_at
                && (goes_on || route.series_count >= MAX_PER_ROUTE)
        });
        let is_full = self.found.series.len() >= MAX_PER_RANK;
        let index = match (own, self.latest_at.get(&(observation.sites, how))) {
            (Some((series, _)), _) => series,
            (None, Some(&series)) if is_full => {
                self.found.series[series].is_mixed = true;
                series
            }
            _ => {
                route.series_count += 1;
                self.begin(&observation, route.last_tick)
            }
        };
        (route.series, route.last_tick) = (Some((index, true)), Some(self.now.tick));
        self.routes.insert(key, route);
        let series = &mut self.found.series[index];
        series.count += 1;
        for (side, message) in observation.difference.sides() {
            series.sequences[side].add(message.sequence);
        }
        self.now.recent.retain(|recent| recent.series != index);
        self.now.recent.truncate(MAX_RECENT - 1);
        let latest = Recent {
            series: index,
            tick: self.now.tick,
            is_over: false,
        };
        self.now.recent.insert(0, latest);
    }

    fn begin(&mut self, observation: &Observation, previous: Option<u64>) -> usize {
        let (index, first) = (self.found.series.len(), observation.difference.clone());
        let earlier = self.latest_at.insert((observation.sites, first.how), index);
        let place = earlier.map_or(self.sites.len(), |series| self.found.series[series].place);
        if earlier.is_none() {
            self.sites.push(observation.sites);
        }
        self.found.series.push(Series {
            place,
            count: 0,
            moment: self.now.clone(),
            previous,
            // A duration takes two readings.
            follows_clock: self.clocks.0 >= 2 && self.clocks.1 > self.now.last_equal,
            is_mixed: false,
            contributors: Group::default(),
            sequences: (first.messages)
                .map(|one| Progression::of(one.map_or(0, |one| one.sequence))),
            first,
        });
        index
    }

    pub fn finish(mut self, runs: &[Run; 2], logs: [&CallLog; 2]) -> Differences {
        for series in &mut self.found.series {
            let (side, leader) = series.first.leader();
            series.contributors = contributors(logs[side], leader).unwrap_or_default();
        }
        let place = |sites: &Sites| {
            let sides = [0, 1].map(|side| sites[side].map_or(1 - side, |_| side));
            sides.map(|side| Place::of_site(&runs[side], logs[side], sites[side]))
        };
        let polls = self.polls.iter();
        Differences {
            places: self.sites.iter().map(place).collect(),
            polls: polls.map(|(sites, count)| (place(sites), *count)).collect(),
            ..self.found
        }
    }
}

/// For a prefix reduction this is all members, of which only the earlier ones count.
fn contributors(log: &CallLog, message: &Message) -> Option<Group> {
    let comm = log.communicator(message.envelope.comm)?;
    Some(match message.function.flow()? {
        Flow::Neighbors => comm.sources.iter().filter_map(|peer| peer.rank()).collect(),
        _ if comm.remote.is_empty() => comm.members.clone(),
        _ => comm.remote.clone(),
    })
}

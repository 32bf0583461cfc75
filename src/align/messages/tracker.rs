//! Folds a rank's differences into series, and remembers what came before each.

use std::hash::BuildHasher;

use provscope_trace::calls::{CallLog, CommId, Envelope, Flow, Group, Peer};
use provscope_trace::values::Values;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::series::Progression;
use super::{Difference, Differences, Direction, Growth, How, Message, Moment, Series};
use crate::align::tolerance::Size;
use crate::findings::place::{self, Caller};
use crate::findings::{Place, Reason};
use crate::parse::Run;

/// Past these numbers, a difference joins the latest series of its route or call site.
const MAX_PER_ROUTE: u32 = 8;
const MAX_PER_RANK: usize = 96;
const MAX_RECENT: usize = 6;
/// The last of [`Observation::respects`].
const OUTGOING_DATA: u8 = 1;

/// One comparison of an operation.
pub(super) struct Observation {
    pub difference: Difference,
    pub callers: Callers,
    /// As posted, so that a wildcard is one route whatever it matches.
    asked: [Option<Envelope>; 2],
    pub values: Option<Box<[Values; 2]>>,
    pub size: Option<Size>,
    pub excuse: Option<Reason>,
    /// Whether arguments differ that no message shows, such as a datatype or the ranks' shares.
    pub has_other_details: bool,
}

type Callers = [Option<Caller>; 2];
type RouteKey = (Callers, bool, [Option<(Direction, CommId, Peer)>; 2]);

impl Observation {
    pub fn new(
        how: How,
        messages: [Option<Message>; 2],
        callers: Callers,
        asked: [Option<Envelope>; 2],
    ) -> Self {
        Self {
            difference: Difference { how, messages },
            callers,
            asked,
            values: None,
            size: None,
            excuse: None,
            has_other_details: false,
        }
    }

    /// A bit for each part that differs. Noise in one of them says nothing of the others.
    pub fn respects(&self) -> u8 {
        let Difference {
            how,
            messages: [Some(a), Some(b)],
        } = self.difference
        else {
            return 0;
        };
        let has_other_data = a.payload != b.payload;
        let parts = [
            has_other_data && how.is_incoming(),
            a.payload.bytes != b.payload.bytes,
            a.envelope != b.envelope,
            a.operator != b.operator,
            a.function.flow() != b.function.flow(),
            self.has_other_details || how == How::Asked,
            has_other_data && !how.is_incoming(),
        ];
        parts.into_iter().fold(0, |all, it| all << 1 | u8::from(it))
    }

    /// How much the rank sent, if only the data differs and the runs hold no numbers of it.
    fn opaque_bytes(&self) -> Option<u64> {
        let bytes = self.difference.messages[0]?.payload.bytes;
        let is_opaque = matches!(self.difference.how, How::Sent | How::Contributed)
            && self.respects() == OUTGOING_DATA
            && self.values.is_none();
        bytes.filter(|_| is_opaque)
    }

    fn route(&self) -> RouteKey {
        let end = |side: usize| {
            let (asked, message) = self.asked[side].zip(self.difference.messages[side])?;
            Some((message.direction, asked.comm, asked.peer))
        };
        let is_incoming = self.difference.how.is_incoming();
        (self.callers, is_incoming, [0, 1].map(end))
    }
}

#[derive(Default)]
struct Route {
    /// Its latest series, and whether that still goes on.
    series: Option<(usize, bool)>,
    series_count: u32,
    has_agreed: bool,
}

#[derive(Default)]
pub(super) struct Tracker {
    routes: FxHashMap<RouteKey, Route>,
    latest_at: FxHashMap<(Callers, How, Option<Reason>), usize>,
    callers: Vec<Callers>,
    polls: FxHashMap<Callers, u64>,
    now: Moment,
    found: Differences,
    /// How many the first run made.
    calls: u64,
}

impl Tracker {
    pub fn new(calls: u64) -> Self {
        Self {
            calls,
            ..Self::default()
        }
    }

    pub fn count(&self) -> u64 {
        self.found.count
    }

    pub fn diverges(&mut self) {
        self.now.tick += 1;
        self.found.divergences.push(self.now.clone());
        self.found.unpaired_after.push(0);
    }

    pub fn poll_differs(&mut self, observation: &Observation) {
        *self.polls.entry(observation.callers).or_default() += 1;
    }

    pub fn clock_differs(&mut self, readings: u64) {
        self.now.clocks += readings;
    }

    pub fn pass_phases(&mut self, count: u64) {
        self.now.phase += count;
    }

    pub fn agrees(&mut self, observation: &Observation) {
        self.now.tick += 1;
        let route = self.routes.entry(observation.route()).or_default();
        route.has_agreed = true;
        route.series = route.series.map(|(series, _)| (series, false));
    }

    pub fn differs(&mut self, observation: Observation) {
        self.now.tick += 1;
        self.found.count += 1;
        let (key, how, excuse) = (
            observation.route(),
            observation.difference.how,
            observation.excuse,
        );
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
            (series.first.how, series.excuse) == (how, excuse)
                && series.moment.tick > diverged_at
                && (goes_on || route.series_count >= MAX_PER_ROUTE)
        });
        let is_full = self.found.series.len() >= MAX_PER_RANK;
        let index = match (own, self.latest_at.get(&(observation.callers, how, excuse))) {
            (Some((series, _)), _) => series,
            (None, Some(&series)) if is_full => {
                self.found.series[series].is_mixed = true;
                series
            }
            _ => {
                route.series_count += 1;
                self.begin(&observation, route.has_agreed)
            }
        };
        route.series = Some((index, true));
        self.routes.insert(key, route);
        let series = &mut self.found.series[index];
        series.count += 1;
        series.respects |= observation.respects();
        for (side, message) in observation.difference.sides() {
            series.sequences[side].add(message.sequence);
        }
        series.opaque_bytes =
            (series.opaque_bytes).filter(|it| Some(*it) == observation.opaque_bytes());
        if let Some(size) = observation.size {
            series.largest = Some(size.max(series.largest.unwrap_or_default()));
            let call = observation.difference.leader().1.call;
            let own = Growth::new(size.relative, call, self.calls);
            series.growth = Some(series.growth.map_or(own, |it| it.and(own)));
        }
        self.now.recent.retain(|(series, _)| *series != index);
        self.now.recent.truncate(MAX_RECENT - 1);
        self.now.recent.insert(0, (index, self.now.tick));
    }

    fn begin(&mut self, observation: &Observation, has_agreed: bool) -> usize {
        let (index, first) = (self.found.series.len(), observation.difference.clone());
        let Observation {
            callers, excuse, ..
        } = *observation;
        let earlier = self.latest_at.insert((callers, first.how, excuse), index);
        let place = earlier.map_or(self.callers.len(), |series| self.found.series[series].place);
        if earlier.is_none() {
            self.callers.push(callers);
        }
        self.found.series.push(Series {
            place,
            count: 0,
            moment: self.now.clone(),
            callers,
            wrapped_at: None,
            values: observation.values.clone(),
            growth: None,
            excuse,
            has_agreed,
            is_mixed: false,
            contributors: Group::default(),
            stack: 0,
            opaque_bytes: observation.opaque_bytes(),
            largest: None,
            respects: 0,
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
            let stack = place::stack_of(
                &runs[side],
                logs[side],
                series.callers[side].unwrap_or_default(),
            );
            series.stack = FxBuildHasher.hash_one(&stack);
            series.wrapped_at = place::wrapper_caller(&stack, leader.function.name()).cloned();
        }
        let place = |callers: &Callers| {
            let sides = [0, 1].map(|side| callers[side].map_or(1 - side, |_| side));
            sides.map(|side| {
                Place::of_caller(&runs[side], logs[side], callers[side].unwrap_or_default())
            })
        };
        let polls = self.polls.iter();
        Differences {
            places: self.callers.iter().map(place).collect(),
            polls: polls
                .map(|(callers, count)| (place(callers), *count))
                .collect(),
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

//! The *points* of the runs, numbered over all ranks: everything that differs and so can be blamed.
//!
//! These are the first divergence at each site, the first message of each series of differing ones,
//! and the end of a rank that stopped.

use std::ops::{Index, Range};

use super::ignore::Filter;
use crate::align::messages::{LastState, Moment, Series};
use crate::align::{Alignment, Kind, SiteTally, start_of};
use crate::findings::{Anchor, Checked, Event, Place, Reason, StoppedRank};

pub(super) type Id = usize;

#[derive(Clone, Copy)]
pub(super) struct Point<'a> {
    pub rank: u32,
    pub what: What<'a>,
    /// `None` for a stop.
    pub place: Option<&'a [Place; 2]>,
    pub moment: &'a Moment,
    /// Why it carries no blame, whatever it comes of.
    pub excuse: Option<Reason>,
}

#[derive(Clone, Copy)]
pub(super) enum What<'a> {
    Divergence(&'a SiteTally),
    Series(&'a Series),
    Stop(usize, &'a LastState),
}

/// For a rank whose messages are not known.
static NOTHING_BEFORE: Moment = Moment {
    tick: 0,
    recent: Vec::new(),
    phase: 0,
    clocks: 0,
};

impl<'a> Point<'a> {
    pub fn series(&self) -> Option<&'a Series> {
        match self.what {
            What::Series(series) => Some(series),
            _ => None,
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        match self.what {
            What::Divergence(site) => Some(site.kind),
            _ => None,
        }
    }

    /// How many MPI calls its rank had made.
    pub fn calls_before(&self) -> u64 {
        match self.what {
            What::Divergence(site) => site.first.calls[0],
            What::Series(series) => series.first.leader().1.call,
            What::Stop(_, state) => state.last_call.as_ref().map_or(0, |(it, _)| it.call + 1),
        }
    }

    pub fn anchor(&self) -> Anchor {
        let (run, event) = match self.what {
            What::Divergence(site) => (0, Event::Divergence(site.first.ordinal)),
            What::Series(series) => start_of(series),
            What::Stop(run, _) => (run, Event::End),
        };
        event.on(run, self.rank)
    }
}

/// A rank's points are its divergences, then its series, then its stops, each in order.
pub(super) struct Points<'a> {
    pub alignment: &'a Alignment,
    pub checked: &'a [Option<Checked>; 2],
    points: Vec<Point<'a>>,
    starts: Vec<Id>,
}

impl<'a> Points<'a> {
    pub fn new(
        alignment: &'a Alignment,
        checked: &'a [Option<Checked>; 2],
        filter: &Filter,
    ) -> Self {
        let (mut points, mut starts) = (Vec::new(), vec![0]);
        // Padding differs only at times, so a baseline may miss it in any one call.
        let varying = alignment.excuses.varying_bytes();
        let may_be_padding = |series: &Series| {
            (series.kind_of_bytes().filter(|it| varying.contains(it))).map(|_| Reason::Unsure)
        };
        for (rank, aligned) in (0..).zip(&alignment.ranks) {
            let messages = &aligned.messages;
            let mut add = |what: What<'a>,
                           place: Option<&'a [Place; 2]>,
                           moment: Option<&'a Moment>| {
                let (wrapped_at, own) = match what {
                    What::Divergence(site) if site.kind == Kind::Poll => (None, Some(Reason::Poll)),
                    What::Divergence(site) => (
                        None,
                        alignment
                            .excuses
                            .has_divergences(rank, site)
                            .then_some(Reason::Baseline),
                    ),
                    What::Series(series) => (
                        series.wrapped_at.as_ref(),
                        series.excuse.or(may_be_padding(series)),
                    ),
                    What::Stop(..) => (None, None),
                };
                let is_ignored = place.is_some_and(|place| filter.hides(place))
                    | wrapped_at.is_some_and(|place| filter.hides(std::slice::from_ref(place)));
                points.push(Point {
                    rank,
                    what,
                    place,
                    moment: moment.unwrap_or(&NOTHING_BEFORE),
                    excuse: is_ignored.then_some(Reason::Ignored).or(own),
                });
            };
            for (index, site) in aligned.sites.iter().enumerate() {
                let moment = messages.divergences.get(index);
                add(What::Divergence(site), Some(&site.place), moment);
            }
            for series in &messages.series {
                let place = &messages.places[series.place];
                add(What::Series(series), Some(place), Some(&series.moment));
            }
            for (side, state) in messages.last_states.iter().enumerate() {
                (state.iter()).for_each(|state| add(What::Stop(side, state), None, None));
            }
            starts.push(points.len());
        }
        Self {
            alignment,
            checked,
            points,
            starts,
        }
    }

    pub fn ids(&self) -> Range<Id> {
        0..self.points.len()
    }

    /// Empty for a rank that the runs do not have.
    pub fn of_rank(&self, rank: u32) -> Range<Id> {
        match self.starts.get(rank as usize..rank as usize + 2) {
            Some(&[start, end]) => start..end,
            _ => 0..0,
        }
    }

    pub fn divergences(&self, rank: u32) -> Range<Id> {
        let start = self.starts[rank as usize];
        start..start + self.alignment.ranks[rank as usize].sites.len()
    }

    /// How many operations only one run has after a divergence.
    pub fn weight(&self, id: Id) -> u64 {
        let rank = self[id].rank as usize;
        let counts = &self.alignment.ranks[rank].messages.unpaired_after;
        counts.get(id - self.starts[rank]).copied().unwrap_or(0)
    }

    /// The point of a rank's series with this index.
    pub fn series(&self, rank: u32, index: usize) -> Id {
        self.divergences(rank).end + index
    }

    pub fn all_series(&self, rank: u32) -> impl DoubleEndedIterator<Item = (Id, &'a Series)> {
        (self.of_rank(rank)).filter_map(|id| Some((id, self[id].series()?)))
    }

    pub fn stop(&self, rank: u32, side: usize) -> Option<(Id, &'a LastState)> {
        let mut last = self.of_rank(rank).rev().take(2);
        last.find_map(|id| match self[id].what {
            What::Stop(its_side, state) if its_side == side => Some((id, state)),
            _ => None,
        })
    }

    /// What the check of its run says of a stop.
    pub fn stopped(&self, point: &Point) -> Option<&'a StoppedRank> {
        let What::Stop(run, _) = point.what else {
            return None;
        };
        self.checked[run].as_ref()?.stopped(point.rank)
    }

    /// The divergences of a point's rank that come before it, the latest first.
    pub fn divergences_before(&self, id: Id) -> impl Iterator<Item = Id> {
        let point = &self[id];
        let all = self.divergences(point.rank);
        let is_earlier = |other: &Point| other.moment.tick <= point.moment.tick;
        let count = self.points[all.clone()].partition_point(is_earlier);
        (all.start..id.min(all.start + count)).rev()
    }
}

impl<'a> Index<Id> for Points<'a> {
    type Output = Point<'a>;

    fn index(&self, id: Id) -> &Point<'a> {
        &self.points[id]
    }
}

//! Tells the watched arrays and the results of collectives that differ.

use super::blame::Forest;
use super::causes::{Causes, Diagnosis};
use super::ignore::Filter;
use super::origins::with_diagnosis;
use super::points::Points;
use crate::align::results::{Difference, Kind, Name};
use crate::align::{Alignment, ROUNDING};
use crate::check::locate::Locator;
use crate::findings::{
    Anchor, Cause, ChangeKind, Count, Event, Growth, Iteration, Link, Noise, Origin, OriginGroup,
    Parting, Reason, Story, excerpt, place,
};

pub(super) struct Results<'a> {
    alignment: &'a Alignment,
    /// Each with why it is set aside, if it is.
    judged: Vec<(&'a Difference, Option<Reason>)>,
}

impl<'a> Results<'a> {
    pub fn new(alignment: &'a Alignment, filter: &Filter<'a>) -> Self {
        let judge = |it: &'a Difference| {
            let is_named = matches!(&it.first.name, Name::Array(name) if filter.hides_name(name));
            (
                it,
                (is_named | filter.hides(&it.places))
                    .then_some(Reason::Ignored)
                    .or(it.excuse),
            )
        };
        let judged = alignment.results.differences.iter().map(judge).collect();
        Self { alignment, judged }
    }

    fn counted(&self) -> impl Iterator<Item = &'a Difference> {
        self.judged
            .iter()
            .filter(|it| it.1.is_none())
            .map(|it| it.0)
    }

    pub fn differ(&self) -> bool {
        self.counted().next().is_some()
    }

    /// The rank of the first that differs, and how many MPI calls came before it.
    pub fn first(&self) -> Option<(u32, u64)> {
        (self.counted().next()).map(|it| (self.rank(it), it.first.at[0].calls))
    }

    /// The rank of each, and why it is set aside.
    pub fn excuses(&self) -> impl Iterator<Item = (u32, Option<Reason>)> {
        self.judged
            .iter()
            .map(|(it, excuse)| (self.rank(it), *excuse))
    }

    pub fn noise(&self) -> impl Iterator<Item = Noise> {
        self.judged.iter().filter_map(|(it, excuse)| {
            let count = Count {
                outputs: it.count,
                ..Count::default()
            };
            Some(Noise {
                reason: (*excuse)?,
                place: it.places[0].clone(),
                count,
            })
        })
    }

    /// A root that only one run has is shown as rank 0.
    fn rank(&self, difference: &Difference) -> u32 {
        let rank = difference.first.at[1].rank;
        if (rank as usize) < self.alignment.ranks.len() {
            rank
        } else {
            0
        }
    }

    /// The first that differs, if nothing else had on its rank, and `rival` came no sooner. That is
    /// how many MPI calls came before the origin that would lead otherwise.
    pub fn origin(
        &self,
        (points, forest): (&Points, &Forest),
        rival: Option<u64>,
        causes: &Causes,
    ) -> Option<(Origin, OriginGroup)> {
        let first = self.counted().next()?;
        let calls = first.first.at[0].calls;
        // A divergence between the same two calls may have come before it, and a message cannot.
        let is_earlier = |id: usize| {
            let before = points[id].calls_before() + u64::from(points[id].series().is_some());
            forest[id].blame.excuse().is_none() && before <= calls
        };
        if points.of_rank(self.rank(first)).any(is_earlier) || rival.is_some_and(|it| it < calls) {
            return None;
        }
        let at = self.link(first);
        let mut diagnosis = causes.diagnose(&at, calls, Cause::Input);
        let ranks = causes
            .changes
            .iter()
            .position(|it| it.kind == ChangeKind::Ranks);
        if ranks.is_some() && diagnosis.cause != Cause::Edit {
            diagnosis = Diagnosis {
                change: ranks,
                ..Diagnosis::of(Cause::Input)
            };
        }
        let is_rounding = at
            .values
            .iter()
            .all(|it| it.relative.is_some_and(|it| it < ROUNDING));
        let advice = (ranks.is_some() && is_rounding && !at.values.is_empty()).then(|| {
            "Another layout adds in another order. To pass over that, add --rtol.".to_owned()
        });
        let origin = with_diagnosis(Origin::new(Cause::Input, at), &diagnosis);
        let group = OriginGroup {
            origin: 0,
            ranks: origin.reaches.clone(),
            advice: advice.or(diagnosis.evidence).unwrap_or_default(),
            last_printed: None,
        };
        Some((origin, group))
    }

    /// Adds the first array that differs, unless it `leads`, and how far each result drifts.
    pub fn add_to(&self, story: &mut Story, leads: bool) {
        let parting = |it: &Difference| Parting {
            is_path: false,
            ranks: [self.rank(it)].into_iter().collect(),
            at: self.link(it),
        };
        story
            .partings
            .extend(self.counted().next().filter(|_| !leads).map(parting));
        let drifting = self
            .counted()
            .filter(|it| matches!(it.first.kind, Kind::Numbers(..)));
        let growths = Vec::from_iter(drifting.map(|it| self.growth(it)));
        story.growth = growths.first().cloned().or(story.growth.take());
        story.results_differ |= self.differ();
        story.results_agree &= !self.differ();
        story.growths.extend(growths);
    }

    fn anchor(&self, difference: &Difference) -> Anchor {
        let (rank, calls) = (self.rank(difference), difference.first.at[1].calls);
        let all = self.alignment.ranks[rank as usize].calls;
        let is_made = all.is_some_and(|all| calls < all[1]);
        if is_made {
            Event::Call(calls)
        } else {
            Event::End
        }
        .on(1, rank)
    }

    fn growth(&self, difference: &Difference) -> Growth {
        let (first, largest, chart) = difference.growth();
        Growth {
            function: match &difference.first.name {
                Name::Array(name) => format!("the watch on {name}"),
                Name::Collective(function, _) => (*function).to_owned(),
            },
            is_result: true,
            place: difference.places[1].clone(),
            first,
            largest,
            count: difference.count,
            chart,
            anchor: self.anchor(difference),
            ranks: [self.rank(difference)].into_iter().collect(),
        }
    }

    fn link(&self, difference: &Difference) -> Link {
        let (pair, run) = (&difference.first, &self.alignment.runs[1]);
        let what = match (&pair.name, &pair.kind) {
            (Name::Collective(function, _), _) => format!("{function} gave another result"),
            (Name::Array(name), Kind::Counts([a, b])) => {
                format!("the array {name} has {a} | {b} elements")
            }
            (Name::Array(name), Kind::Order) => {
                format!("the array {name} has its elements in another order")
            }
            (Name::Array(name), _) => format!("the array {name} differs"),
        };
        let log = run.rank_without_blocks(pair.at[1].rank).calls;
        let mut stack = log
            .map(|log| place::stack_of(run, &log, pair.at[1].caller))
            .unwrap_or_default();
        stack.drain(
            ..stack
                .iter()
                .position(|it| *it == difference.places[1])
                .unwrap_or(0),
        );
        let mut link = Link {
            stack,
            step: pair.step,
            values: difference.values.clone(),
            ..Link::new(self.anchor(difference), what, difference.places.to_vec())
        };
        match (&pair.name, pair.step) {
            (_, Some(_)) => {}
            (Name::Collective(..), None) => Locator::new(run).add_loops(&mut link),
            (Name::Array(_), None) => {
                link.loops = vec![Iteration {
                    number: pair.occurrence + 1,
                    variable: Some("watch".to_owned()),
                    line: None,
                }]
            }
        }
        link.excerpts = excerpt::around(&self.alignment.runs, &link);
        link
    }
}

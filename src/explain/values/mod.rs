//! Tells the first computed value that differs, and the operands that decided a branch.
//!
//! A value is an origin only if nothing had differed on its rank before.

mod edits;
mod locate;
mod logs;

use itertools::Itertools;
use provscope_trace::computed::{Channel, Logged, Site, When, Window};

use super::blame::Forest;
use super::causes::{Causes, Diagnosis};
use super::ignore::Filter;
use super::order::Order;
use super::origins::with_diagnosis;
use super::points::{Points, What};
use crate::align::computed::Stretch;
use crate::align::{Alignment, Kind as Divergence};
use crate::check::locate::Locator;
use crate::findings::{Cause, Event, Link, Origin, OriginGroup, RankSet, Reason, Value};
use locate::{Early, Found, Search};
use logs::{Logs, replayed};

/// Each may take a walk through the rank's blocks.
const MAX_RANKS_TRIED: usize = 4;

pub(super) struct Values<'a> {
    alignment: &'a Alignment,
    locators: [Locator<'a>; 2],
    pub logs: Logs<'a>,
    /// When each run made the value that leads.
    when: Option<[When; 2]>,
    pub wanted_lines: [Vec<(u32, Site)>; 2],
    /// Those whose values differ, with no clock, thread or ignored value to explain it.
    pub ranks: Vec<u32>,
    /// The first values of ranks, where the user ignores them.
    ignored: Vec<Link>,
}

impl<'a> Values<'a> {
    pub fn new(alignment: &'a Alignment) -> Self {
        Self {
            alignment,
            locators: alignment.runs.each_ref().map(Locator::new),
            logs: Logs {
                alignment,
                wanted: Vec::new(),
            },
            when: None,
            wanted_lines: Default::default(),
            ranks: Vec::new(),
            ignored: Vec::new(),
        }
    }

    /// `rival` is the rank of what would lead otherwise, and how many MPI calls came before that.
    pub fn origin(
        &mut self,
        (points, forest): (&Points, &Forest),
        rival: Option<(u32, u64)>,
        filter: &Filter,
        causes: &Causes,
    ) -> Option<(Origin, OriginGroup)> {
        // A digest has no size to hold to a tolerance.
        let excuses = &self.alignment.excuses;
        (excuses.tolerance.is_none() && !excuses.timings).then_some(())?;
        let calls = |it: &Early| it.stretches.iter().map(|it| it.calls[0]).min();
        let ranks = 0..self.alignment.ranks.len() as u32;
        let differs = |&rank: &u32| {
            let (sure, _) = self.early(points, forest, rank, false);
            sure.stretches.iter().any(Stretch::is_even)
        };
        self.ranks = ranks.clone().filter(differs).collect();
        let all = ranks.map(|rank| self.early(points, forest, rank, rival.is_some()));
        let in_time = |(it, _): &(Early, _)| {
            let is_late = |calls| rival.is_some_and(|rival| rival.0 != it.rank && rival.1 < calls);
            calls(it).is_some_and(|calls| !is_late(calls))
        };
        let mut all = all.filter(in_time).sorted_by_key(|it| calls(&it.0));
        let mut tried = 0;
        let (calls, found) = loop {
            let (mut early, divergence) = all.next().filter(|_| tried < MAX_RANKS_TRIED)?;
            if let Some(ordinal) = divergence {
                early.limits = self.decided_at(early.rank, ordinal).unwrap_or_default();
                (early.stretches).retain(|it| it.ends()[0] <= early.limits[1]);
            }
            let (alignment, locators) = (self.alignment, &self.locators);
            let search = Search {
                alignment,
                locators,
            };
            match calls(&early).zip(search.find(&early, &mut self.logs)) {
                // All later values of the rank may come of one that is ignored.
                Some((_, found)) if filter.hides(&found.at.places) => {
                    self.ranks.retain(|&rank| rank != early.rank);
                    self.ignored.push(found.at);
                }
                Some(found) => break found,
                None => tried += 1,
            }
        };
        let Found {
            at,
            is_fetched,
            when,
        } = found;
        self.ranks.push(at.rank());
        self.when = Some(when);
        let mut diagnosis = causes.diagnose(&at, calls, Cause::Input);
        let is_explained = matches!(diagnosis.cause, Cause::Edit | Cause::Build | Cause::Library)
            || (diagnosis.cause == Cause::Input && diagnosis.change.is_some());
        if is_fetched && !is_explained {
            diagnosis = Diagnosis {
                evidence: diagnosis.evidence,
                ..Diagnosis::of(Cause::Library)
            };
        }
        let mut origin = with_diagnosis(Origin::new(Cause::Input, at), &diagnosis);
        self.choose_edit(&mut origin, calls);
        let group = OriginGroup {
            origin: 0,
            ranks: origin.reaches.clone(),
            advice: super::sentences::advice(&origin, diagnosis.evidence, None),
            last_printed: None,
        };
        Some((origin, group))
    }

    pub fn note_on_ignored(&self) -> Option<String> {
        let ranks = RankSet::from_iter(self.ignored.iter().map(Link::rank).sorted());
        let place = self.ignored.first()?.place();
        Some(format!(
            "{}: a value differs at {place}, which is ignored, so later values were not compared",
            ranks.named()
        ))
    }

    /// Also gives the divergence that may have come first, between the same two MPI calls.
    fn early(
        &self,
        points: &Points,
        forest: &Forest,
        rank: u32,
        has_rival: bool,
    ) -> (Early, Option<u64>) {
        let aligned = &self.alignment.ranks[rank as usize];
        let has_same_clocks = !aligned.has_other_clocks();
        // What the user or a baseline sets aside is mostly padding, which no later value comes of.
        let is_padding = |id: &usize| {
            points[*id].series().is_some()
                && matches!(
                    forest[*id].blame.excuse(),
                    Some(Reason::Ignored | Reason::Baseline | Reason::Unsure)
                )
        };
        let is_sure = has_same_clocks && !points.of_rank(rank).any(|id| is_padding(&id));
        // A measured time or the order of threads is no finding, but may explain one.
        let counts = |it: &&Stretch| match it.channel() {
            Channel::Teams => has_rival || (is_sure && self.alignment.has_replay()),
            Channel::Others => has_same_clocks && (is_sure || has_rival),
            Channel::Kernels | Channel::Libraries => is_sure || has_rival,
        };
        let first = (points
            .of_rank(rank)
            .filter(|id| !forest[*id].is_timing && !is_padding(id)))
        .map(|id| &points[id])
        .min_by_key(|it| (matches!(it.what, What::Stop(..)), it.moment.tick));
        let calls = first.map_or(u64::MAX, |it| it.calls_before());
        let stretches = aligned.notes.computed.first.iter().filter(counts);
        let early = Early {
            rank,
            stretches: stretches
                .filter(|it| it.calls[0] <= calls)
                .copied()
                .collect(),
            limits: [When::NEVER; 2],
        };
        let is_close = early.stretches.iter().any(|it| it.calls[0] == calls);
        let divergence = first.and_then(|it| match it.what {
            What::Divergence(site) if is_close => Some(site.first.ordinal),
            _ => None,
        });
        (early, divergence)
    }

    /// Of a divergence's decision, in each run. `None` where threads were joined into the stream.
    fn decided_at(&self, rank: u32, ordinal: u64) -> Option<[When; 2]> {
        let ranks = self.alignment.runs.each_ref().map(|run| run.rank(rank));
        ranks.iter().all(|it| it.owners.is_none()).then_some(())?;
        let mut seeker = (self.alignment).seeker(&self.alignment.ranks[rank as usize], &ranks)?;
        seeker.go_to_event(0, Event::Divergence(ordinal));
        seeker.merge.step();
        Some([0, 1].map(|side| When::until(seeker.merge.walker(side).offset().saturating_sub(1))))
    }

    /// Of several edits, the first whose own values had changed by the time of the leading origin leads.
    pub fn choose_edit(&mut self, origin: &mut Origin, calls: u64) -> Option<()> {
        let (alignment, rank) = (self.alignment, origin.at.rank());
        let (all, aligned) = (&alignment.changes.edits, &alignment.ranks[rank as usize]);
        (origin.cause == Cause::Edit && all.len() > 1 && aligned.notes.computed.is_compared)
            .then_some(())?;
        let lines = edits::lines(alignment, &self.locators);
        let Some((first, second)) =
            replayed(&alignment.runs[0], rank).zip(replayed(&alignment.runs[1], rank))
        else {
            self.wanted_lines = [0, 1].map(|side| {
                lines
                    .iter()
                    .flat_map(|it| it.sites(side))
                    .map(|it| (rank, it))
                    .collect()
            });
            return None;
        };
        let limits = match origin.at.anchor.event {
            Event::Divergence(ordinal) => self.decided_at(rank, ordinal),
            _ => self.when,
        };
        let limits = limits.unwrap_or([When::NEVER; 2]);
        let logs = [(first, limits[0]), (second, limits[1])].map(|(notes, limit)| {
            let earlier = notes
                .on_lines
                .into_iter()
                .filter(|it| it.0 <= calls && it.1.mark.when <= limit);
            earlier.map(|it| it.1).collect_vec()
        });
        let changes = lines
            .iter()
            .enumerate()
            .filter_map(|(edit, it)| Some((it.first_change([&logs[0], &logs[1]])?, edit)));
        let (_, edit) = changes.min()?;
        let suspects = origin.change.iter().chain(&origin.other_edits).copied();
        origin.other_edits = suspects.filter(|it| *it != edit).collect();
        (origin.change, origin.is_guess) = (Some(edit), false);
        origin.culprit = Some(lines[edit].places(&all[edit]));
        Some(())
    }

    /// Gives a branch that diverges the numbers that it compared.
    pub fn add_operands(&mut self, link: &mut Link) -> Option<()> {
        let (rank, aligned) = (link.rank(), &self.alignment.ranks[link.rank() as usize]);
        let is_it = |it: &&crate::align::SiteTally| {
            Event::Divergence(it.first.ordinal) == link.anchor.event
        };
        let site = aligned.sites.iter().find(is_it)?;
        (aligned.notes.computed.is_compared
            && matches!(site.kind, Divergence::Branch | Divergence::Loop))
        .then_some(())?;
        let windows = self
            .decided_at(rank, site.first.ordinal)?
            .map(|last| Window {
                rank,
                ends: [When::at(last.offset); 2],
                has_kernels: true,
            });
        let logs = self.logs.of(&[windows])?;
        let [first, second] = [0, 1].map(|side| {
            let is_on_line = |it: &Logged| {
                site.place[side]
                    .line
                    .is_some_and(|line| it.mark.site.may_be_on(line))
            };
            let own = logs[side]
                .iter()
                .filter(|it| windows[side].wants(it.mark) && it.mark.site.is_operand());
            own.copied().filter(is_on_line).collect_vec()
        });
        (first.len() == second.len()).then_some(())?;
        let operands = (1..).zip(first.into_iter().zip(second));
        link.values = operands
            .map(|(number, pair)| Value::computed(format!("operand {number}"), pair.into()))
            .collect();
        Some(())
    }
}

/// Where a rank's values had differed, what it then did is no other origin. It has the leader's
/// cause, and is not told again.
pub(super) fn explain_later(
    leader: &Origin,
    alignment: &Alignment,
    order: &Order,
    origins: &mut [Origin],
    groups: &mut Vec<OriginGroup>,
) {
    let follows = Vec::from_iter(order.trees.iter().zip(&*origins).map(|(tree, origin)| {
        let computed = &alignment.ranks[origin.at.rank() as usize].notes.computed;
        tree.cause == Cause::Input && !tree.is_timing && !computed.first.is_empty()
    }));
    for (origin, _) in origins.iter_mut().zip(&follows).filter(|it| *it.1) {
        (origin.cause, origin.change) = (leader.cause, leader.change);
        (origin.culprit, origin.is_guess) = (leader.culprit.clone(), leader.is_guess);
        origin.other_edits = leader.other_edits.clone();
    }
    groups.retain(|group| !follows[group.origin]);
}

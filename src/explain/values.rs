//! Tells the first computed value that differs, and the operands that decided a branch.
//!
//! A value is an origin only if nothing had differed on its rank before.

use itertools::Itertools;
use provscope_trace::computed::{Channel, Kind, Logged, Site, When, Window};
use provscope_trace::format::layout;
use provscope_trace::position::LevelKind;

use super::blame::Forest;
use super::causes::{Causes, Diagnosis};
use super::edited_values;
use super::ignore::Filter;
use super::order::Order;
use super::origins::with_diagnosis;
use super::points::{Points, What};
use crate::align::computed::{Stretch, first_differing, is_same};
use crate::align::notes::Notes;
use crate::align::{Alignment, Kind as Divergence};
use crate::check::locate::Locator;
use crate::check::statements::Statement;
use crate::findings::{Cause, Event, Link, Origin, OriginGroup, Place, Reason, Value, excerpt};
use crate::os::progress::Progress;
use crate::parse::Run;

/// Each may take a walk through the rank's blocks.
const MAX_RANKS_TRIED: usize = 4;

pub(super) struct Values<'a> {
    alignment: &'a Alignment,
    locators: [Locator<'a>; 2],
    /// What replays would have to log, for more to be told.
    pub wanted: Vec<[Window; 2]>,
    /// When each run made the value that leads.
    when: Option<[When; 2]>,
    pub wanted_lines: [Vec<(u32, Site)>; 2],
}

/// Stretches that began before anything else differed on their rank.
struct Early {
    rank: u32,
    stretches: Vec<Stretch>,
    /// The last moment in each run that is before the paths part.
    limits: [When; 2],
}

struct Found {
    at: Link,
    /// Whether untraced code gave the value.
    is_fetched: bool,
    when: [When; 2],
}

impl<'a> Values<'a> {
    pub fn new(alignment: &'a Alignment) -> Self {
        Self {
            alignment,
            locators: alignment.runs.each_ref().map(Locator::new),
            wanted: Vec::new(),
            when: None,
            wanted_lines: Default::default(),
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
        let all = ranks.map(|rank| self.early(points, forest, rank, rival.is_some()));
        let in_time = |(it, _): &(Early, _)| {
            let is_late = |calls| rival.is_some_and(|rival| rival.0 != it.rank && rival.1 < calls);
            calls(it).is_some_and(|calls| !is_late(calls))
        };
        let all = all.filter(in_time).sorted_by_key(|it| calls(&it.0));
        let (calls, found) = all
            .take(MAX_RANKS_TRIED)
            .find_map(|(mut early, divergence)| {
                if let Some(ordinal) = divergence {
                    early.limits = self.decided_at(early.rank, ordinal).unwrap_or_default();
                    (early.stretches).retain(|it| it.ends()[0] <= early.limits[1]);
                }
                let found = self.exact(&early).or_else(|| self.stretch(&early))?;
                Some((calls(&early)?, found))
            })?;
        let Found {
            at,
            is_fetched,
            when,
        } = found;
        // All later values may come of one that is ignored.
        (!filter.hides(&at.places)).then_some(())?;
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

    /// Also gives the divergence that may have come first, between the same two MPI calls.
    fn early(
        &self,
        points: &Points,
        forest: &Forest,
        rank: u32,
        has_rival: bool,
    ) -> (Early, Option<u64>) {
        let aligned = &self.alignment.ranks[rank as usize];
        let has_same_clocks =
            aligned.notes.clocks.is_empty() && aligned.messages.first_clock.is_none();
        // What the user or a baseline sets aside is mostly padding, which no later value comes of.
        let is_padding = |id: &usize| {
            points[*id].series().is_some()
                && matches!(
                    forest[*id].blame.excuse(),
                    Some(Reason::Ignored | Reason::Baseline)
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

    /// What the replays logged. They count only if they computed what the runs did.
    fn logs(&mut self, windows: &[[Window; 2]]) -> Option<[Vec<Logged>; 2]> {
        let rank = windows.first()?[0].rank;
        let log = |side: usize| {
            let run = &self.alignment.runs[side];
            let (own, again) = (
                Notes::of(&run.rank_without_blocks(rank)).ok()??,
                replayed(run, rank)?,
            );
            let overlap = |notes: &Notes| {
                let overlaps = |it: &provscope_trace::computed::Digest| {
                    (windows.iter().map(|it| it[side].ends))
                        .any(|[first, last]| it.ends[0].when <= last && first <= it.ends[1].when)
                };
                notes
                    .digests
                    .iter()
                    .map(|it| it.1)
                    .filter(overlaps)
                    .collect_vec()
            };
            let digests = [overlap(&own), overlap(&again)];
            let is_faithful = digests[0].len() == digests[1].len()
                && digests[0]
                    .iter()
                    .zip(&digests[1])
                    .all(|(a, b)| is_same(a, b) && a.ends == b.ends);
            is_faithful.then_some(again.logged)
        };
        let logs = log(0).zip(log(1)).map(Into::into);
        self.wanted
            .extend(windows.iter().filter(|_| logs.is_none()));
        logs
    }

    /// The value itself.
    fn exact(&mut self, early: &Early) -> Option<Found> {
        let end = early
            .stretches
            .iter()
            .filter(|it| it.is_even())
            .map(|it| it.ends()[1])
            .min();
        let stretches = (early.stretches.iter())
            .filter(|it| end.is_none_or(|end| it.ends()[0] <= end))
            // Threads have the same work only under a replay.
            .filter(|it| it.channel() != Channel::Teams || self.alignment.has_replay())
            .collect_vec();
        let windows = stretches
            .iter()
            .map(|it| it.windows(early.rank, early.limits))
            .collect_vec();
        let calls = stretches.first()?.calls;
        let (logs, indices) = match self.logs(&windows) {
            Some([a, b]) => {
                let found = windows.iter().flat_map(|it| {
                    first_differing([&a, &b], *it, |side, site| self.name(side, site))
                });
                let found = found.sorted_by_key(|it| it[1]).collect();
                ([a, b], found)
            }
            None => {
                let mut first = stretches.iter().filter(|it| Some(it.ends()[1]) == end);
                (
                    first.find_map(|it| it.lone())?.map(|it| vec![it]),
                    vec![[0, 0]],
                )
            }
        };
        let link = |indices: [usize; 2]| {
            let pair = [0, 1].map(|side| logs[side][indices[side]]);
            let told = |side: usize| {
                let (locator, value) = (&self.locators[side], pair[side]);
                let statement = locator.statement(
                    early.rank,
                    value.mark,
                    value.thread.is_some(),
                    calls[side],
                )?;
                statement.place.as_ref()?;
                Some((
                    locator.variable(statement.place.as_ref(), value.mark.site),
                    statement,
                ))
            };
            let ((name, first), (other_name, second)) = (told(0)?, told(1)?);
            let iterations =
                |it: &Statement| provscope_trace::position::iterations(&it.position).collect_vec();
            (name == other_name && iterations(&first) == iterations(&second)).then_some(())?;
            let kind = pair[1].mark.site.kind();
            let what = match kind {
                Kind::Fetched => "a call gives another value",
                Kind::Returned => "another value is returned",
                _ => "the first value differs",
            };
            let mut link = self.link(early.rank, [&first, &second], what.to_owned());
            link.values = vec![Value::computed(name, pair)];
            Some(Found {
                at: link,
                is_fetched: kind == Kind::Fetched,
                when: pair.map(|it| it.mark.when),
            })
        };
        indices.into_iter().find_map(link)
    }

    /// In an edited file a statement is known by its text or, if that was edited, by its variable.
    fn name(&self, side: usize, site: Site) -> (Option<Site>, bool, String) {
        let (locator, edits) = (&self.locators[side], &self.alignment.changes.edits);
        let edits_in = |place: &Place| {
            edits
                .iter()
                .filter(|it| place.path.as_ref() == Some(&it.paths[side]))
                .collect_vec()
        };
        let places = (!edits.is_empty()).then(|| locator.places_of(site));
        let Some(place) = places
            .into_iter()
            .flatten()
            .find(|it| !edits_in(it).is_empty())
        else {
            return (Some(site.without_details()), false, String::new());
        };
        let is_edited = (edits_in(&place).iter()).any(|it| {
            place
                .line
                .is_some_and(|line| it.statements[side].contains(&line))
        });
        let text = locator
            .line(&place)
            .filter(|_| !is_edited)
            .unwrap_or_default();
        let name = format!(
            "{:?} {} {}",
            place.function,
            locator.variable(Some(&place), site),
            text.trim()
        );
        (None, site.kind() == Kind::Fetched, name)
    }

    /// Without a log: the code in which a value has first differed.
    fn stretch(&self, early: &Early) -> Option<Found> {
        let whole =
            (early.stretches.iter()).filter(|it| it.is_even() && it.ends()[1] <= early.limits[1]);
        let stretch = whole.min_by_key(|it| it.ends()[1])?;
        let in_team = stretch.channel() == Channel::Teams;
        let around = |side: usize| {
            let locator = &self.locators[side];
            let [first, last] = (stretch.digests[side].ends)
                .map(|it| locator.statement(early.rank, it, in_team, stretch.calls[side]));
            let (first, mut last) = (first?, last?);
            let start = locator.at_statement(early.rank, &first, String::new());
            let shared = (first.position.iter().zip(&last.position))
                .take_while(|(a, b)| (a.key, a.node) == (b.key, b.node))
                .count();
            let parts = [&first, &last].map(|it| it.position.get(shared).copied());
            let what = match parts {
                [None, None] if in_team => {
                    "a value first differs in this parallel region".to_owned()
                }
                [None, None] if first.place == last.place => {
                    "a value first differs in this statement".to_owned()
                }
                [Some(a), Some(b)] if a.node == b.node && a.kind == LevelKind::Loop => {
                    last.place = Some(Place::of_node(locator.program(), b.node));
                    last.position.truncate(shared + 1);
                    last.position[shared].kind = LevelKind::Block;
                    "a value first differs in this loop".to_owned()
                }
                _ => format!(
                    "a value has differed by here, and no sooner than {}",
                    start.place()
                ),
            };
            Some((last, what))
        };
        let ((first, _), (second, mut what)) = (around(0)?, around(1)?);
        if (early.stretches.iter()).any(|it| !it.is_even() && it.ends()[0] < stretch.ends()[0]) {
            what += ", of those that could be compared";
        }
        Some(Found {
            at: self.link(early.rank, [&first, &second], what),
            is_fetched: stretch.channel() == Channel::Libraries,
            when: stretch.digests.map(|it| it.ends[1].when),
        })
    }

    fn link(&self, rank: u32, statements: [&Statement; 2], what: String) -> Link {
        let [first, mut link] = [0, 1]
            .map(|side| self.locators[side].at_statement(rank, statements[side], what.clone()));
        link.places.insert(0, first.place().clone());
        link.anchor.side.run = 1;
        link.excerpts = excerpt::around(&self.alignment.runs, &link);
        link
    }

    /// Of several edits, the first whose own values had changed by the time of the leading origin leads.
    pub fn choose_edit(&mut self, origin: &mut Origin, calls: u64) -> Option<()> {
        let (alignment, rank) = (self.alignment, origin.at.rank());
        let (edits, aligned) = (&alignment.changes.edits, &alignment.ranks[rank as usize]);
        (origin.cause == Cause::Edit && edits.len() > 1 && aligned.notes.computed.is_compared)
            .then_some(())?;
        let lines = edited_values::lines(alignment, &self.locators);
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
        (origin.change, origin.is_guess) = (Some(edit), false);
        origin.culprit = Some(lines[edit].places(&edits[edit]));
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
        let logs = self.logs(&[windows])?;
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

/// What the replay noted that `compare` left with a run.
fn replayed(run: &Run, rank: u32) -> Option<Notes> {
    let path = Some(layout::logged(&run.path))
        .filter(|it| it.symlink_metadata().is_ok_and(|it| it.is_dir()))?;
    let replay = Run::open(&path, &Progress::default()).ok()?;
    Notes::of(&replay.rank_without_blocks(rank)).ok()?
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
    }
    groups.retain(|group| !follows[group.origin]);
}

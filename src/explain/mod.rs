//! Turns the differences of two runs into their story: origins, noise and gaps.
//!
//! It works from the counts that an [`Alignment`] keeps, so it is cheap to do again when the user
//! ignores another site. `blame` links the differences, `order` puts the earliest first, `causes`
//! finds the change behind it, and `origins` and `story` tell it all.

mod baselines;
mod blame;
mod causes;
mod faults;
mod gaps;
pub mod ignore;
mod lamport;
mod links;
mod noise;
mod order;
mod origins;
mod outputs;
mod points;
mod ran;
mod ranks;
mod results;
mod sentences;
mod sources;
mod story;
mod values;
mod waits;

use std::sync::Arc;

use crate::align::Alignment;
use crate::findings::Origin;
use crate::findings::position::Position;
use crate::findings::{
    Checked, Event, Findings, Link, Place, RankRecord, Reason, Role, RunSummary, Stop, Verdict,
};
use blame::Forest;
use causes::Causes;
use ignore::Filter;
use links::Links;
use order::Order;
use origins::Origins;
use outputs::Outputs;
use points::{Id, Points, What};
use ranks::Judge;
use results::Results;
use values::Values;

pub struct Explainer {
    alignment: Arc<Alignment>,
    checked: [Option<Checked>; 2],
    cache: links::Cache,
}

/// How far along one rank the user is. The counts include the selected event.
pub struct Cursor {
    pub rank: u32,
    pub calls: [u64; 2],
    /// `None` where only calls were compared.
    pub divergences: Option<u64>,
    /// The selected event's place in the first run, as [`Place`] prints it.
    pub place: String,
}

/// Where to look for a cause from.
pub enum Start {
    /// The link with this id.
    Link(usize),
    Cursor(Cursor),
}

impl Explainer {
    pub fn new(alignment: &Arc<Alignment>) -> Self {
        Self {
            alignment: alignment.clone(),
            checked: faults::check(alignment),
            cache: links::Cache::default(),
        }
    }

    /// `ignore` has patterns as [`ignore::names`] reads them.
    pub fn findings(&self, ignore: &[String]) -> Findings {
        let alignment = &*self.alignment;
        let (filter, runs) = (Filter::new(ignore), runs(alignment));
        let points = &Points::new(alignment, &self.checked, &filter);
        let results = Results::new(alignment, &filter);
        let (forest, outputs, stops) = &judge(points, &filter, &results);
        let (order, links) = (
            Order::new(points, forest),
            &Links::new(points, forest, &self.cache),
        );
        let changes = story::changes(alignment);
        let causes = Causes {
            alignment,
            changes: &changes,
            checked: &self.checked,
        };
        let rival = order
            .trees
            .first()
            .map(|tree| points[tree.root].calls_before());
        let of_results = results.origin((points, forest), rival, &causes);
        let mut values = Values::new(alignment);
        let of_tree = order
            .trees
            .first()
            .filter(|it| !it.is_timing)
            .map(|it| &points[it.root]);
        let of_output = || {
            outputs
                .first_printed()
                .filter(|it| !it.is_timing)
                .map(|it| (it.rank, u64::MAX))
        };
        let rival = (of_results.as_ref().and(results.first()))
            .or(of_tree.map(|it| (it.rank, it.calls_before())))
            .or_else(of_output);
        let of_values = values.origin((points, forest), rival, &filter, &causes);
        let (values_lead, results_lead) = (
            of_values.is_some(),
            of_values.is_none() && of_results.is_some(),
        );
        let (mut origins, mut origin_groups) =
            Origins { links, causes }.tell(&order, outputs, values_lead || results_lead);
        if let Some((leader, _)) = &of_values {
            values::explain_later(leader, alignment, &order, &mut origins, &mut origin_groups);
        } else if let Some((origin, (_, calls))) =
            origins.first_mut().zip(rival).filter(|_| !results_lead)
        {
            values.choose_edit(origin, calls);
        }
        let faults = faults::list(&self.checked);
        let first = order.trees.first().zip(origins.first());
        let of_longer_run = || faults::of_longer_run(points, first?, &faults);
        let of_failure = faults::of_other_layout(alignment, &faults);
        let has_failed = of_failure.is_some();
        if let Some((origin, group)) = of_values
            .or(of_results)
            .or(of_failure)
            .or_else(of_longer_run)
        {
            origin_groups.iter_mut().for_each(|group| group.origin += 1);
            origins.insert(0, origin);
            origin_groups.insert(0, group);
        }
        // An origin in the output, or in one run alone, comes before those of the trees.
        let ahead = origins.len() - order.trees.len();
        let leader = order
            .trees
            .first()
            .map(|tree| tree.root)
            .filter(|_| ahead == 0);

        let mut others = Vec::from_iter(alignment.ranks.iter().map(|rank| {
            let polls = rank.messages.polls.iter();
            Vec::from_iter(
                polls
                    .filter(|(places, _)| !filter.hides(places))
                    .map(|_| Some(Reason::Poll)),
            )
        }));
        outputs
            .excuses()
            .chain(results.excuses())
            .for_each(|(rank, excuse)| others[rank as usize].push(excuse));
        if let Some((rank, _)) = story::exit_statuses(alignment) {
            others[rank as usize].push(None);
        }
        // Digests alone are no finding, unless they lead to a place in the code.
        if values_lead || rival.is_some() {
            (values.ranks.iter()).for_each(|&rank| others[rank as usize].push(None));
        }
        let sites = ranks::sites(points, forest);
        let judge = Judge {
            points,
            forest,
            sites: &sites,
            loops: &self.cache.loops,
        };
        let role = |rank| match order.role(rank) {
            _ if ahead > 0 && origins[0].at.rank() == rank => Role::Origin(0),
            Role::Origin(at) => Role::Origin(at + ahead),
            Role::Follows(at) => Role::Follows(at + ahead),
            Role::None => Role::None,
        };
        let mut ranks = Vec::from_iter(
            (0..)
                .zip(&others)
                .map(|(rank, others)| judge.rank(rank, role(rank), others)),
        );
        // Results that differ are no effect of a record's early end, as calls that differ may be.
        if let Some(origin) = origins
            .first()
            .filter(|_| values_lead || results_lead || has_failed)
        {
            let verdict = &mut ranks[origin.at.rank() as usize].verdict;
            *verdict = if *verdict == Verdict::Incomplete {
                Verdict::ValuesDiffer
            } else {
                *verdict
            };
        }
        if alignment.layout.is_some() {
            ranks::share_verdict(&mut ranks);
        }
        let (gaps, notes) = gaps::find(alignment, &runs);
        let program = &alignment.program;
        let entry = |function| Place::of_node(program, program.entry(function));
        let mut findings = Findings {
            compared: alignment.compared,
            verdict: (ranks.iter().map(|rank| rank.verdict).max()).unwrap_or(Verdict::Incomplete),
            classes: ranks::classes(&ranks, &origins),
            sites: sites.into_values().collect(),
            changed: (program.changed().iter().map(|it| it.map(entry).into())).collect(),
            ignore: ignore.to_vec(),
            is_strict: false,
            noise: noise::list(points, forest, outputs, &filter),
            unused_patterns: filter.unused(),
            story: story::tell(points, forest, (links, outputs), leader, changes),
            runs,
            origins,
            origin_groups,
            stops: stops.clone(),
            faults,
            stacks: faults::stacks(&self.checked),
            ranks,
            gaps,
            notes,
        };
        findings.noise.extend(results.noise());
        findings.notes.extend(values.note_on_ignored());
        results.add_to(&mut findings.story, results_lead);
        (findings.gaps).extend(baselines::gaps(alignment, outputs, &findings));
        let Findings { origins, story, .. } = &mut findings;
        let partings = story.partings.iter_mut().map(|it| &mut it.at);
        let mut told = origins
            .first_mut()
            .map(|it| &mut it.at)
            .into_iter()
            .chain(partings);
        if let Some(branch) = told.find(|it| matches!(it.anchor.event, Event::Divergence(_))) {
            values.add_operands(branch);
        }
        (story.windows, story.lines) = (values.logs.wanted, values.wanted_lines);
        story.debug = origins.first().and_then(|Origin { at, .. }| {
            let run =
                Some(&alignment.runs[at.anchor.side.run]).filter(|it| it.manifest().is_some())?;
            Some(Position::of(at)?.command(&run.path.to_string_lossy(), at.rank(), "COMMAND"))
        });
        if !findings.differs() && findings.open_gaps().next().is_some() {
            findings.verdict = Verdict::Incomplete;
        }
        findings
    }

    /// One step towards an origin, along the links that the chains of `findings` are made of.
    pub fn cause(&self, findings: &Findings, start: &Start) -> Option<Link> {
        let filter = Filter::new(&findings.ignore);
        let points = &Points::new(&self.alignment, &self.checked, &filter);
        let (forest, ..) = &judge(points, &filter, &Results::new(&self.alignment, &filter));
        let id = match start {
            Start::Link(id) => forest.previous(points, *id)?,
            Start::Cursor(cursor) => {
                let latest = latest_point(points, forest, cursor)?;
                forest.previous(points, latest).unwrap_or(latest)
            }
        };
        Some(Links::new(points, forest, &self.cache).link(id))
    }
}

/// Blames each difference, or sets it aside.
fn judge<'a>(
    points: &Points<'a>,
    filter: &Filter<'a>,
    results: &Results,
) -> (Forest, Outputs<'a>, Vec<Stop>) {
    let (stops, blames) = waits::explain(points);
    let (mut forest, mut outputs) = (
        Forest::new(points, &blames),
        Outputs::new(points.alignment, filter),
    );
    noise::set_aside(points, &mut forest, &mut outputs, results.differ());
    (forest, outputs, stops)
}

/// The latest point up to a cursor that carries blame. One at the cursor's own site comes first,
/// since it stands for the later differences there.
fn latest_point(points: &Points, forest: &Forest, cursor: &Cursor) -> Option<Id> {
    let calls = points.alignment.ranks[cursor.rank as usize].calls;
    let is_passed = |id: &Id| match points[*id].what {
        _ if forest[*id].blame.excuse().is_some() => false,
        What::Divergence(site) => match cursor.divergences {
            Some(count) => site.first.ordinal < count,
            None => (0..2).all(|run| site.first.calls[run] <= cursor.calls[run]),
        },
        What::Series(series) => (series.first.sides()).any(|(run, it)| it.call < cursor.calls[run]),
        What::Stop(run, _) => calls.is_some_and(|calls| calls[run] <= cursor.calls[run]),
    };
    let passed = points.of_rank(cursor.rank).filter(is_passed);
    passed.max_by_key(|id| {
        let point = &points[*id];
        let is_here = (point.place).is_some_and(|places| places[0].to_string() == cursor.place);
        let is_stop = matches!(point.what, What::Stop(..));
        (is_here, is_stop, point.moment.tick)
    })
}

fn runs(alignment: &Alignment) -> Vec<RunSummary> {
    let summary = |(name, run): (String, usize)| {
        let records = alignment.ranks.iter().map(|rank| RankRecord {
            blocks: rank.blocks.map(|blocks| blocks[run]),
            calls: rank.calls.map(|calls| calls[run]),
            ending: rank.endings[run].clone(),
        });
        RunSummary {
            name,
            path: alignment.runs[run].path.display().to_string(),
            ranks: records.collect(),
        }
    };
    (alignment.run_names().into_iter().zip(0..).map(summary)).collect()
}
